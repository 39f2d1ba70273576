"""Protocols as pure state machines: a run's output goes in; facts, signals and input come out.

A driver is a struct, so the record can checkpoint it, and does no I/O, so tests need no process.
"""

from wakeful.drivers.acp.driver import AcpDriver
from wakeful.drivers.command import CommandDriver

Driver = AcpDriver | CommandDriver

__all__ = ["AcpDriver", "CommandDriver", "Driver"]
