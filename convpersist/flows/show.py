"""One conversation, whole."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field

from convpersist.document import files
from convpersist.document.file import Document
from convpersist.flows.results import extend
from convpersist.index import copies, lookup
from convpersist.index.catalog import Catalog
from convpersist.model import Conversation, Message, Usage


@dataclass(slots=True)
class Detail(Conversation):
    sections: dict[str, str] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    messages: list[Message] = field(default_factory=list)
    transcript: str | None = None  # the id of the capture from which a handoff's messages come


def document_of(catalog: Catalog, conversation: Conversation) -> Document:
    return copies.document(catalog.repo, catalog.copies(conversation.id)[0].key)


def own_messages(catalog: Catalog, conversation: Conversation) -> Iterator[Message]:
    """From all of its copies, each message once."""
    seen: set[tuple[str, str]] = set()
    for copy in catalog.copies(conversation.id):
        found = list(copies.messages(catalog.repo, copy)) if copy.counts else []
        yield from (message for message in found if (message.id, message.text) not in seen)
        seen.update((message.id, message.text) for message in found)


def detail(catalog: Catalog, conversation: Conversation) -> Detail:
    document = document_of(catalog, conversation)
    transcript = lookup.transcript_of(catalog, conversation)
    messages = [message for found in (transcript, conversation) if found for message in own_messages(catalog, found)]
    return extend(
        Detail,
        conversation,
        sections={title or "Notes": files.without_hashes(text) for title, text in document.prose().items()},
        files=[file.path for file in document.files],
        usage=functools.reduce(Usage.plus, (message.usage for message in messages if message.usage), Usage()),
        messages=messages,
        transcript=transcript and transcript.id,
    )
