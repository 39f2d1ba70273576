"""`.wakeful.toml`: what a repository needs in a new worktree."""

import os
import shutil
import tomllib
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from wakeful.supervisor.git import GitError, Repository, Worktree
from wakeful.supervisor.git.repository import joined

FILE = ".wakeful.toml"
Text = Annotated[str, Meta(min_length=1, max_length=10_000, pattern=r"^[^\x00]*$")]


class Settings(Struct, forbid_unknown_fields=True):
    setup: Text | None = None
    """A shell command."""
    copy: tuple[Text, ...] = ()
    """Patterns of ignored files."""


def read(checkout: Path) -> Settings:
    """From the user's checkout, never from the worktree, where an agent could have written it."""
    path = checkout / FILE
    if not path.is_file():
        return Settings()
    try:
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), Settings)
    except (ValueError, msgspec.ValidationError) as error:
        raise GitError(f"{path}: {str(error).replace('$.', '')}") from None


def copy_ignored(repository: Repository, worktree: Worktree, patterns: tuple[str, ...]) -> None:
    """Only what the worktree ignores too, or a secret could end up in a commit."""
    if not patterns:
        return
    specs = [f":(glob){pattern.lstrip('/')}" for pattern in patterns]
    found = repository.fields(
        "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *specs
    )
    top = worktree.folder.resolve()
    new = [
        f"./{path}"
        for path in found
        if not path.endswith("/")
        and (top / path).parent.resolve() == (top / path).parent
        and not os.path.lexists(top / path)
    ]
    ignored = worktree.ask("check-ignore", "-z", "--stdin", input=joined(new)) if new else None
    for path in (ignored or "").split("\0")[:-1]:
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(repository.folder / path, top / path, follow_symlinks=False)
