"""A worktree's ignored files. No commit holds them, so they are set aside when it is removed."""

import os
import shutil
from pathlib import Path

from wakeful.supervisor.git.worktree import Worktree

# What a tool makes again by itself: by the folder's name, or by a file that marks it.
_CACHES = ("node_modules", "__pycache__")
_CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")


def set_aside(worktree: Worktree, shelf: Path) -> int:
    """Move them to `shelf`, and count them. Safe to repeat after a kill."""
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    # A folder that merely holds nothing but ignored files is listed, and so are they.
    paths = [Path(path) for path in worktree.fields("ls-files", *options)]
    wanted = [path for path in paths if not any(_cache(worktree.folder, p) for p in _up(path))]
    return sum(_move(worktree.folder / path, shelf / path) for path in wanted)


def put_back(shelf: Path, folder: Path) -> None:
    """Whatever the new worktree has a file of its own for stays on the shelf."""
    for source in shelf.iterdir() if shelf.is_dir() else ():
        target = folder / source.name
        if not os.path.lexists(target):
            shutil.move(source, target)
        elif _folder(source) and _folder(target):
            put_back(source, target)


def _move(source: Path, target: Path) -> int:
    if _folder(source):
        kept = (entry for entry in source.iterdir() if not _cache(source, Path(entry.name)))
        return sum(_move(entry, target / entry.name) for entry in kept)
    if not os.path.lexists(source):
        return 0
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)
    return 1


def _up(path: Path) -> list[Path]:
    return [path, *path.parents[:-1]]


def _cache(top: Path, path: Path) -> bool:
    return path.name in _CACHES or any((top / path / mark).is_file() for mark in _CACHE_MARKS)


def _folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
