"""Enters changed files in the catalog."""

from __future__ import annotations

import sqlite3
from typing import Any

from convpersist.document.text import fold
from convpersist.errors import ConvpersistError
from convpersist.index import copies
from convpersist.index.database import storable
from convpersist.storage import folders
from convpersist.storage.repository import Repository


def enter(repo: Repository, connection: sqlite3.Connection, stamps: dict[str, str | None]) -> None:
    for key, stamp in stamps.items():
        if stamp is None:
            connection.execute("DELETE FROM copies WHERE key = ?", (key,))
        else:
            connection.execute("REPLACE INTO copies VALUES (?, ?, ?, ?, ?, ?)", _row(repo, key, stamp))
    for id in {folders.id_of(key) for key in stamps}:
        _reconcile(connection, id)


def _row(repo: Repository, key: str, stamp: str) -> list[Any]:
    record = problem = None
    try:
        conversation = copies.read(repo, key)
        record = copies.dumps(conversation)
        if conversation.warnings:
            problem = f"{repo.display(key)}: {conversation.warnings[0]}"
    except ConvpersistError as error:
        problem = str(error).replace(key, repo.display(key))
    return storable([key, stamp, folders.id_of(key), copies.place_of(repo, key), record, problem])


def _reconcile(connection: sqlite3.Connection, id: str) -> None:
    if not (found := copies.of(connection, id)):
        connection.execute("DELETE FROM conversations WHERE id = ?", (id,))
        return
    c = copies.reconcile(found)
    source = c.source or (c.session or "").partition(":")[0]
    touched = max(c.last_updated or "", c.status_changed or "")
    row = [id, fold(id), c.status, c.kind, c.scope, c.thread, c.automatic, fold(c.agent or ""), fold(c.author or "")]
    row += [c.branch, fold(source), c.session, c.parent, c.picked_up_session, c.last_updated, touched, copies.dumps(c)]
    connection.execute(f"REPLACE INTO conversations VALUES ({', '.join('?' * len(row))})", storable(row))
