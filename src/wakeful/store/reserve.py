"""Disk space that is set aside, so that a person can still cancel and prune on a full disk."""

import contextlib
import os
import shutil
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from wakeful.store.connection import Unavailable

T = TypeVar("T")
BYTES = 8 << 20
# Small, since an agent's output takes whatever a transaction leaves over.
_PORTION = 128 << 10


class Reserve:
    def __init__(self, file: Path) -> None:
        self._file = file

    def lacks_room(self, error: Unavailable) -> bool:
        """Whether the error is due to a full disk under SQLite."""
        code = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):  # As for the WAL's index.
            return self._free() < _PORTION
        return code == sqlite3.SQLITE_FULL

    def give(self) -> bool:
        """Free a portion, if any is left."""
        size = self._size()
        if size:
            os.truncate(self._file, max(size - _PORTION, 0))
        return bool(size)

    def spend_on(self, attempt: Callable[[], T]) -> T:
        """Repeat an attempt that finds the disk full, with a portion more each time."""
        while True:
            try:
                return attempt()
            except Unavailable as error:
                if not (self.lacks_room(error) and self.give()):
                    raise

    def fill(self) -> None:
        """Only from a disk that can spare it."""
        missing = BYTES - self._size()
        if missing > 0 and self._free() >= 2 * BYTES:
            with contextlib.suppress(OSError), self._file.open("ab") as file:
                file.write(os.urandom(missing))  # Zeros take no room where files are compressed.

    def _size(self) -> int:
        return self._file.stat().st_size if self._file.exists() else 0

    def _free(self) -> int:
        return shutil.disk_usage(self._file.parent).free
