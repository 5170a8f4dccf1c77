"""Registers the commands, and turns errors into one line and an exit status."""

from __future__ import annotations

import functools
import gc
import os
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from convpersist import __version__
from convpersist.cli import (
    doctor,
    find,
    handoff,
    move,
    notes,
    output,
    review,
    safety,
    search,
    setup,
    sync,
    terminal,
    threads,
)
from convpersist.document.text import one_line
from convpersist.errors import ConvpersistError, describe

Command = Callable[..., None]
_HELP = ["--help", "-h"]


def hook() -> None:
    """Take an agent program's hook call on stdin. It always exits 0."""
    # `__main__` dispatches a real call before typer is imported, so this mostly serves the help page.
    from convpersist.hooks import agent

    agent.main([])


def mcp() -> None:
    """Serve the conversations to an MCP client, on stdin and stdout."""
    from convpersist.mcp import server

    server.serve()


GROUPS: dict[str, list[Any]] = {
    "Set up": [setup.init, setup.uninstall, doctor.doctor, search.index],
    "Hand off": [handoff.save, handoff.checkpoint, handoff.check, handoff.resume, handoff.archive, handoff.reopen],
    "Find": [find.list_, find.show, search.search, search.context, review.why],
    "Threads": [threads.append, threads.edit, threads.tree, threads.log, threads.stats],
    "Move": [move.import_, move.export, move.share, sync.sync],
    "Keep safe": [review.lint, review.review, safety.repair, safety.forget],
    "For programs": [hook, mcp],
}


def _reporting(command: Command) -> Command:
    @functools.wraps(command)
    def run(**arguments: object) -> None:
        try:
            command(**arguments)
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader, such as `head`, has had enough. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (ConvpersistError, OSError) as error:
            output.tell(f"convpersist: {one_line(describe(error) if isinstance(error, OSError) else str(error))}")
            raise typer.Exit(1) from None

    return run


def _print_version(wanted: bool) -> None:
    if wanted:
        output.say(f"convpersist {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Keeps coding agents' conversations as Markdown in the repository, so that the next one can carry on."""


def _settings(command: Command) -> dict[str, object]:
    # In a query, -word excludes. A message may be a "- list item", and a value -5. None of them is an option.
    takes_dashes = command in (search.search, search.context, threads.append, notes.set_)
    return {"ignore_unknown_options": takes_dashes, "help_option_names": ["--help"] if takes_dashes else _HELP}


def build(only: str | None = None) -> typer.Typer:
    """With `only`, just that command if there is one: typer spends milliseconds on each that it is given."""
    app = typer.Typer(name="convpersist", add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(context_settings={"help_option_names": _HELP})(_options)
    commands = {command.__name__.rstrip("_"): (group, command) for group in GROUPS for command in GROUPS[group]}
    for name in [only] if only in commands else commands:
        group, command = commands[name]
        app.command(name, rich_help_panel=group, context_settings=_settings(command))(_reporting(command))
    if only not in commands:
        note = typer.Typer(help=notes.HELP, no_args_is_help=True)
        for command in notes.COMMANDS:
            note.command(command.__name__.rstrip("_"), context_settings=_settings(command))(_reporting(command))
        app.add_typer(note, name="note", rich_help_panel="Threads")
    return app


def main() -> None:
    # A command makes many small objects and hardly any cycles, and looking for those is a tenth of a search.
    gc.set_threshold(200_000)
    terminal.set_encodings()
    arguments = [terminal.as_typed(argument) for argument in sys.argv[1:]]
    try:
        # On Windows the parser would expand `*`, `~` and `%NAME%` in a query or a summary.
        build(next(iter(arguments), None))(arguments, prog_name="convpersist", windows_expand_args=False)
    finally:
        gc.freeze()  # spares the collection at exit
