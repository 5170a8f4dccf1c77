"""The `convpersist` command. Hooks are dispatched before typer, whose import alone would take their whole budget."""

from __future__ import annotations

import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"]:
        from convpersist.hooks import agent

        agent.main(sys.argv[2:])
    else:
        from convpersist.cli import app

        app.main()


if __name__ == "__main__":
    main()
