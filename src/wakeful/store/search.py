"""The full-text index: which tasks hold which words.

Text is split into words here, so that both databases find the same things. A task's passages
hold each word about once, so a search costs by the number of tasks and not by their length.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, bindparam, delete, func, insert, select, text

from wakeful.store.connection import Connection, equal
from wakeful.store.schema import PASSAGE_VECTOR, passages, tasks
from wakeful.store.tasks import load

# A passage's number is its task's, then this many bits for its place. Place 0 is the title.
_BITS = 24
_WORD_CHARS = 40
_PREFIX_CHARS = 3
"""A shorter term would be the start of too many words, so it must match a whole one."""
_RECALLED_PASSAGES = 500

_ACCENTS = re.compile("[\u0300-\u036f]")
# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
# Indic vowel signs are marks, which `\w` leaves out.
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0dff])+")
_ASCII_WORD = re.compile("[a-z0-9]+")

_c = passages.c
_NUMBER = select(tasks.c.number).where(equal(tasks.c.id))
_BETWEEN = _c.number.between(bindparam("low"), bindparam("high"))
_INSERT = insert(passages)
_DELETE = delete(passages).where(_BETWEEN)
_LAST = select(func.max(_c.number)).where(_BETWEEN)
_WORDS = select(_c.words).where(_BETWEEN)


def words(content: str) -> set[str]:
    """Without case or accents. Scripts that have no spaces give characters and pairs of them."""
    if content.isascii():
        return {word[:_WORD_CHARS] for word in set(_ASCII_WORD.findall(content.lower()))}
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", content).casefold())
    plain = unicodedata.normalize("NFC", plain)
    found = {word[:_WORD_CHARS] for word in _WORD.findall(_UNSPACED_RUN.sub(" ", plain))}
    for run in _UNSPACED_RUN.findall(plain):
        found.update(run, (run[at : at + 2] for at in range(len(run))))
    return found


def known(db: Connection, task_id: str) -> set[str]:
    """Words that need not be added again."""
    title = _title_number(db, task_id)
    rows = db.run(_WORDS, low=title + 1, high=title + _RECALLED_PASSAGES) if title else []
    return {word for row in rows for word in row[0].split(" ")}


def add(db: Connection, task_id: str, new: Iterable[str]) -> None:
    if title := _title_number(db, task_id):
        last = db.run(_LAST, **_span(title))[0][0] or title
        if last < _span(title)["high"]:
            db.run(_INSERT, number=last + 1, words=" ".join(new))


def index_title(db: Connection, task_id: str) -> None:
    """Its present title, in place of any earlier one."""
    if number := _title_number(db, task_id):
        title = load(db, task_id)[0].title
        db.run(_DELETE, low=number, high=number)
        db.run(_INSERT, number=number, words=" ".join(words(f"{task_id} {title}")))


def forget(db: Connection, task_id: str) -> None:
    """Call it while the task's own row is still there."""
    if title := _title_number(db, task_id):
        db.run(_DELETE, **_span(title))


def matching(postgres: bool, count: int) -> ColumnElement[bool]:
    """The task has each of `count` terms, anywhere in its text. `terms` gives the parameters."""
    if postgres:
        each = f"SELECT number >> {_BITS} FROM passages WHERE {PASSAGE_VECTOR} @@ "
        each += "CAST(:term_{} AS tsquery)"
    else:
        each = f"SELECT rowid >> {_BITS} FROM passage_words WHERE passage_words MATCH :term_{{}}"
    found = text(" INTERSECT ".join(each.format(index) for index in range(count)))
    unset = {f"term_{index}": "" for index in range(count)}
    return tasks.c.number.in_(found.bindparams(**unset).columns(tasks.c.number))


def terms(postgres: bool, query: str) -> dict[str, Any]:
    """A word holds no quote or operator, so nothing that a person types is query syntax."""
    whole, prefix = ("'{}'", "'{}':*") if postgres else ('"{}"', '"{}"*')
    return {
        f"term_{index}": (prefix if len(word) >= _PREFIX_CHARS else whole).format(word)
        for index, word in enumerate(words(query))
    }


def _title_number(db: Connection, task_id: str) -> int | None:
    """None if the task has been deleted."""
    row = db.one(_NUMBER, of_id=task_id)
    return row[0] << _BITS if row else None


def _span(title: int) -> dict[str, int]:
    return {"low": title, "high": title + (1 << _BITS) - 1}
