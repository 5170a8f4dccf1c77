"""The metadata of every conversation, brought up to date with the files before the first query."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from typing import Any, Self

from convpersist.errors import ConvpersistError
from convpersist.index import copies
from convpersist.index.copies import Copy, Place
from convpersist.index.database import Database, transaction
from convpersist.model import Conversation
from convpersist.storage import folders
from convpersist.storage.repository import Repository

_SCHEMA = """
CREATE TABLE copies (key TEXT PRIMARY KEY, stamp TEXT, id TEXT, place INTEGER, record TEXT, problem TEXT);
CREATE INDEX copies_stamps ON copies (key, stamp);
CREATE INDEX copies_by_id ON copies (id);
CREATE INDEX copies_with_problems ON copies (problem) WHERE problem IS NOT NULL;
CREATE TABLE conversations (
    id TEXT PRIMARY KEY, folded_id TEXT, status TEXT, kind TEXT, scope TEXT, thread TEXT, automatic INTEGER,
    agent TEXT, author TEXT, branch TEXT, source TEXT, session TEXT, parent TEXT, picked_up_session TEXT,
    updated TEXT, touched TEXT, record TEXT
);
CREATE INDEX by_session ON conversations (session, kind);
CREATE INDEX by_parent ON conversations (parent, thread);
CREATE INDEX by_status ON conversations (status, touched);
CREATE INDEX by_branch ON conversations (branch, status, touched);
CREATE INDEX by_update ON conversations (updated)
"""

# Conditions on `conversations AS c`, for the flows to combine.
COVERED = """(c.kind = 'transcript' AND EXISTS (
    SELECT 1 FROM conversations h WHERE h.session = c.session AND h.kind = 'handoff'))"""
CONTINUED = """EXISTS (
    SELECT 1 FROM conversations n WHERE n.parent = c.id AND n.thread = 'continuation' AND n.id != c.id)"""
NEWEST = "c.updated DESC, c.id DESC"


class Catalog:
    """Open one per operation, in a `with`."""

    def __init__(self, repo: Repository, patience: float = 5.0) -> None:
        self.repo = repo
        self._database = Database(repo.own_cache / "catalog.db", _SCHEMA, self._refresh, patience)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def refresh(self) -> None:
        """See what was written since the first query."""
        self._database.run(self._refresh)

    def rows(self, sql: str, *values: object) -> list[Any]:
        return self._database.run(lambda connection: connection.execute(sql, _storable(values)).fetchall())

    def select(self, where: str, *values: object, order: str = NEWEST, limit: int | None = None) -> list[Conversation]:
        """`where` and `order` are our own SQL. Anything that a user wrote goes in `values`."""
        sql = f"SELECT record FROM conversations c WHERE {where} ORDER BY {order} LIMIT ?"
        arguments = _storable([*values, -1 if limit is None else min(limit, 2**62)])
        return self._database.run(
            lambda connection: [copies.loads(row[0]) for row in connection.execute(sql, arguments)]
        )

    def get(self, id: str) -> Conversation | None:
        return next(iter(self.select("c.id = ?", id)), None)

    def copies(self, id: str) -> list[Copy]:
        return copies.in_order(self._database.run(lambda connection: _copies(connection, id)))

    def __contains__(self, id: object) -> bool:
        """Whether the id is taken, on a file system that ignores case too."""
        return bool(self.rows("SELECT 1 FROM copies WHERE id = ? COLLATE NOCASE LIMIT 1", id))

    def problems(self) -> list[str]:
        """One line for each file that could not be read, or not fully."""
        return sorted(row[0] for row in self.rows("SELECT problem FROM copies WHERE problem IS NOT NULL"))

    def _refresh(self, connection: sqlite3.Connection) -> None:
        if self._differences(connection) is None:
            return
        with transaction(connection):
            # Another process may have done the work while we waited, and from files newer than those we saw.
            dirty: set[str] = set()
            for key, stamp in (self._differences(connection) or {}).items():
                dirty.add(folders.id_of(key))
                if stamp is None:
                    connection.execute("DELETE FROM copies WHERE key = ?", (key,))
                else:
                    connection.execute("REPLACE INTO copies VALUES (?, ?, ?, ?, ?, ?)", self._row(key, stamp))
            for id in dirty:
                _reconcile(connection, id)

    def _differences(self, connection: sqlite3.Connection) -> dict[str, str | None] | None:
        """The new stamp of each copy that changed, with None for one that is gone."""
        known = dict(connection.execute("SELECT key, stamp FROM copies INDEXED BY copies_stamps"))
        current = copies.stamps(self.repo)
        if known == current:
            return None
        changed = {_storable([key])[0]: stamp for key, stamp in current.items() if known.get(key) != stamp}
        return {**dict.fromkeys(known.keys() - current.keys()), **changed}

    def _row(self, key: str, stamp: str) -> list[Any]:
        record = problem = None
        try:
            conversation = copies.read(self.repo, key)
            record = copies.dumps(conversation)
            if conversation.warnings:
                problem = f"{self.repo.display(key)}: {conversation.warnings[0]}"
        except ConvpersistError as error:
            problem = str(error).replace(key, self.repo.display(key))
        return _storable([key, stamp, folders.id_of(key), copies.place_of(self.repo, key), record, problem])


def fold(text: str) -> str:
    """For comparing names. macOS spells accents in file names as two characters."""
    if text.isascii():
        return text.lower()
    import unicodedata

    return unicodedata.normalize("NFC", text).casefold()


def _storable(values: Sequence[object]) -> list[Any]:
    """SQLite refuses the lone surrogates that stand for undecodable bytes."""
    return [
        value.encode("utf-8", "replace").decode() if isinstance(value, str) and not value.isascii() else value
        for value in values
    ]


def _copies(connection: sqlite3.Connection, id: str) -> list[Copy]:
    sql = "SELECT key, place, stamp, record FROM copies WHERE id = ? AND record IS NOT NULL"
    return [
        Copy(key, Place(place), stamp, copies.loads(record))
        for key, place, stamp, record in connection.execute(sql, (id,))
    ]


def _reconcile(connection: sqlite3.Connection, id: str) -> None:
    if not (found := _copies(connection, id)):
        connection.execute("DELETE FROM conversations WHERE id = ?", (id,))
        return
    c = copies.reconcile(found)
    source = c.source or (c.session or "").partition(":")[0]
    touched = max(c.last_updated or "", c.status_changed or "")
    row = [id, fold(id), c.status, c.kind, c.scope, c.thread, c.automatic, fold(c.agent or ""), fold(c.author or "")]
    row += [c.branch, fold(source), c.session, c.parent, c.picked_up_session, c.last_updated, touched, copies.dumps(c)]
    connection.execute(f"REPLACE INTO conversations VALUES ({', '.join('?' * len(row))})", _storable(row))
