"""Named moments at which a test can have the server killed.

With `WAKEFUL_FAULT=after_commit:3` it dies on reaching that point for the third time.
"""

import os
import signal
from typing import Literal

Point = Literal[
    "before_commit",
    "after_commit",
    "before_launch",
    "after_launch",
    "before_delivery",
    "after_delivery",
    "before_removal",
]

_point, _, _count = os.environ.get("WAKEFUL_FAULT", "").partition(":")
_passes = iter(range(1, int(_count or 0)))


def fault_point(name: Point) -> None:
    if name == _point and next(_passes, None) is None:
        os.kill(os.getpid(), signal.SIGKILL)
