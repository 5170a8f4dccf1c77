"""Erases from the local store, its backups and the cache whatever the tombstones name."""

from __future__ import annotations

import contextlib
import shutil
from pathlib import Path

from convpersist.errors import ConvpersistError
from convpersist.flows import indexing
from convpersist.index.catalog import Catalog
from convpersist.model import Kind
from convpersist.storage import batch, cursors, documents, folders, sessions, threads
from convpersist.storage.repository import Repository
from convpersist.storage.tombstones import Forgotten


def sync_repository(repo: Repository) -> Path:
    return repo.private / "sync.git"


def erase(repo: Repository) -> list[str]:
    """The ids that it removed. The caller holds the local store's lock."""
    forgotten, removed = Forgotten(repo), []
    for path in map(Path, folders.scan(str(repo.local))):
        with contextlib.suppress(ConvpersistError):
            if _erased(repo, forgotten, path):
                removed.append(folders.id_of(path))
    for path in list(batch.backups(repo).rglob("*.md")):
        if _is_named(forgotten, path):
            path.unlink()
    for state in sessions.recent(repo.location):
        if forgotten.conversation(session=state.session):
            sessions.save(repo.location, state._replace(notice=""))
    # It holds only snapshots, which the next sync makes again.
    shutil.rmtree(sync_repository(repo), ignore_errors=True)
    with Catalog(repo) as catalog:
        indexing.purge(catalog)
    return sorted(set(removed))


def _erased(repo: Repository, forgotten: Forgotten, path: Path) -> bool:
    if forgotten.conversation(folders.id_of(path)) and not path.stat().st_size:
        documents.remove(path)
        return True
    found = documents.read(path).header()
    if forgotten.conversation(found.id, found.session if found.kind is Kind.TRANSCRIPT else None):
        documents.remove(path)
        cursors.remove(repo, found.session or "")
        return True
    if found.parent:
        _take_out_copies(repo, forgotten, path, found.session)
    return False


def _take_out_copies(repo: Repository, forgotten: Forgotten, path: Path, session: str | None) -> None:
    """A fork keeps its own turns. Its summary and topic were made of the others too, and are made again."""
    from convpersist.flows.digest import Digest, topic

    messages = list(threads.read_all(path))
    kept = [message for message in messages if not forgotten.message(message)]
    if len(kept) < len(messages):
        document, digest = documents.read(path), Digest()
        for message in kept:
            digest.add(message)
        if document.header().automatic:
            name = topic(digest.goal) or "conversation"
            document = document.with_sections(digest.sections()).with_title(name)
            document = document.with_fields({"topic": name, "context_summary": digest.summary() or None})
        threads.rewrite(repo, path, kept, document)
        cursors.remove(repo, session or "")


def _is_named(forgotten: Forgotten, backup: Path) -> bool:
    owner = backup.parent if backup.parent.name.endswith(folders.PARTS) else backup
    try:
        return forgotten.conversation(folders.id_of(owner)) or any(
            map(forgotten.message, documents.read(backup).messages)
        )
    except ConvpersistError:
        return False
