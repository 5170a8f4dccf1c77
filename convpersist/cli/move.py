"""`import` and `share`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from convpersist.cli import options, output
from convpersist.cli.options import Id, Json
from convpersist.document.text import one_line
from convpersist.store import Store


def import_(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="[PATH]...", help="Files or folders to take.")] = None,
    source: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this program. Repeatable.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Only what was active since 7d, or a date.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report what would happen, and write nothing.")] = False,
    no_embed: options.NoEmbed = False,
    as_json: Json = False,
) -> None:
    """Import this repository's conversations from the agents' logs, or other tools' handoffs. They stay local."""
    store = Store()
    with output.progress("Importing") as progress:
        reports = store.import_(*paths or (), sources=source or (), since=since, dry_run=dry_run, progress=progress)
    rows = [(r.source, r.added, r.updated, r.unchanged, r.empty, len(r.errors)) for r in reports]
    if as_json:
        output.print_json(reports)
    elif rows := [row for row in rows if any(row[1:])]:
        output.table(("Source", "Added", "Updated", "Unchanged", "Empty", "Errors"), rows)
    elif since:
        output.tell(f"No conversation was active since {since}.")
    else:
        output.tell("No agent has a log of this repository. If it has moved, add the old path to project_aliases.")
    output.warn_all([warning for report in reports for warning in report.warnings])
    for error in (errors := [error for report in reports for error in report.errors]):
        output.tell(f"error: {one_line(error)}")
    if dry_run:
        output.tell("This was a dry run: nothing was written.")
    elif not no_embed and any(report.added or report.updated or report.unchanged for report in reports):
        with output.progress("Embedding") as progress:
            if failure := store.index(announce=output.tell, progress=progress).error:
                output.warn(failure)
    raise typer.Exit(1 if errors else 0)


def share(
    id: Id,
    transcript: Annotated[bool, typer.Option("--transcript", help="The whole dialogue too.")] = False,
    as_json: Json = False,
) -> None:
    """Put a local conversation in the shared folder, where it can be committed."""
    shared = Store().share(id, transcript=transcript)
    if as_json:
        output.print_json(shared)
    else:
        output.say("\n".join(path for path in (shared.path, shared.transcript_path) if path))
        output.tell("Read it before you commit it: redaction does not catch everything.")
