"""`Store`, the Python API. Each method mirrors a command, and loads its flow only when it is called."""

from __future__ import annotations

import builtins
import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from convpersist.errors import ConvpersistError, describe
from convpersist.index import lookup
from convpersist.index.catalog import Catalog
from convpersist.index.filters import Filters, condition
from convpersist.model import Conversation, Kind, Status
from convpersist.storage.repository import Repository

if TYPE_CHECKING:
    from convpersist.config import Peer
    from convpersist.document.checks import Finding
    from convpersist.flows.checkpoint import Checkpoint
    from convpersist.flows.context import Context
    from convpersist.flows.forget import Forgetting
    from convpersist.flows.importing import OnProgress, SourceReport
    from convpersist.flows.indexing import Indexed
    from convpersist.flows.repair import Repair
    from convpersist.flows.resume import Resumed
    from convpersist.flows.review import Review
    from convpersist.flows.save import Saved
    from convpersist.flows.search import Hit
    from convpersist.flows.share import Shared
    from convpersist.flows.show import Detail
    from convpersist.flows.sync.exchange import Synced
    from convpersist.flows.why import Reason

Texts = str | Sequence[str]


class Store:
    """The conversations of the repository around `path`.

    It holds nothing open, sees what other processes write, and may be shared between threads. An expected failure
    raises `ConvpersistError`. An `id` is an id, any unique part of one, a path, or an agent's session id.
    """

    def __init__(self, path: str | os.PathLike[str] = ".", *, session: str | None = None) -> None:
        """`session` (`<program>:<id>`) names the agent session that is at work; by default the environment does."""
        self._start, self._given_session = os.path.abspath(path), session
        #: What the latest call has to say besides its result, such as files that it could not read.
        self.warnings: builtins.list[str] = []
        with self._open() as repo:
            #: The top of the working tree.
            self.root: Path = repo.root

    @contextlib.contextmanager
    def _open(self) -> Iterator[Repository]:
        self.warnings = []
        try:
            yield Repository(self._start)
        except OSError as error:
            raise ConvpersistError(describe(error)) from error

    @contextlib.contextmanager
    def _catalog(self) -> Iterator[Catalog]:
        with self._open() as repo, Catalog(repo) as catalog:
            yield catalog

    @property
    def _session(self) -> str | None:
        from convpersist.flows import session

        return self._given_session or session.current()

    def save(
        self,
        topic: str = "",
        *,
        agent: str | None = None,
        summary: str | None = None,
        decisions: Texts = (),
        rejected: Texts = (),
        left_off: str | None = None,
        next_steps: Texts = (),
        questions: Texts = (),
        files: Texts = (),
        parent: str | None = None,
        thread: str | None = None,
        local: bool = False,
        text: str | None = None,
    ) -> Saved:
        """Write a handoff. `text` gives its sections as Markdown or JSON, and the other arguments add to them."""
        from convpersist.document import draft
        from convpersist.document.sections import Title
        from convpersist.flows import save

        lists = {
            Title.DECISIONS: decisions,
            Title.REJECTED: rejected,
            Title.NEXT: next_steps,
            Title.QUESTIONS: questions,
            Title.FILES: files,
        }
        with self._open() as repo:
            wanted = draft.parse(text, repo.redactor()) if text is not None else draft.Draft()
            wanted.topic, wanted.agent = topic or wanted.topic, agent or wanted.agent
            wanted.parent, wanted.thread = parent or wanted.parent, thread or wanted.thread
            wanted.add(Title.SUMMARY, summary)
            wanted.add(Title.LEFT_OFF, left_off)
            for title, items in lists.items():
                wanted.add(title, [items] if isinstance(items, str) else builtins.list(items))
            return save.save(repo, wanted, self._session, local=local)

    def checkpoint(self) -> Checkpoint:
        """Capture what is new in the current agent session's log."""
        from convpersist.flows import checkpoint

        with self._open() as repo:
            return checkpoint.checkpoint(repo, self._session)

    def check(
        self, topic: str | None = None, *, limit: int | None = 10, **filters: Unpack[Filters]
    ) -> builtins.list[Conversation]:
        """What is waiting to be picked up, best first."""
        from convpersist.flows import check, listing

        with self._catalog() as catalog:
            self.warnings = [*catalog.problems(), *filter(None, [check.fetch_note(catalog.repo)])]
            return listing.waiting(catalog, topic, filters, limit=limit, session=self._session)

    def resume(self, id: str | None = None, *, budget: int = 3000, force: bool = False, fork: bool = False) -> Resumed:
        """Claim a conversation (without `id`, the only one waiting), and get a brief of at most `budget` tokens."""
        from convpersist.flows import resume

        with self._open() as repo:
            return resume.resume(repo, id, self._session, budget=budget, force=force, fork=fork)

    def archive(self, *ids: str, stale: bool = False) -> builtins.list[Conversation]:
        """Archive these and, with `stale`, all that are older than `stale_after_days`."""
        from convpersist.flows import status

        with self._open() as repo:
            return status.set_status(repo, ids, Status.ARCHIVED) + (status.archive_stale(repo) if stale else [])

    def reopen(self, id: str) -> Conversation:
        """Make a conversation active again, and let go of any claim on it."""
        from convpersist.flows import status

        with self._open() as repo:
            return status.set_status(repo, [id], Status.ACTIVE)[0]

    def list(
        self, *, all: bool = False, limit: int | None = None, **filters: Unpack[Filters]
    ) -> builtins.list[Conversation]:
        """Newest first. `all` lifts the default limit, and adds subagents and captures that have a handoff."""
        from convpersist.flows import listing

        with self._catalog() as catalog:
            self.warnings = catalog.problems()
            return listing.listing(catalog, filters, everything=all, limit=limit)

    def get(self, id: str) -> Detail:
        """One conversation, with its sections, files, usage and messages."""
        from convpersist.flows import show

        with self._catalog() as catalog:
            return show.detail(catalog, lookup.resolve(catalog, id, prefer=Kind.TRANSCRIPT))

    def search(
        self, query: str, limit: int = 10, mode: str = "hybrid", **filters: Unpack[Filters]
    ) -> builtins.list[Hit]:
        """The conversations that match, best first, each with its best passage. `mode` is also keyword or semantic."""
        from convpersist.flows import search

        with self._catalog() as catalog:
            return search.search(catalog, query, mode, condition(filters), limit, self.warnings)

    def context(self, query: str, budget: int = 2000, mode: str = "hybrid", **filters: Unpack[Filters]) -> Context:
        """The best passages for a query, or of the conversation with that id, in at most `budget` tokens."""
        from convpersist.flows import context

        with self._catalog() as catalog:
            return context.context(catalog, query, mode, condition(filters), budget, self.warnings)

    def index(
        self,
        *,
        rebuild: bool = False,
        embed: bool = True,
        announce: Callable[[str], None] | None = None,
        progress: OnProgress | None = None,
    ) -> Indexed:
        """Bring the cache up to date. The first time, this downloads the embedding model, and tells `announce`."""
        from convpersist.flows import indexing

        with self._catalog() as catalog:
            return indexing.index(catalog, rebuild=rebuild, embed=embed, announce=announce, progress=progress)

    def why(self, target: str | os.PathLike[str], *, limit: int | None = 10) -> builtins.list[Reason]:
        """The conversations behind `PATH` or `PATH:LINE`, best first. A path is relative to the store's own."""
        from convpersist.flows import why

        with self._catalog() as catalog:
            return why.why(catalog, self._start, os.fspath(target), self.warnings)[:limit]

    def lint(self, *paths: str | os.PathLike[str], staged: bool = False) -> builtins.list[Finding]:
        """What must not be shared, in the shared folder or in `paths`. `staged` reads the index instead."""
        from convpersist.flows import lint

        with self._open() as repo:
            return lint.lint(repo, [os.path.join(self._start, path) for path in paths], staged)

    def review(self, range: str | None = None) -> Review:
        """The handoffs that `BASE..HEAD` adds or changes, with lint findings. By default, since the default branch."""
        from convpersist.flows import review

        with self._open() as repo:
            return review.review(repo, range)

    def repair(self, *, apply: bool = False) -> Repair:
        """Check the files, and compare them with the agents' logs. With `apply`, mend all that it can, or nothing."""
        from convpersist.flows import repair

        with self._open() as repo:
            return repair.repair(repo, apply=apply)

    def forget(self, id: str, *, yes: bool = False) -> Forgetting:
        """Remove a conversation, its transcript and its subagents for good. Without `yes`, only say what would go."""
        from convpersist.flows import forget

        with self._open() as repo:
            return forget.forget(repo, id, confirmed=yes)

    def share(self, id: str, *, transcript: bool = False) -> Shared:
        """Put a local conversation's handoff, and on request its transcript, in the shared folder."""
        from convpersist.flows import share

        with self._open() as repo:
            return share.share(repo, id, transcript=transcript)

    def sync(self, *peers: str) -> Synced:
        """Push to these peers (by default all), then pull from them. One that fails has an `error` in the result."""
        from convpersist.flows.sync import exchange

        with self._open() as repo:
            return exchange.sync(repo, peers)

    def peers(self, *names: str) -> builtins.list[Peer]:
        """The peers that the user's config names for this project."""
        from convpersist.flows.sync import exchange

        with self._open() as repo:
            return exchange.listed(repo, names)

    def import_(
        self,
        *paths: str | os.PathLike[str],
        sources: Texts = (),
        since: str | None = None,
        dry_run: bool = False,
        progress: OnProgress | None = None,
    ) -> builtins.list[SourceReport]:
        """Import this repository's conversations from the agents' logs, or whatever `paths` hold."""
        from convpersist.flows import importing

        with self._open() as repo:
            names = [sources] if isinstance(sources, str) else sources
            return importing.import_logs(repo, [*map(Path, paths)], names, progress, since=since, dry_run=dry_run)
