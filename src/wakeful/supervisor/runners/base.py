"""What a runner provides."""

from typing import Protocol

from wakeful.core.task import Task
from wakeful.keeper import frames


class Waiting(ConnectionError):
    """The run's machine is not there yet. The text says why."""


class Interrupted(Exception):
    """The run's machine was taken away before the run began."""


class Stream(Protocol):
    """The link to a keeper: a plain byte stream. Its end says nothing about the run."""

    async def read(self) -> bytes:
        """Empty at the end."""

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


class Runner(Protocol):
    patience: float
    """Seconds of silence after which the connection is uncertain."""

    async def check(self) -> None:
        """Raises Problem if no task could start there. It takes under 10 s and changes nothing."""

    async def connect(self, task: Task, run: str, offset: int) -> Stream:
        """A live keeper begins with HELLO. For a dead one, its journal from `offset` and GONE.

        Raises OSError if neither can be had.
        """

    async def launch(self, task: Task, run: str, fields: dict[str, object]) -> str | None:
        """Start the keeper, unless it has been. Returns a warning, if something was lost.

        Raises Problem, Waiting or Interrupted if it certainly has not started, and OSError if
        only connecting can tell.
        """

    def leftovers(self, task: Task) -> list[str]:
        """The runs that have ended and are not yet removed, as they must be before a launch."""

    async def remove(self, task: Task, run: str) -> str | None:
        """The record has all of the run. Returns a warning, if something was lost.

        Raises Problem or OSError if it has to be tried again.
        """

    async def place(self, task: Task) -> str:
        """Where the top of an isolated task's workspace is, as its agent sees it.

        On this machine that is its worktree. Another runner keeps a copy of that. Raises Problem.
        """

    async def set_up(self, task: Task, command: tuple[str, ...]) -> None:
        """Have an approved command run at the top of each new copy, before its first agent."""

    async def bring_back(self, task: Task) -> None:
        """Make the worktree on this machine match the runner's copy. Raises Problem."""

    async def discard(self, task: Task) -> None:
        """Remove the runner's copy, whose work has been brought back. Raises Problem."""


def keeper_spec(
    command: tuple[str, ...], cwd: str, env: dict[str, str], fields: dict[str, object]
) -> bytes:
    """What a keeper reads on its standard input."""
    return frames.pack(
        **{f"arg.{index}": word for index, word in enumerate(command)},
        **{f"env.{name}": value for name, value in env.items()},
        cwd=cwd,
        **fields,
        end=1,
    )
