"""Imports agents' logs into the local store."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from convpersist import agents
from convpersist.agents.reading import Log
from convpersist.errors import ConvpersistError, describe
from convpersist.flows.capture import Capturer, Occasion, Result
from convpersist.storage import documents
from convpersist.storage.repository import Repository

OnProgress = Callable[[int, int], None]


@dataclass
class SourceReport:
    source: str
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    empty: int = 0
    unknown_records: int = 0
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def import_logs(
    repo: Repository, paths: Sequence[Path] = (), sources: Sequence[str] = (), progress: OnProgress | None = None
) -> list[SourceReport]:
    """One failing conversation or source does not stop the rest."""
    if unknown := [source for source in sources if source not in agents.PROGRAMS]:
        raise ConvpersistError(f"{unknown[0]!r} is not a source; use one of {', '.join(agents.PROGRAMS)}")
    capturer = Capturer(repo)
    reports = {program: SourceReport(program) for program in sources or agents.PROGRAMS}
    if paths:
        logs = [log for path in paths for log in _at(path, list(reports))]
    else:
        logs = [log for report in reports.values() for log in _found(capturer, report)]
    logs = list({(log.program, log.session_id): log for log in logs}.values())
    named = {Path(os.path.abspath(path)) for path in paths}
    with documents.writing(repo, repo.local):
        pass  # a store that cannot be written is one failure, not one for each conversation
    written = []
    for done, log in enumerate(logs):
        if progress:
            progress(done, len(logs))
        occasion = Occasion(any_length=not named.isdisjoint(log.paths))
        if path := _import(capturer, log, occasion, reports[log.program]):
            written.append(path)
    for path in written:
        _link_parent(capturer, path)
    return list(reports.values())


def _found(capturer: Capturer, report: SourceReport) -> list[Log]:
    try:
        return list(agents.reader(report.source).find(capturer.project, report.errors))
    except OSError as error:
        report.errors.append(describe(error))
        return []


def _at(path: Path, programs: list[str]) -> list[Log]:
    if not path.exists():
        raise ConvpersistError(f"{path} does not exist; give an agent's log, or a folder of them")
    logs = [log for file in _files(path) for log in _recognised(file, programs)]
    if not logs:
        raise ConvpersistError(f"{path} holds no conversation of {', '.join(programs)}; check the path")
    return logs


def _files(path: Path) -> Iterator[Path]:
    path = Path(os.path.abspath(path))
    if not path.is_dir():
        yield path
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(set(folders) - {".git", "node_modules"})
        yield from (file for name in sorted(names) if (file := Path(folder, name)).is_file())


def _recognised(file: Path, programs: list[str]) -> list[Log]:
    return next((logs for program in programs if (logs := agents.reader(program).at(file))), [])


def _import(capturer: Capturer, log: Log, occasion: Occasion, report: SourceReport) -> Path | None:
    try:
        captured = capturer.capture(log, occasion)
    except Exception as error:  # whatever one log holds, the others are still rescued
        cause = describe(error) if isinstance(error, OSError) else str(error) or type(error).__name__
        report.errors.append(f"{log.paths[-1]}: {cause}")
        return None
    setattr(report, captured.result, getattr(report, captured.result) + 1)
    report.unknown_records += captured.unknown
    report.warnings += captured.problems
    return captured.path if captured.result in (Result.ADDED, Result.UPDATED) else None


def _link_parent(capturer: Capturer, path: Path) -> None:
    """A child that was read before its parent names the parent's session, and can now name its id."""
    session = documents.read(path).fields.get("parent", "")
    if ":" in session and (parent := capturer.transcripts.find(session)):
        documents.edit(capturer.repo, path, lambda document: document.with_fields({"parent": parent.stem}))
