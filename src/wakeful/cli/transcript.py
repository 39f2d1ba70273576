"""A feed that is printed as it comes, where nothing can be redrawn."""

import threading
from collections.abc import Iterable
from contextlib import suppress

from wakeful.cli.draw.feed import Feed
from wakeful.cli.output import Styled, say_lines
from wakeful.core.events import Event

_LULL_SECONDS = 1


class Transcript:
    """Threads can share one. In a lull it also prints the work that is still unfinished."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._lock = threading.Lock()
        self._lull: threading.Timer | None = None

    def add(self, events: Iterable[Event]) -> None:
        with self._lock:
            self._end_lull()
            self._feed.add(events)
            say_lines(self._feed.take())
            self._lull = threading.Timer(_LULL_SECONDS, self._catch_up)
            self._lull.daemon = True
            self._lull.start()

    def write(self, lines: list[Styled]) -> None:
        with self._lock:
            self._feed.write("aside", lines)
            say_lines(self._feed.take())

    def finish(self) -> None:
        with self._lock:
            self._end_lull()
            say_lines(self._feed.finish())

    def _end_lull(self) -> None:
        if self._lull:
            self._lull.cancel()

    def _catch_up(self) -> None:
        with self._lock, suppress(BrokenPipeError):  # The next write ends the command.
            self._feed.catch_up()
            say_lines(self._feed.take())
