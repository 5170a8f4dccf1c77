"""One id can have several files. This lists them, and makes one conversation of them."""

from __future__ import annotations

import json
import os
from enum import IntEnum
from typing import NamedTuple

from convpersist import times
from convpersist.errors import ConvpersistError
from convpersist.index.database import Damaged
from convpersist.model import Conversation, Kind, Scope, Status, Thread
from convpersist.storage import folders
from convpersist.storage.repository import Repository


class Place(IntEnum):
    """Where a copy is. The lowest gives the text."""

    SHARED = 0
    LOCAL = 1


class Copy(NamedTuple):
    key: str  # the file's path
    place: Place
    stamp: str
    conversation: Conversation


def stamps(repo: Repository) -> dict[str, str]:
    """Every copy's key, with a stamp that changes whenever it does."""
    found = {}
    for folder in (repo.shared, repo.local):
        for entry in folders.scan(str(folder)):
            try:
                found[entry.path] = folders.stamp(entry.stat(follow_symlinks=False))
            except FileNotFoundError:
                continue
    return found


def place_of(repo: Repository, key: str) -> Place:
    return Place.LOCAL if key.startswith(os.path.join(repo.local, "")) else Place.SHARED


def read(repo: Repository, key: str) -> Conversation:
    from convpersist.storage import documents

    try:
        conversation = documents.read(key).header()
        if not conversation.created:
            conversation.created = conversation.last_updated = times.from_epoch(os.stat(key).st_mtime)
    except OSError as error:
        raise ConvpersistError(f"{key} cannot be read ({error.strerror}); check its permissions") from None
    conversation.path = key
    conversation.scope = Scope.LOCAL if place_of(repo, key) is Place.LOCAL else Scope.SHARED
    return conversation


def in_order(copies: list[Copy]) -> list[Copy]:
    """The one that gives the text first: a handoff before its transcript, and anything before an attachment."""

    def rank(copy: Copy) -> tuple[bool, int, bool, str]:
        kind = copy.conversation.kind
        return kind is Kind.ATTACHMENT, copy.place, kind is Kind.TRANSCRIPT, copy.key

    return sorted(copies, key=rank)


def reconcile(copies: list[Copy]) -> Conversation:
    """The text of the first copy, with the status that was changed last."""
    ordered = [copy.conversation for copy in in_order(copies)]
    result = ordered[0]
    latest = max(ordered, key=lambda conversation: conversation.status_changed or "")
    for name in ("status", "status_changed", "picked_up_by", "picked_up_session"):
        setattr(result, name, getattr(latest, name))
    return result


def dumps(conversation: Conversation) -> str:
    return json.dumps([getattr(conversation, name) for name in Conversation.__slots__])


def loads(record: str) -> Conversation:
    try:
        found = Conversation(*json.loads(record))
        found.status, found.scope = Status(found.status), Scope(found.scope)
        found.thread, found.kind = Thread(found.thread), Kind(found.kind)
    except (ValueError, TypeError) as error:
        raise Damaged from error
    return found
