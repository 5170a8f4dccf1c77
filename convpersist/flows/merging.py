"""Git's merge driver for conversation files."""

from __future__ import annotations

from pathlib import Path

from convpersist.document import merge
from convpersist.document.text import one_line
from convpersist.errors import ConvpersistError
from convpersist.storage import atomic, documents, folders


def merge_files(base: Path, ours: Path, theirs: Path, name: str) -> list[str] | None:
    """Put the result in `ours`, and give the reports. None, with nothing written, leaves the merge to git."""
    if not folders.is_conversation(Path(name).name):
        return None
    try:
        sides = [documents.parse(name, documents.read_bytes(path)) for path in (ours, theirs)]
        # Git gives an empty base for a file that both sides added, as they have after a squash.
        common = documents.parse(name, data) if (data := documents.read_bytes(base)).strip() else None
        if any(side.block is None or side.conflict_line for side in sides):
            return None
        merged, reports = merge.merge(None if common and common.conflict_line else common, *sides)
    except ConvpersistError:
        return None
    atomic.write(ours, merged.to_bytes(), durable=False)
    return [one_line(f"convpersist: {name}: {report}") for report in reports]
