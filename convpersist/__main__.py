"""The `convpersist` command. Hooks are dispatched before typer, whose import alone would take their whole budget."""

from __future__ import annotations

import gc
import os
import sys


def _restart_in_utf8() -> None:
    """Git, the agents' logs and a teammate's files all name things in UTF-8, whatever this machine's locale is.

    Python fixes the encoding of file names and arguments as it starts, so only a new start can change it.
    """
    if os.name == "posix" and sys.getfilesystemencoding() != "utf-8" and not sys.flags.utf8_mode:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def _command() -> None:
    from convpersist.cli import shortcut, terminal

    terminal.set_encodings()
    arguments = [terminal.as_typed(argument) for argument in sys.argv[1:]]
    try:
        if not shortcut.run(arguments):
            from convpersist.cli import app

            app.run(arguments)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # spares the collection at exit


def main() -> None:
    _restart_in_utf8()
    # We make many small objects and hardly any cycles, and looking for those would be a tenth of a command.
    gc.set_threshold(200_000)
    if sys.argv[1:2] == ["hook"]:
        if sys.argv[2:3] == ["git"]:
            from convpersist.hooks import git

            git.main(sys.argv[3:])
        else:
            from convpersist.hooks import agent

            agent.main(sys.argv[2:])
        os._exit(0)  # a hook lives for milliseconds, and tidying up would add to them
    else:
        _command()


if __name__ == "__main__":
    main()
