"""Enters changed files in the catalog."""

from __future__ import annotations

import sqlite3

from convpersist.document.text import fold
from convpersist.errors import ConvpersistError
from convpersist.index import copies
from convpersist.index.database import storable
from convpersist.model import Conversation
from convpersist.storage import folders
from convpersist.storage.repository import Repository


def enter(repo: Repository, connection: sqlite3.Connection, stamps: dict[str, str | None]) -> None:
    for key, stamp in stamps.items():
        id = folders.id_of(key)
        if stamp is None:
            connection.execute("DELETE FROM copies WHERE key = ?", (key,))
            _reconcile(connection, id)
            continue
        conversation, problem = _read(repo, key)
        record = copies.dumps(conversation) if conversation else None
        row = storable([key, stamp, id, copies.place_of(repo, key), record, problem])
        connection.execute("REPLACE INTO copies VALUES (?, ?, ?, ?, ?, ?)", row)
        others = connection.execute("SELECT 1 FROM copies WHERE id = ? AND key != ?", (id, key)).fetchone()
        if conversation and record and not others:
            _store(connection, id, conversation, record)
        else:
            _reconcile(connection, id)


def _read(repo: Repository, key: str) -> tuple[Conversation | None, str | None]:
    """What could be read, and what is wrong with the file."""
    try:
        conversation = copies.read(repo, key)
    except ConvpersistError as error:
        return None, str(error).replace(key, repo.display(key))
    return conversation, f"{repo.display(key)}: {conversation.warnings[0]}" if conversation.warnings else None


def _reconcile(connection: sqlite3.Connection, id: str) -> None:
    if found := copies.of(connection, id):
        conversation = copies.reconcile(found)
        _store(connection, id, conversation, copies.dumps(conversation))
    else:
        connection.execute("DELETE FROM conversations WHERE id = ?", (id,))


def _store(connection: sqlite3.Connection, id: str, c: Conversation, record: str) -> None:
    source = c.source or (c.session or "").partition(":")[0]
    touched = max(c.last_updated or "", c.status_changed or "")
    row = [id, fold(id), c.status, c.kind, c.scope, c.thread, c.automatic, fold(c.agent or ""), fold(c.author or "")]
    row += [c.branch, fold(source), c.session, c.parent, c.picked_up_session, c.last_updated, touched, record]
    connection.execute(f"REPLACE INTO conversations VALUES ({', '.join('?' * len(row))})", storable(row))
