"""The agent hooks, as ratios to a bare `python -c pass`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from benchmarks import corpus
from benchmarks.harness import BARE, CONVPERSIST, Case, Figure, Scratch, medians

_WAKE_TARGETS = {1000: 6, 10_000: 12}


def run(folder: Path, size: int) -> Iterator[Figure]:
    scratch, hook = Scratch(folder), (CONVPERSIST, "hook")
    corpus.handoffs(scratch.shared, size)
    (scratch.root / ".convpersist.toml").write_text("stale_after_days = 30\n", encoding="utf-8")
    scratch.run("git", "add", ".")
    scratch.run("git", "commit", "--quiet", "--message", "Add handoffs")
    fresh, short, long = (corpus.ClaudeLog(scratch.home, scratch.root, seed) for seed in range(3))
    short.grow()
    long.grow(50)
    scratch.run(CONVPERSIST, "import", "--no-embed")
    wake = Case(scratch, hook, fresh.payload("SessionStart", source="startup"), expect="convpersist resume")
    cases = {
        "bare": Case(scratch, BARE),
        "Wake-up after a capture": wake,
        "Wake-up": wake,
        "Mid-turn, nothing to say": Case(scratch, hook, long.payload("PostToolUse", tool_name="Bash")),
        "Turn end": Case(scratch, hook, short.payload("Stop"), before=short.grow),
        "Turn end, 50 MB log": Case(scratch, hook, long.payload("Stop"), before=long.grow),
    }
    seconds = medians(cases)
    scratch.require_no_hook_error()
    targets = (None, _WAKE_TARGETS.get(size), 3, 8, 10)
    yield Figure("Bare Python", (bare := seconds.pop("bare")) * 1000, " ms")
    for (name, value), target in zip(seconds.items(), targets, strict=True):
        yield Figure(f"{name}, {size:,} conversations", value / bare, "×", at_most=target)
