"""The first reply to each idempotency key."""

import time

from sqlalchemy import bindparam, delete, insert, select

from wakeful.core.problems import Problem
from wakeful.store.connection import Connection, equal
from wakeful.store.schema import replies

KEPT_SECONDS = 30 * 86_400
_c = replies.c
_INSERT = insert(replies)
_FIND = select(_c.fingerprint, _c.body).where(equal(_c.key))
_FORGET = delete(replies).where(_c.at < bindparam("before"))


def add(db: Connection, key: str, fingerprint: str, task: str | None, body: bytes | None) -> None:
    """With no `body`, the reply held a secret."""
    db.run(_INSERT, key=key, fingerprint=fingerprint, task=task, at=time.time(), body=body)


def find(db: Connection, key: str, fingerprint: str) -> bytes | None:
    row = db.one(_FIND, of_key=key)
    if row is None:
        return None
    if row[0] != fingerprint:
        raise Problem("idempotency_key_reused", "This Idempotency-Key was used for another request")
    if row[1] is None:
        detail = "This request has already been carried out, and its secret is shown only once"
        raise Problem("secret_already_shown", detail)
    return bytes(row[1])


def forget_old(db: Connection) -> None:
    db.run(_FORGET, before=time.time() - KEPT_SECONDS)
