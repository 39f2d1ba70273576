"""The agent's own durable record, from which cut-off work is replayed."""

import os
import pickle
import sqlite3
from pathlib import Path
from typing import Any


class Journal:
    """Pickled values by key. A change counts from the next `commit`, which syncs it to disk."""

    def __init__(self, folder: Path | None) -> None:
        if folder:
            _make_durably(folder)
        self._db = sqlite3.connect(folder / "journal.db" if folder else ":memory:")
        # One process owns it, and exclusive locking lets the log work on a network disk too.
        self._db.executescript(
            """
            PRAGMA locking_mode = EXCLUSIVE;
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            PRAGMA fullfsync = ON;
            CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB NOT NULL);
            """
        )

    def get(self, key: str) -> Any:
        row = self._db.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchone()
        return pickle.loads(row[0]) if row else None

    def under(self, prefix: str) -> dict[str, Any]:
        rows = self._db.execute(
            "SELECT key, value FROM entries WHERE key >= ? AND key < ? ORDER BY rowid",
            (prefix, prefix + "\x7f"),
        )
        return {key: pickle.loads(value) for key, value in rows}

    def stage(self, key: str, value: object) -> None:
        try:
            data = pickle.dumps(value)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise TypeError(f"A value that is kept for replay must be picklable: {error}") from None
        self._db.execute("REPLACE INTO entries VALUES (?, ?)", (key, data))

    def put(self, key: str, value: object) -> None:
        self.stage(key, value)
        self.commit()

    def delete(self, key: str) -> None:
        self._db.execute("DELETE FROM entries WHERE key = ?", (key,))

    def clear(self) -> None:
        self._db.execute("DELETE FROM entries")

    def commit(self) -> None:
        self._db.commit()

    def close(self) -> None:
        self._db.close()


def _make_durably(folder: Path) -> None:
    """SQLite syncs the folder that holds its file, but not a new folder's own name."""
    if folder.is_dir():
        return
    _make_durably(folder.parent)
    folder.mkdir(0o700, exist_ok=True)
    parent = os.open(folder.parent, os.O_RDONLY)
    try:
        os.fsync(parent)
    finally:
        os.close(parent)
