"""Short ids that a person can read out, and finding a row by the start of one."""

import re
import secrets

from sqlalchemy import ClauseElement

from wakeful.core.problems import Problem
from wakeful.core.text import clip
from wakeful.store.connection import Connection, Row

_ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz"
_POSSIBLE = re.compile(r"[a-z0-9-]{1,40}")


def new_id(length: int) -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(length))


def resolve(db: Connection, find: ClauseElement, prefix: str, noun: str) -> Row:
    """`find` gives up to two rows, ids first, for a `starts_with` condition."""
    prefix = prefix.lower()
    rows = (
        db.run(find, prefix=prefix, prefix_end=prefix + "~") if _POSSIBLE.fullmatch(prefix) else []
    )
    if not rows:
        raise Problem("not_found", f"There is no {noun} {clip(prefix, 40)!r}")
    if len(rows) > 1 and rows[0][0] != prefix:
        detail = (
            f"More than one {noun} starts with {prefix!r}, such as {rows[0][0]} and {rows[1][0]}"
        )
        raise Problem("ambiguous_id", detail)
    return rows[0]
