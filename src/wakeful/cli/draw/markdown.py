"""An agent's Markdown on a terminal, and as it is everywhere else."""

import functools
import re
from typing import Any

from wakeful.cli.output import Styled, coloured, columns, fold, join, less, safe

_RENDERED_CHARS = 20_000  # Past this, rendering would hold the feed up.
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")


def split_finished(text: str) -> tuple[str, str]:
    """The blocks that more text cannot change, and the rest."""
    if len(text) > _RENDERED_CHARS:
        done, newline, rest = text.rpartition("\n")
        return (done, rest) if newline else (text, "")
    end = at = 0
    fence = ""
    after_blank = False
    for line in text.split("\n"):
        if after_blank and not fence and line[:1].strip():
            end = at
        if found := _FENCE.match(line):
            fence = found[1] if not fence else "" if found[1].startswith(fence) else fence
        after_blank = not line.strip()
        at += len(line) + 1
    return text[:end], text[end:]


def markdown(text: str) -> list[Styled]:
    """Indented, so that it cannot pass for wakeful's own lines."""
    text = safe(text.replace("\r\n", "\n").strip("\n").rstrip())
    room = less(columns(), 2)
    if room is None or len(text) > _RENDERED_CHARS // 2:
        return [join("  " * bool(line), line) for line in fold(text, room)] if text else []
    return [join("  " * bool(line), line) for line in _rendered(text, room)]


def _rendered(text: str, room: int) -> list[Styled]:
    from rich.color import ColorSystem
    from rich.markdown import Markdown

    console, parser = _tools()
    document = Markdown("", code_theme="ansi_dark", hyperlinks=False)
    document.parsed = parser.parse(text)
    for token in document.parsed:
        token.tag = "h2" if token.tag == "h1" else token.tag  # Rich would centre it.
    system = ColorSystem.STANDARD if coloured() else None
    lines = []
    for segments in console.render_lines(document, console.options.update_width(room), pad=False):
        while segments and not segments[-1].text.strip():
            segments.pop()
        # Markdown decodes entities and links, which can make control characters anew.
        pieces = [(safe(segment.text), segment.style) for segment in segments]
        styled = (style.render(x, color_system=system) if style else x for x, style in pieces)
        lines.append(Styled("".join(styled)))
    return [Styled(line) for line in "\n".join(lines).strip("\n").split("\n")] if lines else []


@functools.cache
def _tools() -> tuple[Any, Any]:
    from markdown_it import MarkdownIt
    from rich.console import Console
    from rich.theme import Theme

    theme = Theme({"markdown.code": "cyan"})  # Rich's own has a black background.
    console = Console(markup=False, emoji=False, highlight=False, theme=theme)
    # As HTML, `Vec<T>` would be dropped from the text.
    return console, MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
