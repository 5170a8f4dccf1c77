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


def main() -> None:
    _restart_in_utf8()
    if sys.argv[1:2] == ["hook"]:
        # A hook lives for milliseconds. Collecting garbage, and tidying up at exit, would add a tenth to that.
        gc.set_threshold(200_000)
        if sys.argv[2:3] == ["git"]:
            from convpersist.hooks import git

            git.main(sys.argv[3:])
        else:
            from convpersist.hooks import agent

            agent.main(sys.argv[2:])
        os._exit(0)
    else:
        from convpersist.cli import app

        app.main()


if __name__ == "__main__":
    main()
