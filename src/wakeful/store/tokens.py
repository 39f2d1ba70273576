"""Tokens, of which only a digest is kept."""

import msgspec
from sqlalchemy import delete, insert, select

from wakeful.core.shapes import TokenInfo
from wakeful.store.connection import Connection, equal, starts_with
from wakeful.store.ids import resolve
from wakeful.store.schema import tokens

_decode = msgspec.json.Decoder(TokenInfo).decode
_c = tokens.c
_INSERT = insert(tokens)
_ALL = select(_c.digest, _c.data)
_FIND = select(_c.id, _c.data).where(starts_with(_c.id)).order_by(_c.id).limit(2)
_DELETE = delete(tokens).where(equal(_c.id))


def add(db: Connection, digest: str, token: TokenInfo) -> None:
    db.run(_INSERT, id=token.id, digest=digest, data=msgspec.json.encode(token))


def by_digest(db: Connection) -> dict[str, TokenInfo]:
    return {digest: _decode(data) for digest, data in db.run(_ALL)}


def remove(db: Connection, prefix: str) -> TokenInfo:
    token_id, data = resolve(db, _FIND, prefix, "token")
    db.run(_DELETE, of_id=token_id)
    return _decode(data)
