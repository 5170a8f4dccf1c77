"""Shared by the readers of programs that store a model response as one record: its text, calls and tokens."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from convpersist import times
from convpersist.agents import jsonl, tools
from convpersist.agents.fields import Row, count, string
from convpersist.agents.ledger import Ledger
from convpersist.agents.reading import Record
from convpersist.model import Message, Usage

_LAST_MILLISECOND = 253_402_300_799_000  # of the year 9999


def call(name: str, arguments: Row, cwd: str | None) -> Message:
    if name in ("bash", "shell", "run_shell_command"):
        return tools.shell(name, arguments.get("command"))
    if name in ("edit", "multiedit", "write", "replace", "write_file", "patch", "apply_patch"):
        patch = string(arguments.get("patchText") or arguments.get("patch") or arguments.get("input"))
        return tools.edit(name, [tools.path_in(arguments), *tools.patched(patch)], cwd)
    if name in ("todowrite", "todo_write", "write_todos"):
        return tools.plan(name, arguments.get("todos"))
    return tools.call(name, arguments)


def counted(ledger: Ledger, record_id: str, messages: list[Message], usage: Usage | None) -> Iterator[Record]:
    """One record's messages, with its tokens on the first."""
    if usage and any(usage):
        yield from ledger.carry(record_id, usage, messages[0]) if messages else ledger.charge(record_id, usage)
    for message in messages:
        ledger.saw(message)
        yield message


def moment(value: object) -> str | None:
    """A time given as text or as milliseconds."""
    if isinstance(value, str):
        return times.parse(value)
    return times.from_epoch(count(value) / 1000) if 0 < count(value) < _LAST_MILLISECOND else None


def entries(folder: Path, problems: list[str]) -> list[Path]:
    """What a folder holds, by name. One that does not exist is empty."""
    try:
        return [folder / name for name in sorted(os.listdir(folder))]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        problems.append(jsonl.unreadable(folder, error))
        return []


def document(path: Path) -> Row:
    """A small JSON file that the conversation can do without."""
    try:
        return jsonl.parse(path.read_bytes()) or {}
    except OSError:
        return {}
