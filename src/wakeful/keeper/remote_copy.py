"""A task's folder on another machine: the copy of its workspace, and its agent's own files."""

from __future__ import annotations

import os
import shutil
import stat
from typing import IO, Any

from .remote_git import Repository, pack

WORKSPACE = "workspace"
STATE = "state"
HOME = "home"
SET_UP = "set-up"
"""Made once the repository's set-up command has succeeded in this copy."""
_CACHES = (f"{HOME}/.cache", f"{HOME}/.npm")


class Copy:
    """It is put together under another name, so one that exists is whole."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.draft = f"{folder}.draft"
        self.repository = Repository(os.path.join(folder, WORKSPACE))

    def begin(self, _: IO[bytes]) -> None:
        remove_tree(self.draft)
        for name in (WORKSPACE, STATE, HOME):
            os.makedirs(os.path.join(self.draft, name))

    def clone(
        self,
        file: IO[bytes],
        branch: str,
        refs: dict[str, str],
        tree: str,
        shallow: str,
        settings: dict[str, str],
    ) -> None:
        draft = Repository(os.path.join(self.draft, WORKSPACE))
        draft.git("init", "--quiet", *(["--object-format=sha256"] if len(tree) == 64 else []))
        if shallow:
            with open(draft.own_file("shallow"), "w") as boundary:
                boundary.write(shallow)
        draft.git("index-pack", "--stdin", input=file)
        for name, commit in refs.items():
            draft.git("update-ref", name, commit)
        for name, value in settings.items():
            draft.git("config", "--", name, value)
        draft.git("symbolic-ref", "HEAD", branch)
        draft.git("read-tree", "--reset", "-u", tree)

    def unpack(self, archive: IO[bytes]) -> None:
        import tarfile

        with tarfile.open(fileobj=archive) as tar:
            tar.extraction_filter = lambda member, _: member  # It was packed here, by this user.
            tar.extractall(self.draft)

    def finish(self, _: IO[bytes]) -> None:
        os.rename(self.draft, self.folder)

    def commits(self, _: IO[bytes]) -> list[str]:
        return self.repository.git("for-each-ref", "--format=%(objectname)").split()

    def move_branch(self, file: IO[bytes], name: str, commit: str) -> None:
        self.repository.git("index-pack", "--stdin", input=file)
        if self.repository.ask("symbolic-ref", "HEAD") != name:
            self.repository.git("update-ref", name, commit)

    def work(self, file: IO[bytes], known: list[str], target: str | None) -> dict[str, Any]:
        """Its last commit, its files as they are, and any branch or stash that has more."""
        repository = self.repository
        head, tree = repository.resolve("HEAD"), repository.snapshot()
        listing = ["for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/stash"]
        lines = repository.git(*listing, *([f"--no-merged={head}"] if head else [])).splitlines()
        others = {name: commit for name, commit in map(str.split, lines) if name != target}
        pack(repository.run, file, [head, tree, *others.values()], known)
        return {"head": head, "tree": tree, "others": others}

    def archive(self, archive: IO[bytes], names: list[str], nested: bool) -> None:
        import tarfile

        if nested:
            names += [os.path.join(WORKSPACE, path) for path in self.repository.nested()]
        with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1) as tar:
            for name in names:
                if os.path.lexists(path := os.path.join(self.folder, name)):
                    tar.add(path, name, filter=lambda it: None if it.name in _CACHES else it)

    def remove(self) -> None:
        remove_tree(self.draft)
        if os.path.exists(self.folder):
            os.rename(self.folder, self.draft)  # Half a copy must not pass for the agent's work.
            remove_tree(self.draft)


def remove_tree(top: str) -> None:
    """Some tools leave read-only folders behind."""
    shutil.rmtree(top, ignore_errors=True)
    if os.path.exists(top):
        for folder, names, _ in os.walk(top):
            for path in (os.path.join(folder, name) for name in names):
                if not os.path.islink(path):
                    os.chmod(path, stat.S_IRWXU)
        shutil.rmtree(top)
