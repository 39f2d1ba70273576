"""Deciding where a new task works."""

import shutil
from pathlib import Path

from wakeful.core.problems import Problem
from wakeful.core.shapes import NewTask
from wakeful.core.text import clip
from wakeful.supervisor.git import GitError, Repository, off_loop
from wakeful.supervisor.git.repository import listing, shown
from wakeful.supervisor.lifecycle import creation

_STATUS_SECONDS = 2


async def plan(new: NewTask) -> tuple[bool, str | None]:
    """Whether it gets a workspace of its own, and anything that its maker should know."""
    cwd = creation.folder(new)
    if new.runner and new.in_place:
        raise Problem("invalid_request", "A task on a runner works in a copy, never in place")
    if not new.runner and (new.in_place or new.command or top_of(cwd) is None):
        return False, None
    try:
        return await off_loop(_look, cwd, new.runner)
    except GitError as error:
        if new.runner or shutil.which("git"):
            hint = "" if new.runner else "\nTo work in the folder itself, start it in place"
            raise Problem("invalid_request", error.detail + hint) from None
        return False, "git is not installed, so the agent works in the folder itself"


def _look(cwd: str, runner: str | None) -> tuple[bool, str | None]:
    if repository := repository_of(cwd):
        return True, unseen(repository)
    return (True, empty(runner)) if runner else (False, None)


def top_of(cwd: str) -> Path | None:
    """Found without git, so that a task outside any repository loses no time."""
    folder = Path(cwd).resolve()
    for top in (folder, *folder.parents):
        if (top / ".git").is_file() or (top / ".git/HEAD").exists():
            return None if folder.is_relative_to(top / ".git") else top
    return None


def repository_of(cwd: str) -> Repository | None:
    """A folder that its repository ignores is no part of it."""
    top, folder = top_of(cwd), Path(cwd).resolve()
    if top is None:
        return None
    if shown(str(folder)) != str(folder):
        raise GitError(f"The name of {shown(str(folder))} is not UTF-8")
    repository = Repository(top)
    inside = f"./{folder.relative_to(top)}"
    ignored = folder != top and repository.ask("check-ignore", "--quiet", "--", inside) is not None
    return None if ignored else repository


def unseen(repository: Repository) -> str | None:
    try:
        paths = repository.status(untracked=True, seconds=_STATUS_SECONDS)
    except GitError:
        repository.run("rev-parse", "--show-toplevel")  # Raises if git cannot use it at all.
        return "The agent starts from the last commit, and will not see uncommitted changes"
    if not paths:
        return None
    return f"The agent will not see your uncommitted changes to {clip(listing(paths, 3), 300)}"


def empty(runner: str | None) -> str:
    return f"The folder is not in a git repository, so the task starts in an empty one on {runner}"
