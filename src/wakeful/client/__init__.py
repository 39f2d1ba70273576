"""A typed client for the HTTP API. docs/client.md is its manual."""

from wakeful.client.client import Client
from wakeful.client.streams import Removed, busy
from wakeful.client.transport import Unreachable
from wakeful.core.problems import Problem

__all__ = ["Client", "Problem", "Removed", "Unreachable", "busy"]
