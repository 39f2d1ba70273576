"""Search over a million events, and what indexing costs recording.

    python -m benchmarks.search [--postgres] [--tasks 10000]

Every event is a line of text from Python's standard library, so every event is indexed.
"""

import argparse
import contextlib
import itertools
import statistics
import sysconfig
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from benchmarks.measure import stamps, timed
from benchmarks.server import started
from benchmarks.subjects import Wakeful
from tests.support.postgres import Postgres
from tests.support.waiting import until
from wakeful.core import facts as f
from wakeful.core.events import make_event
from wakeful.core.reducer import fold
from wakeful.core.task import Spec
from wakeful.store import events, following, tasks
from wakeful.store.database import Database

EVENTS = 1_000_000
QUERIES = ("self", "con", "return self if not", "socket timeout", "zipimporter", "nowheretobeseen")


def lines():
    library = Path(sysconfig.get_path("stdlib"))
    files = sorted(path for path in library.rglob("*.py") if "site-packages" not in path.parts)
    texts = (path.read_text(errors="replace").splitlines() for path in itertools.cycle(files))
    return (f"{line.strip()[:200]}\n" for text in texts for line in text if line.strip())


def fill(db, count):
    text, now, numbers = lines(), datetime.now(UTC), itertools.count(events.highest_number(db) + 1)
    with db.transaction():
        for task_id in (f"t{index:05}" for index in range(count)):
            facts = [f.Created(task_id, next(text), Spec("/", "scripted"), "benchmark", held=True)]
            facts += map(f.Text, itertools.islice(text, EVENTS // count - 1))
            made = [make_event(task_id, n, now, fact) for n, fact in enumerate(facts, 1)]
            tasks.add(db, fold(made), next(numbers), 0)
            for chunk in events.chunked(made):
                events.add(db, next(numbers), task_id, chunk)


def measure(subject, db, count):
    subject.server.stop()
    fill(db, count)
    last, began = events.highest_number(db), time.perf_counter()
    subject.server.start()
    subject.http = subject.connect()
    until(lambda: (following.place(db, "search") or 0) >= last, "the index", 1800)
    print(f"Indexed {EVENTS:,} events of {count:,} tasks in {time.perf_counter() - began:.0f} s")
    for query in QUERIES:
        path = f"/tasks?archived=any&q={quote(query)}"
        times = timed(lambda path=path: subject.http.raw("GET", path), 20)
        shown = len(subject.http.call("GET", path)["items"])
        print(f"{query!r}: {shown} shown, median {statistics.median(times):.1f} ms,", end=" ")
        print(f"slowest {max(times):.1f} ms")

    said = [{"say": line} for line in itertools.islice(lines(), 10_000)]
    seen = stamps(started(subject, {"tools": 1}, *said, {"tools": 100_000})[1], 100_000)
    rate = (len(seen) + len(said)) * 1e9 / (seen[-1][1] - seen[0][0])
    print(f"Events recorded and streamed, a second, while indexing: {rate:,.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--tasks", type=int, default=10_000)
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:

        def closing(thing):
            return stack.enter_context(contextlib.closing(thing))

        url = closing(Postgres()).new_database() if options.postgres else None
        subject = closing(Wakeful(stack.enter_context(tempfile.TemporaryDirectory()), url))
        db = closing(Database(subject.server.home / "wakeful.db", url).connect())
        measure(subject, db, options.tasks)


if __name__ == "__main__":
    main()
