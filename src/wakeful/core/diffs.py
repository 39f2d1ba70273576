"""Changes to files, as unified diffs."""

import difflib
import re

from wakeful.core.value import Value

_CONTEXT = 3
# Matching is quadratic at worst, so a larger changed region is shown as replaced whole.
_MATCHED_LINES = 1000


class Diff(Value):
    path: str
    patch: str
    """Unified-diff hunks, without file headers."""
    created: bool = False


def make_diff(path: str, old_text: str | None, new_text: str) -> Diff:
    old, new = _lines(old_text or ""), _lines(new_text)
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - head) if old[~i] != new[~i]), shortest - head)
    skip, drop = max(head - _CONTEXT, 0), max(tail - _CONTEXT, 0)
    old, new = old[skip : len(old) - drop], new[skip : len(new) - drop]

    if max(len(old), len(new)) > _MATCHED_LINES:
        groups = [[("replace", 0, len(old), 0, len(new))]]
    else:
        matcher = difflib.SequenceMatcher(None, old, new)
        groups = [list(group) for group in matcher.get_grouped_opcodes(_CONTEXT)]

    out: list[str] = []
    for group in groups:
        before = _span(skip + group[0][1], skip + group[-1][2])
        after = _span(skip + group[0][3], skip + group[-1][4])
        out.append(f"@@ -{before} +{after} @@\n")
        for tag, i1, i2, j1, j2 in group:
            out += [(" " if tag == "equal" else "-") + line for line in old[i1:i2]]
            if tag != "equal":
                out += ["+" + line for line in new[j1:j2]]
    ended = (s if s.endswith("\n") else s + "\n\\ No newline at end of file\n" for s in out)
    return Diff(path, "".join(ended), created=old_text is None)


def _lines(text: str) -> list[str]:
    # Not splitlines: it also breaks at form feeds and Unicode separators, which git does not.
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _span(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"
