"""One id can have several files. This lists them, and makes one conversation of them."""

from __future__ import annotations

import json
import os
import sqlite3
from enum import IntEnum
from typing import Any, NamedTuple

from convpersist import times
from convpersist.document.file import Document
from convpersist.errors import ConvpersistError
from convpersist.index.database import Damaged, loads
from convpersist.model import Conversation, Kind, Scope, Status, Thread
from convpersist.storage import documents
from convpersist.storage.repository import Repository

# The copies whose text is searched, as keys with their stamps.
SEARCHED = "SELECT key, stamp FROM copies INDEXED BY copies_searched WHERE record IS NOT NULL"


class Place(IntEnum):
    """Where a copy is. The lowest gives the text."""

    SHARED = 0
    LOCAL = 1


class Copy(NamedTuple):
    key: str  # the file's path
    place: Place
    stamp: str
    conversation: Conversation


def place_of(repo: Repository, key: str) -> Place:
    return Place.LOCAL if key.startswith(f"{repo.local}{os.sep}") else Place.SHARED


def document(repo: Repository, key: str) -> Document:
    return documents.read(key)


def shown(key: str, conversation: Conversation) -> str:
    """Where a person finds a copy."""
    return key


def read(repo: Repository, key: str) -> Conversation:
    try:
        conversation = document(repo, key).header()
        if not conversation.created:
            conversation.created = conversation.last_updated = times.from_epoch(os.stat(key).st_mtime)
    except OSError as error:
        if "\ufffd" in key:
            raise ConvpersistError(f"{key} has a name that is not UTF-8, and was not read; rename it") from None
        raise ConvpersistError(f"{key} cannot be read ({error.strerror}); check its permissions") from None
    conversation.path = key
    conversation.scope = Scope.LOCAL if place_of(repo, key) is Place.LOCAL else Scope.SHARED
    return conversation


def of(connection: sqlite3.Connection, id: str) -> list[Copy]:
    """The one that gives the text first: a handoff before its transcript, and anything before an attachment."""

    def rank(copy: Copy) -> tuple[bool, int, bool, str]:
        kind = copy.conversation.kind
        return kind is Kind.ATTACHMENT, copy.place, kind is Kind.TRANSCRIPT, copy.key

    rows = connection.execute("SELECT key, place, stamp, record FROM copies WHERE id = ? AND record IS NOT NULL", (id,))
    return sorted(
        (Copy(key, Place(place), stamp, from_fields(loads(record))) for key, place, stamp, record in rows), key=rank
    )


def reconcile(copies: list[Copy]) -> Conversation:
    """The text of the first copy, with the status that was changed last."""
    ordered = [copy.conversation for copy in copies]
    result = ordered[0]
    latest = max(ordered, key=lambda conversation: conversation.status_changed or "")
    for name in ("status", "status_changed", "picked_up_by", "picked_up_session"):
        setattr(result, name, getattr(latest, name))
    return result


def dumps(conversation: Conversation) -> str:
    return json.dumps({name: getattr(conversation, name) for name in Conversation.__slots__})


def from_fields(fields: dict[str, Any]) -> Conversation:
    try:
        found = Conversation(**fields)
        found.status, found.scope = Status(found.status), Scope(found.scope)
        found.thread, found.kind = Thread(found.thread), Kind(found.kind)
    except (ValueError, TypeError) as error:
        raise Damaged from error
    return found
