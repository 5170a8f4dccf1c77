"""The calls of our extension for pi."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from convpersist.agents import plugin_style
from convpersist.agents.calls import Answer, Call, Fill

SESSION_VARIABLE: str | None = "PI_SESSION_ID"  # recent versions set it, and in older ones the extension does


def recognise(payload: Mapping[str, Any], env: Mapping[str, str]) -> Call | None:
    return plugin_style.call("pi", payload)


def fill(call: Call) -> Fill | None:
    """The log does not give the size of the window, so only `Call.share` can tell."""
    return None


def respond(call: Call, answer: Answer) -> str:
    return plugin_style.respond(answer)
