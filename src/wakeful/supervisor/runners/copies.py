"""Sending a task's workspace to another machine, and bringing its work back."""

import contextlib
import functools
import shutil
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Annotated, Any, TypeVar

from msgspec import Meta, Struct

from wakeful.core.problems import Problem
from wakeful.core.task import Task
from wakeful.home import Home
from wakeful.keeper.remote_copy import HOME, STATE, WORKSPACE
from wakeful.keeper.remote_git import pack
from wakeful.supervisor.git import Repository, Worktree
from wakeful.supervisor.runners.session import Session
from wakeful.supervisor.runners.sites import store, to_the_end

T = TypeVar("T")
ObjectId = Annotated[str, Meta(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})\Z")]
# What the copy held when it was last sent or brought back. As refs, git keeps their objects.
_MARKS = ("head", "tree", "incoming")
_MARKED = "wakeful-marked"
"""A file that goes with the worktree, so that one made anew is not taken to match the marks."""


class Work(Struct):
    head: ObjectId | None
    tree: ObjectId
    others: dict[Annotated[str, Meta(pattern=r"^refs/(heads/\S+|stash)\Z")], ObjectId]


class Copies:
    def __init__(self, home: Home, task: Task) -> None:
        workspace = task.workspace
        self._scratch = home.path
        self._folder = home.worktrees / task.id
        self._repository = workspace.repository if workspace else None
        self._target = f"refs/heads/{workspace.target}" if workspace and workspace.target else None
        self._refs = f"refs/wakeful/{task.id}"
        # These are only ever unpacked there.
        self._state = home.states / task.id / "state.tar.gz"
        self._files = home.states / task.id / "workspace.tar.gz"

    async def send(self, session: Session) -> None:
        await session.call("copy.begin")
        if self._repository:
            with self._file() as file:
                described = await _locally(self._pack_all, file)
                await session.call("copy.clone", send=file, **described)
        for path in (self._files, self._state):
            if path.exists():
                with path.open("rb") as archive:
                    await session.call("copy.unpack", send=archive)
        await session.call("copy.finish")

    async def update_target(self, session: Session) -> None:
        """So that the agent can merge the branch that its work is meant for."""
        # An agent that has broken its repository should still start, to mend it.
        with self._file() as file, contextlib.suppress(Problem):
            target = self._target
            if target and (commit := await _locally(lambda: self._git.resolve(target))):
                known = await session.call("copy.commits", returns=list[ObjectId])
                await _locally(pack, self._git.run, file, [commit], known)
                await session.call("copy.move_branch", send=file, name=target, commit=commit)

    async def bring_back(self, session: Session) -> None:
        with self._file() as file:
            if self._repository:
                known = await _locally(self._known)
                work = await session.call(
                    "copy.work", into=file, returns=Work, known=known, target=self._target
                )
                await _locally(self._apply, file, work)
            else:
                await session.call("copy.archive", into=file, names=[WORKSPACE], nested=False)
                await _locally(store, self._files, file)
                await _locally(self._extract)

    async def keep_state(self, session: Session) -> None:
        """Fetch what the next copy needs besides the work: above all, the agent's conversation."""
        with self._file() as file:
            nested = bool(self._repository)
            await session.call("copy.archive", into=file, names=[STATE, HOME], nested=nested)
            await _locally(store, self._state, file)

    async def forget(self) -> None:
        if self._repository:
            with contextlib.suppress(Problem):  # The repository itself may have gone.
                await _locally(self._mark, dict.fromkeys(_MARKS))

    @functools.cached_property
    def _git(self) -> Worktree:
        assert self._repository
        return Worktree(Repository(self._repository), self._folder)

    def _file(self) -> IO[bytes]:
        return tempfile.TemporaryFile(dir=self._scratch)

    def _mark(self, marks: dict[str, str | None]) -> None:
        orders = (
            f"update {self._refs}/{name} {value}\n" if value else f"delete {self._refs}/{name}\n"
            for name, value in marks.items()
        )
        self._git.run("update-ref", "--stdin", input="".join(orders).encode())
        (self._git.git_dir / _MARKED).touch()

    def _known(self) -> list[str]:
        names = [f"{self._refs}/head", f"{self._refs}/tree", *filter(None, [self._target])]
        return [found for name in names if (found := self._git.resolve(name))]

    def _pack_all(self, file: IO[bytes]) -> dict[str, Any]:
        git = self._git
        branch = f"refs/heads/{git.branch() or 'wakeful'}"
        head, tree = git.resolve("HEAD"), git.snapshot()
        git.run("read-tree", "--reset", tree)  # What comes back is applied to the index.
        tips = {branch: head} | ({self._target: git.resolve(self._target)} if self._target else {})
        pack(git.run, file, [tree, *tips.values()], [])
        self._mark({"head": head, "tree": tree, "incoming": None})
        shallow = self._folder / git.line("rev-parse", "--git-path", "shallow")
        return {
            "branch": branch,
            "refs": {name: commit for name, commit in tips.items() if commit},
            "tree": tree,
            "shallow": shallow.read_text() if shallow.exists() else "",
            "settings": {name: git.line("config", name) for name in ("user.name", "user.email")},
        }

    def _apply(self, file: IO[bytes], work: Work) -> None:
        git = self._git
        head, tree, incoming = (git.resolve(f"{self._refs}/{name}") for name in _MARKS)
        if not (git.git_dir / _MARKED).exists():
            head, tree, incoming = None, git.line("write-tree"), None
        if (work.head, work.tree) == (head, tree) and not work.others:
            return
        git.run("unpack-objects", "-q", "--strict", input=file.read())
        for name, commit in work.others.items():
            git.run("update-ref", f"{self._refs}/{name.removeprefix('refs/')}", commit)
        # A server that died at this point may have got as far as the tree that it was bringing.
        if incoming and incoming == git.line("write-tree"):
            tree = incoming
        self._mark({"head": head, "tree": tree, "incoming": work.tree})
        # Between two trees, git keeps a person's edits here, and refuses to overwrite one.
        git.attempt("update-index", "-q", "--ignore-submodules", "--refresh")
        try:
            git.run("read-tree", "-m", "-u", tree or "HEAD", work.tree)
        except Problem as problem:
            detail = f"The work cannot be brought back into {self._folder}: {problem.detail}"
            raise Problem("wrong_state", detail) from None
        if work.head and work.head != head:
            git.run("update-ref", "-m", "wakeful: bring back", "HEAD", work.head)
        self._mark({"head": work.head, "tree": work.tree, "incoming": None})

    def _extract(self) -> None:
        """Only files and folders. A link could lead anywhere, and a .git could run anything."""
        with (
            tempfile.TemporaryDirectory(dir=self._scratch) as scratch,
            tarfile.open(self._files) as tar,
        ):
            fresh = Path(scratch, WORKSPACE)
            fresh.mkdir()
            for member in tar:
                parts = PurePosixPath(member.name).parts
                if parts[:1] != (WORKSPACE,) or {"..", ".git"} & set(map(str.lower, parts)):
                    continue
                path = Path(scratch, *parts)
                if member.isdir():
                    path.mkdir(parents=True, exist_ok=True)
                elif member.isfile() or (
                    member.islnk() and tar.getmember(member.linkname).isfile()
                ):
                    with tar.extractfile(member) as content, path.open("wb") as file:  # type: ignore[union-attr]
                        shutil.copyfileobj(content, file)
                    path.chmod(0o755 if member.mode & 0o100 else 0o644)
            self._folder.parent.mkdir(exist_ok=True)
            if self._folder.exists():
                self._folder.rename(Path(scratch, "earlier"))
            fresh.rename(self._folder)


async def _locally(work: Callable[..., T], *arguments: object) -> T:
    """A failure on this machine must not pass for a lost connection."""
    try:
        return await to_the_end(work, *arguments)
    except (OSError, tarfile.TarError, KeyError, EOFError) as error:
        raise Problem("temporarily_unavailable", str(error)[:1000]) from None
