"""Text that a command reads from a file or from stdin."""

from __future__ import annotations

import sys

from convpersist.encoding import decode
from convpersist.errors import ConvpersistError

MAX_BYTES = 16 * 2**20


def read(name: str) -> str:
    """`-` is stdin."""
    if name == "-":
        data = sys.stdin.buffer.read(MAX_BYTES + 1)
    else:
        with open(name, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    label = "stdin" if name == "-" else name
    if len(data) > MAX_BYTES:
        raise ConvpersistError(f"{label} is over {MAX_BYTES >> 20} MB; shorten it")
    text = decode(data).text
    if not text.strip() or "\0" in text[:1000]:
        raise ConvpersistError(f"{label} is empty or not text; check what was given")
    return text
