"""The difference between two trees: which files, and their patches."""

import functools
import itertools
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from wakeful.core import limits
from wakeful.core.changes import FileChange, Patch
from wakeful.supervisor.git.repository import Repository, shown

PATCH_BYTES = limits.MIB
_PAGE_FILES = 300
_PAGE_LINES = 50_000
# Git calls a larger file binary, and does not read it.
_SETTINGS = {"core.bigFileThreshold": "16m", "diff.suppressBlankEmpty": "false"}
_DIFF = ("diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
_STATUSES: dict[str, Literal["added", "deleted", "renamed"]] = {
    "A": "added",
    "D": "deleted",
    "R": "renamed",
}


class File(Struct):
    change: FileChange
    paths: tuple[str, ...]
    """As the file system has them; a rename has two."""


def patches(repository: Repository, base: str, tree: str, wanted: list[File]) -> list[Patch]:
    """Those of as many of the first files as fill a page. They are in the order of `files`."""
    page = wanted[:_PAGE_FILES]
    sizes = itertools.accumulate(file.change.added + file.change.removed for file in page)
    page = page[: sum(size <= _PAGE_LINES for size in sizes) or 1]
    if not page:
        return []
    git = repository.with_settings(_SETTINGS)
    which = (base, tree, "--", *(f":(literal){path}" for file in page for path in file.paths))
    # A path also names all that is under it, so git is asked which files it is going to show.
    coming = _changed(git.fields(*_DIFF, "-z", "--raw", *which))
    found = {file.change.path: Patch(file.change.path, "") for file in page}
    size = 0
    with tempfile.TemporaryFile() as output:
        git.run(*_DIFF, "-p", *which, into=output)
        output.seek(0)
        for (_, paths), (hunks, cut) in zip(coming, _sections(output), strict=True):
            if patch := found.get(shown(paths[-1])):
                patch.patch, patch.truncated = hunks.decode(errors="backslashreplace"), cut
                if (size := size + len(hunks)) > limits.PAGE_BYTES:
                    return list(found.values())[: list(found).index(patch.path) + 1]
    return list(found.values())


def files(repository: Repository, base: str, tree: str) -> list[File]:
    return _files(repository.folder, base, tree)


@functools.lru_cache(maxsize=2)  # Each page of patches needs it again.
def _files(checkout: Path, base: str, tree: str) -> list[File]:
    git = Repository(checkout).with_settings(_SETTINGS)
    fields = iter(git.fields(*_DIFF, "-z", "--raw", "--numstat", base, tree))
    raw, counts = [], []
    for field in fields:
        if field.startswith(":"):
            raw += [field, *_paths(field, fields)]
            continue
        added, removed, path = field.split("\t", 2)
        counts.append((added, removed))
        if not path:
            next(fields), next(fields)
    return [
        File(
            FileChange(
                path=shown(paths[-1]),
                status=_STATUSES.get(letter, "modified"),
                old_path=shown(paths[0]) if letter == "R" else None,
                added=0 if added == "-" else int(added),
                removed=0 if added == "-" else int(removed),
                binary=added == "-",
            ),
            paths,
        )
        for (letter, paths), (added, removed) in zip(_changed(raw), counts, strict=True)
    ]


def _changed(raw: list[str]) -> list[tuple[str, tuple[str, ...]]]:
    fields = iter(raw)
    return [(_letter(head), _paths(head, fields)) for head in fields]


def _paths(head: str, fields: Iterator[str]) -> tuple[str, ...]:
    return tuple(itertools.islice(fields, 2 if _letter(head) == "R" else 1))


def _letter(head: str) -> str:
    return head.rpartition(" ")[2][0]


def _sections(lines: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Each file's hunks, and whether they were cut short."""
    header, hunks, cut, inside = None, bytearray(), False, False
    for line in lines:
        if line.startswith(b"diff --git "):
            if header and line != header:  # A file that became a link has two sections.
                yield bytes(hunks), cut
                hunks, cut = bytearray(), False
            header, inside = line, False
        elif inside := inside or line.startswith(b"@@ "):
            cut = cut or len(hunks) + len(line) > PATCH_BYTES
            hunks += b"" if cut else line
    if header:
        yield bytes(hunks), cut
