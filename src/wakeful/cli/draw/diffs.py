"""Patches. A reviewer must see every character, so invisible ones are spelled out."""

import re
from collections.abc import Iterator

from wakeful.cli.output import Style, Styled, columns, join, paint
from wakeful.client import Client
from wakeful.core.changes import Changes, FileChange
from wakeful.core.text import visible

_STYLES: dict[str, Style] = {"+": "ok", "-": "error", "@": "running", "\\": "dim"}
_NAMED_PATHS = 20  # More would not fit in an address.
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")


def style_of(line: str) -> Style:
    return _STYLES.get(line[:1], "neutral")


def numbered(patch: str) -> Iterator[tuple[int | None, int | None, str]]:
    """Each line of a patch, with its number in the old file and in the new."""
    old = new = 0
    for line in patch.removesuffix("\n").split("\n") if patch else ():
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]) - 1, int(hunk[2]) - 1
        in_old, in_new = line[:1] in (" ", "-"), line[:1] in (" ", "+")
        old, new = old + in_old, new + in_new
        yield old if in_old else None, new if in_new else None, line


def counts(added: int, removed: int) -> Styled:
    return join(paint(f"+{added}", "ok"), " ", paint(f"−{removed}", "error"))


def name(path: str) -> str:
    return visible(path).replace("\n", "\\n")


def file_line(file: FileChange) -> Styled:
    moved = f"{name(file.old_path)} → " if file.old_path else ""
    change = paint("binary", "dim") if file.binary else counts(file.added, file.removed)
    return join(
        paint(f"{file.status:9}", "dim"), paint(moved + name(file.path), "bold"), "  ", change
    )


def patch(file: FileChange, hunks: str, truncated: bool) -> list[Styled]:
    """With line numbers on a terminal, since comments name them; else as a unified diff."""
    if columns():
        lines = [file_line(file)]
        for old, new, line in numbered(hunks):
            number = paint(f"{new or old or '':>5} ", "dim")
            lines.append(join(number, paint(visible(line), style_of(line))))
    else:
        before = "/dev/null" if file.status == "added" else f"a/{name(file.old_path or file.path)}"
        after = "/dev/null" if file.status == "deleted" else f"b/{name(file.path)}"
        head = (
            f"Binary files {before} and {after} differ"
            if file.binary
            else f"--- {before}\n+++ {after}"
        )
        lines = [join(head), *(join(visible(line)) for _, _, line in numbered(hunks))]
    if truncated:
        lines.append(paint("… The rest of this file's changes is too long to show", "warning"))
    return [*lines, Styled()] if columns() else lines


def total(changes: Changes) -> Styled:
    files = changes.files
    if not files:
        return join(f"No changes on {changes.branch}")
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    noun = "file" if len(files) == 1 else "files"
    return join(f"{len(files):,} {noun} changed on {changes.branch}  ", counts(added, removed))


def whole(client: Client, task: str, changes: Changes) -> Iterator[Styled]:
    """The patches of the files that `changes` lists."""
    files = {file.path: file for file in changes.files}
    few = files if len(files) <= _NAMED_PATHS else ()
    for each in client.patches(task, changes.tree, few) if files else ():
        if each.path in files:
            yield from patch(files[each.path], each.patch, each.truncated)
