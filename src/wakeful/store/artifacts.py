"""The content of every version of every artifact."""

from sqlalchemy import insert, select, true

from wakeful.store.connection import Connection, equal
from wakeful.store.schema import artifacts

_c = artifacts.c
_INSERT = insert(artifacts)
_CONTENT = select(_c.content).where(equal(_c.task, _c.name, _c.version))
_AGENTS_LAST = (
    select(_c.version, _c.digest)
    .where(equal(_c.task, _c.name), _c.by_agent == true())
    .order_by(_c.version.desc())
    .limit(1)
)


def add(
    db: Connection, task: str, name: str, version: int, by_agent: bool, digest: str, content: bytes
) -> None:
    key = {"task": task, "name": name, "version": version}
    db.run(_INSERT, **key, by_agent=by_agent, digest=digest, content=content)


def content(db: Connection, task_id: str, name: str, version: int) -> bytes | None:
    row = db.one(_CONTENT, of_task=task_id, of_name=name, of_version=version)
    return row[0] if row else None


def repeated(db: Connection, task_id: str, name: str, digest: str) -> int | None:
    """The agent's last version, if it has this digest."""
    row = db.one(_AGENTS_LAST, of_task=task_id, of_name=name)
    return row[0] if row and row[1] == digest else None
