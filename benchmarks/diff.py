"""Worktrees, diffs and merges on a real project's files: those of Python's standard library.

python -m benchmarks.diff
"""

import contextlib
import shutil
import statistics
import sysconfig
import tempfile
from pathlib import Path

from benchmarks.measure import stamps, timed
from benchmarks.subjects import Wakeful
from tests.worktrees.repo import Repo


def report(name, action, runs=5):
    print(f"{name}: {statistics.median(timed(action, runs)):.0f} ms")


def first_output(subject, name, cwd):
    def once():
        stamps(subject.watch(subject.create({"tools": 1}, cwd=str(cwd))), 1)

    report(f"Create to first output, {name}", once)


def review(subject, repo, paths):
    task = repo.work()
    for path in paths:
        file = repo.folder(task) / path
        lines = file.read_bytes().splitlines(keepends=True)
        lines[::20] = [b"# changed\n" + line for line in lines[::20]]
        file.write_bytes(b"".join(lines))
    url, name = f"/tasks/{task['id']}/changes", f"{len(paths)} files"
    report(f"List {name}, the first time", lambda: subject.http.raw("GET", url), 1)
    report(f"List {name}", lambda: subject.http.raw("GET", url))
    changes = repo.changes(task)
    print(f"  ({sum(file['added'] for file in changes['files']):,} lines added)")
    url += f"/patches?tree={changes['tree']}"
    report(f"One patch of {name}", lambda: subject.http.raw("GET", f"{url}&path={paths[0]}"))

    def every_patch():
        cursor = "0"
        while cursor:
            cursor = subject.http.call("GET", f"{url}&cursor={cursor}")["next"]

    report(f"Every patch of {name}", every_patch)
    report(f"Merge {name}", lambda: repo.accept(task, merge=True).raise_for_status(), 1)
    repo.released(task)


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Wakeful(folder)) as subject:
        large = Path(folder, "library")
        ignore = shutil.ignore_patterns("site-packages", "__pycache__", "lib-dynload", "config-*")
        shutil.copytree(sysconfig.get_path("stdlib"), large, ignore=ignore)
        repo = Repo(large, subject.server, {"README": "A copy of the standard library"})
        files = repo.git("ls-files").splitlines()
        small = Repo(Path(folder, "small"), subject.server, {str(n): "text" for n in range(100)})

        first_output(subject, "in place", subject.server.work)
        first_output(subject, "100 files", small.path)
        first_output(subject, f"{len(files)} files", large)
        sources = [name for name in files if name.endswith(".py") and (large / name).stat().st_size]
        for count in (10, 1000):
            review(subject, repo, sources[:count])


if __name__ == "__main__":
    main()
