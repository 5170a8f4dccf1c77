"""One package per agent program, each with the same three modules.

`log` finds and reads its conversations (`reading.Reader`), `hooks` understands its hook calls (`calls.Hooks`), and
`wiring` says what `init` installs. They are imported one by one, because a hook has no time for the rest.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from convpersist.agents.calls import Hooks
    from convpersist.agents.needs import Wiring
    from convpersist.agents.reading import Reader

PROGRAMS = ("claude", "codex")


def reader(program: str) -> Reader:
    return cast("Reader", importlib.import_module(f"{__name__}.{program}.log"))


def hooks(program: str) -> Hooks:
    return cast("Hooks", importlib.import_module(f"{__name__}.{program}.hooks"))


def wiring(program: str) -> Wiring:
    return cast("Wiring", importlib.import_module(f"{__name__}.{program}.wiring").WIRING)
