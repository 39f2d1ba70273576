"""A run's journal: one stream of bytes, in segment files named for the offset they start at."""

from __future__ import annotations

import os

SEGMENT_BYTES = 1 << 20


class Journal:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.starts = sorted(int(name) for name in os.listdir(folder))
        self.written = 0
        self.backlog = b""
        """What the disk would not take yet. It is still part of the stream."""
        self._file = -1

    @property
    def end(self) -> int:
        return self.written + len(self.backlog)

    def append(self, data: bytes) -> None:
        self.backlog += data
        self.flush()

    def flush(self) -> None:
        try:
            while self.backlog:
                if self._file < 0 or self.written - self.starts[-1] >= SEGMENT_BYTES:
                    self._next_segment()
                count = os.write(self._file, self.backlog)
                self.written += count
                self.backlog = self.backlog[count:]
        except OSError:
            return  # The keeper sees the backlog, holds the agent back and tries again.

    def sync(self) -> None:
        try:
            os.fsync(self._file)
        except OSError:
            return  # Only a power cut could make this matter, and that is reported as one.

    def read(self, offset: int, most: int) -> bytes:
        """Bytes from an offset; none at the end, or where a power cut left a hole."""
        if self.backlog and offset >= self.written:
            return self.backlog[offset - self.written :][:most]
        start = next((start for start in reversed(self.starts) if start <= offset), None)
        if start is None:
            return b""
        if self._file >= 0 and start == self.starts[-1]:
            return os.pread(self._file, most, offset - start)
        with open(self._path(start), "rb", buffering=0) as segment:
            return os.pread(segment.fileno(), most, offset - start)

    def discard(self, before: int) -> None:
        """Delete the segments that the record has absorbed."""
        while len(self.starts) > 1 and self.starts[1] <= before:
            try:
                os.unlink(self._path(self.starts.pop(0)))
            except OSError:
                return  # It goes with the run's folder.

    def _next_segment(self) -> None:
        file = os.open(self._path(self.written), os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        if self._file >= 0:
            os.close(self._file)
        self._file = file
        self.starts.append(self.written)

    def _path(self, start: int) -> str:
        return os.path.join(self.folder, str(start))
