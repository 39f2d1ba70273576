"""All that the command line prints goes through here, where text is made harmless.

A plain `str` is never trusted: its control characters are spelled out. Only `Styled` text, which
this module makes, holds escape sequences.
"""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import click

from wakeful.core.text import visible

Style = Literal["neutral", "running", "ok", "warning", "error", "bold", "dim"]
_STYLES: dict[Style, dict[str, Any]] = {
    "neutral": {},
    "running": {"fg": "cyan"},
    "ok": {"fg": "green"},
    "warning": {"fg": "yellow"},
    "error": {"fg": "red"},
    "bold": {"bold": True},
    "dim": {"dim": True},
}
# Controls, and what reorders text. Unlike `visible`, this leaves emoji and joined scripts whole.
_CONTROLS = "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_HARMFUL = re.compile(f"[\x00-\x08\x0b-\x1f{_CONTROLS}]")
_UNESCAPED_IN_JSON = re.compile(f"[{_CONTROLS}]")
_COLOURS = re.compile(r"\x1b\[[0-9;:]*[mK]")


class Styled(str):
    """Text that is safe to print as it is."""


def safe(text: str) -> Styled:
    if isinstance(text, Styled):
        return text
    return Styled(_HARMFUL.sub(lambda found: visible(found[0]), text))


def printed(text: str) -> str:
    """A program's output without its colours, and with each redrawn line on a line of its own."""
    return _COLOURS.sub("", text).replace("\r\n", "\n").replace("\r", "\n")


def coloured() -> bool:
    return not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def paint(text: str, style: Style) -> Styled:
    if text and _STYLES[style] and coloured():
        return Styled(click.style(safe(text), **_STYLES[style]))
    return safe(text)


def join(*parts: str, between: str = "") -> Styled:
    """Empty parts are left out."""
    return Styled(between.join(safe(part) for part in parts if part))


def say(*parts: str) -> None:
    click.echo(join(*parts))


def say_lines(lines: Iterable[str]) -> None:
    if text := "".join(f"{safe(line)}\n" for line in lines):
        click.echo(text, nl=False)


def remark(*parts: str) -> None:
    """For the person, and not part of what a pipe receives."""
    click.echo(join(*parts), err=True)


def complain(message: str) -> None:
    remark(paint("Error: ", "error"), message)


def as_json(value: object) -> Styled:
    import msgspec

    text = msgspec.json.Encoder(decimal_format="number").encode(value).decode()
    return Styled(_UNESCAPED_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def say_json(value: object) -> None:
    import msgspec

    text = as_json(value)
    click.echo(msgspec.json.format(text, indent=2) if sys.stdout.isatty() else text)


def interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def confirm(question: str) -> bool:
    return click.confirm(safe(question), err=True)


def columns() -> int | None:
    """The terminal's width. Output to a pipe is neither cut nor wrapped."""
    return max(shutil.get_terminal_size().columns, 20) if sys.stdout.isatty() else None


def width(text: str) -> int:
    text = click.unstyle(text)
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def fit(text: str, room: int | None) -> str:
    """One line of at most `room` cells."""
    text = " ".join(safe(text).split())
    if room is None or width(text) <= room:
        return text
    from rich.cells import set_cell_size

    return set_cell_size(text, max(room - 1, 0)).rstrip() + "…"


def fold(text: str, room: int | None) -> list[str]:
    """All of a text, exactly, in lines of at most `room` cells."""
    lines = safe(text).split("\n")
    if room is None:
        return lines
    from rich.cells import chop_cells

    return [part for line in lines for part in chop_cells(line.expandtabs(4), room) or [""]]


def wrap(text: str, room: int | None) -> list[str]:
    """Prose, broken between words."""
    if room is None:
        return fold(text, room)
    import textwrap

    wrapper = textwrap.TextWrapper(room, break_on_hyphens=False)
    lines = [part for line in safe(text).split("\n") for part in wrapper.wrap(line) or [""]]
    return fold("\n".join(lines), room)


def less(room: int | None, cells: int) -> int | None:
    return None if room is None else max(room - cells, 8)


def hang(mark: str, text: str, style: Style = "neutral") -> list[Styled]:
    """Prose after a mark, with its later lines indented to match."""
    indent = width(mark)
    first, *rest = wrap(text, less(columns(), indent))
    return [join(mark, paint(first, style)), *(join(" " * indent, paint(x, style)) for x in rest)]


Cell = str | tuple[str, Style]


def table(
    headings: Sequence[str],
    rows: Iterable[Sequence[Cell]],
    shrink: Sequence[str] = (),
    drop: Sequence[str] = (),
    right: Sequence[str] = (),
) -> list[Styled]:
    """On a narrow terminal the `shrink` columns are cut, and the `drop` columns go, in order."""
    grid: list[list[tuple[str, Style]]] = [[(heading, "dim") for heading in headings]]
    for row in rows:
        cells = ((cell, "neutral") if isinstance(cell, str) else cell for cell in row)
        grid.append([(fit(text, None), style) for text, style in cells])  # type: ignore[misc]
    sizes = {name: max(width(row[at][0]) for row in grid) for at, name in enumerate(headings)}
    if room := columns():
        _squeeze(sizes, room, shrink, drop)
    lines = []
    for styled in grid:
        parts = []
        for name, (text, style) in zip(headings, styled, strict=True):
            if name in sizes:
                text = fit(text, sizes[name])
                gap = " " * (sizes[name] - width(text))
                parts.append(
                    gap + paint(text, style) if name in right else paint(text, style) + gap
                )
        lines.append(Styled("  ".join(parts).rstrip()))
    return lines


def _squeeze(sizes: dict[str, int], room: int, shrink: Sequence[str], drop: Sequence[str]) -> None:
    def excess(floor: int) -> int:
        needed = (min(size, floor) if name in shrink else size for name, size in sizes.items())
        return sum(needed) + 2 * (len(sizes) - 1) - room

    for name in drop:
        if excess(24) > 0:
            del sizes[name]
    longest = room
    while longest > 8 and excess(longest) > 0:
        longest -= 1
    sizes.update({name: min(sizes[name], longest) for name in shrink if name in sizes})
