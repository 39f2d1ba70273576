"""Git on another machine, for a copy that belongs to the agent there."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from typing import IO, Any

# No hook runs, and nothing is left running in the background.
_QUIET = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0")
_LOCATING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


class GitError(OSError):
    pass


class Repository:
    def __init__(self, top: str) -> None:
        self.top = top

    def git(self, *words: str, **options: Any) -> str:
        return os.fsdecode(self.run(*words, **options)).rstrip("\n")

    def run(
        self,
        *words: str,
        input: bytes | IO[bytes] = b"",
        into: IO[bytes] | None = None,
        index: str | None = None,
    ) -> bytes:
        env = {name: value for name, value in os.environ.items() if name not in _LOCATING}
        # With its .git missing, git would go on to whatever repository lies above.
        env["GIT_CEILING_DIRECTORIES"] = os.path.dirname(self.top)
        env.update({"GIT_INDEX_FILE": index} if index else {})
        feed: Any = {"input" if isinstance(input, bytes) else "stdin": input}
        command = ["git", "-C", self.top, *(word for s in _QUIET for word in ("-c", s)), *words]
        try:
            done = subprocess.run(
                command, env=env, stdout=into or subprocess.PIPE, stderr=subprocess.PIPE, **feed
            )
        except FileNotFoundError:
            raise GitError("git is not installed, and a task in a repository needs it") from None
        if done.returncode:
            raise GitError(f"git {words[0]}: {done.stderr.decode(errors='replace').strip()}")
        return bytes(done.stdout or b"")

    def ask(self, *words: str) -> str | None:
        """For a question to which git answers no by failing."""
        try:
            return self.git(*words)
        except GitError:
            return None

    def resolve(self, name: str) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", name)

    def own_file(self, name: str) -> str:
        return os.path.join(self.top, self.git("rev-parse", "--git-path", name))

    def snapshot(self) -> str:
        """The tree of all files that are not ignored. The agent's own index is left alone."""
        paths = [".", *(f":(exclude,literal){path}" for path in self._untracked_repositories())]
        with tempfile.TemporaryDirectory(dir=os.path.dirname(self.top)) as scratch:
            if os.path.exists(index := self.own_file("index")):
                shutil.copy2(index, scratch)
            self.git("add", "--all", "--", *paths, index=os.path.join(scratch, "index"))
            return self.git("write-tree", index=os.path.join(scratch, "index"))

    def nested(self) -> list[str]:
        """Submodules and other repositories inside this one, whose files no tree of it holds."""
        entries = self.git("ls-files", "-z", "--stage").split("\0")
        links = [entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")]
        return links + self._untracked_repositories()

    def _untracked_repositories(self) -> list[str]:
        paths = self.git("ls-files", "-z", "--others", "--exclude-standard").split("\0")
        return [path[:-1] for path in paths if path.endswith("/")]


def pack(
    run: Callable[..., bytes],
    into: IO[bytes],
    wanted: Iterable[str | None],
    known: Iterable[str | None],
) -> None:
    """Write the objects that a side which has `known` needs for `wanted`. Both machines do this."""
    asked = "".join(f"{name}\n" for name in known if name).encode()
    found = run("cat-file", "--batch-check=%(objectname)", input=asked).decode().splitlines()
    names = [*filter(None, wanted), *(f"^{name}" for name in found if " " not in name)]
    listing = "".join(f"{name}\n" for name in names).encode()
    run("pack-objects", "--revs", "--stdout", "-q", input=listing, into=into)
