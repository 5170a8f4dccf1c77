"""Importing long logs: time and memory."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import corpus
from benchmarks.harness import CONVPERSIST, Figure, Scratch

_MEGABYTES = 500
_PARSE = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"


def run(folder: Path) -> Iterator[Figure]:
    scratch = Scratch(folder)
    log = corpus.ClaudeLog(scratch.home, scratch.root)
    log.grow(_MEGABYTES)
    parsing, _ = scratch.peak(sys.executable, "-c", _PARSE, str(log.path))
    seconds, memory = scratch.peak(CONVPERSIST, "import", "--no-embed")
    yield Figure(f"Import of a {_MEGABYTES} MB log: peak memory", memory, " MB", at_most=200)
    yield Figure("Its speed", _MEGABYTES / seconds, " MB/s", at_least=round(min(50, _MEGABYTES / parsing / 3)))
    yield Figure("Its time over that of `json.loads` on the same lines", seconds / parsing, "×")
