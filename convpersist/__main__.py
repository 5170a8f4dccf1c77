"""The `convpersist` command. Hooks are dispatched before typer, whose import alone would take their whole budget."""

from __future__ import annotations

import gc
import os
import sys


def main() -> None:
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
