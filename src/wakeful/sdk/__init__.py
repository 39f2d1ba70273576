"""Write an agent in Python, and let wakeful supervise it. docs/sdk.md is the manual."""

from wakeful.sdk.agent import serve
from wakeful.sdk.errors import Declined, Denied, Failure, Skipped
from wakeful.sdk.results import Content, Saved, SubtaskResult
from wakeful.sdk.task import Task

__all__ = [
    "Content",
    "Declined",
    "Denied",
    "Failure",
    "Saved",
    "Skipped",
    "SubtaskResult",
    "Task",
    "serve",
]
