"""Helpers for text that came from an agent or a person."""

import re
import unicodedata

_UNUSUAL = re.compile(r"[^\t\n\x20-\x7e]")
_HIDDEN_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Co", "Zl", "Zp", "Zs"})
# Letters and marks that draw nothing: fillers, the blank Braille cell, variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)


def visible(text: str) -> str:
    """Spell out every character that is invisible, or that moves or reorders others."""
    if not _UNUSUAL.search(text):
        return text
    table = {ord(char): f"⟨U+{ord(char):04X}⟩" for char in set(text) if _hidden(char)}
    return text.translate(table) if table else text


def _hidden(char: str) -> bool:
    unseen = unicodedata.category(char) in _HIDDEN_CATEGORIES or _BLANK.match(char)
    return bool(unseen) and char not in "\t\n "


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def one_line(text: str, length: int) -> str:
    """The start of a text, fit for a title."""
    return clip(" ".join(text.lstrip()[: length * 4].split()), length)


def duration(seconds: float) -> str:
    """`90` reads "1 min 30 s"."""
    rest = round(seconds)
    parts = []
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1)):
        count, rest = divmod(rest, size)
        if count:
            parts.append(f"{count} {unit}")
    return " ".join(parts[:2]) or "0 s"


_DURATION = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(ms|s|min|m|h|d)\s*", re.IGNORECASE)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


def parse_duration(text: str) -> float:
    """Seconds in `30s`, `15m`, `24h`, `7d`, or a sum such as `1h30m`."""
    if not text or _DURATION.sub("", text):
        raise ValueError(f"{text!r} is not a duration; write it like 30s, 15m, 24h or 7d")
    return sum(float(n) * _SECONDS[unit.lower()] for n, unit in _DURATION.findall(text))
