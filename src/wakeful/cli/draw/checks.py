"""Findings, each with how to mend it."""

from wakeful.cli.output import Styled, hang, join, paint
from wakeful.core.reports import Check


def check(found: Check) -> list[Styled]:
    mark = paint("✓ ", "ok") if found.ok else paint("✗ ", "error")
    lines = hang(mark, join(found.name, found.detail, between=": "))
    return lines + (hang("  ", found.mend, "warning") if found.mend else [])
