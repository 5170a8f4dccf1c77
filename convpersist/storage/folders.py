"""Which files of a folder are conversations, and what new ones are called."""

from __future__ import annotations

import os
import time
import zlib
from collections.abc import Container, Iterator
from pathlib import Path

PARTS = ".parts"
ATTACHMENTS = "attachments"
_ENDINGS = (".md", ".markdown")
_NOT_CONVERSATIONS = {"readme", "index", "template", "conversation-template", "agents", "claude"}
_MAX_DEPTH = 8


def id_of(path: str | os.PathLike[str]) -> str:
    return os.path.basename(path).rpartition(".")[0]


def is_conversation(name: str) -> bool:
    lower = name.lower()
    return lower.endswith(_ENDINGS) and name[0] not in "._" and lower.rpartition(".")[0] not in _NOT_CONVERSATIONS


def scan(folder: str, depth: int = 0) -> Iterator[os.DirEntry[str]]:
    """The conversation files in and below a folder. Links are not followed."""
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        name = entry.name
        if not entry.is_dir(follow_symlinks=False):
            # Nearly every name starts with its year, and that is the quickest test.
            if (name[0] == "2" and name[-3:] == ".md") or is_conversation(name):
                yield entry
        elif not name.endswith(PARTS) and name[0] != "." and depth < _MAX_DEPTH:
            yield from scan(entry.path, depth + 1)


def stamp(status: os.stat_result) -> str:
    """Changes whenever the file does."""
    changed = status.st_ctime_ns
    # A second edit within one tick of the file system's clock would leave the same times, so a file that young is
    # not trusted yet. Whole seconds betray a coarse clock.
    tick = 20_000_000 if changed % 1_000_000_000 else 2_000_000_000
    young = f":{time.time_ns()}" if 0 <= time.time_ns() - changed < tick else ""
    return f"{status.st_mtime_ns}:{changed}:{status.st_size}{young}"


def parts_folder(path: Path) -> Path:
    return path.with_name(id_of(path) + PARTS)


def part_path(path: Path, number: int) -> Path:
    """Part 1 is the conversation's own file."""
    return path if number == 1 else parts_folder(path) / f"{number:04}.md"


def part_numbers(path: Path) -> list[int]:
    folder = parts_folder(path)
    names = os.listdir(folder) if os.path.isdir(folder) and not os.path.islink(folder) else []
    return [1, *sorted(int(name[:-3]) for name in names if name.endswith(".md") and name[:-3].isdecimal())]


def session_mark(session: str) -> str:
    """Ends a transcript's id, so that it is found without the cache and named alike on every machine."""
    return f"{zlib.crc32(session.encode('utf-8', 'replace')):08x}"


def new_id(created: str, agent: str | None, topic: str, taken: Container[str], mark: str = "") -> str:
    """`<UTC time>-<agent>-<topic>`, numbered if that is taken. `taken` is asked about ids in lower case."""
    from convpersist.document.text import slug

    words = (created[:10], created[11:13] + created[14:16], slug(agent or "", 24), slug(topic, 40) or "conversation")
    stem, ending = "-".join(word for word in words if word), f"-{mark}" if mark else ""
    id, number = stem + ending, 1
    while id in taken:
        number += 1
        id = f"{stem}-{number}{ending}"
    return id
