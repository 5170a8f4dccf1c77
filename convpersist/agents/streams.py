"""A log's bytes as UTF-8, whether the file is plain, compressed, or was saved again as UTF-16."""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

BLOCK = 1024 * 1024
MOST_UNPACKED = 4 * 1024**3
_ZSTD = b"\x28\xb5\x2f\xfd"


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """Only a plain file can seek. Every failure, in opening or in reading, is an OSError."""
    if path.exists() and not path.is_file():  # opening a pipe would wait for ever
        raise OSError("not a regular file")
    with open(path, "rb", buffering=64 * 1024) as file:
        start = file.read(4)
        file.seek(0)
        if start == _ZSTD:
            yield io.BufferedReader(_Blocks(_decompressed(file)))
        elif start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            decoded = codecs.iterdecode(iter(lambda: file.read(64 * 1024), b""), "utf-16", "replace")
            yield io.BufferedReader(_Blocks(text.encode() for text in decoded))
        else:
            yield file


def advance(stream: BinaryIO, distance: int) -> None:
    if stream.seekable():
        stream.seek(distance, io.SEEK_CUR)
        return
    while distance > 0 and (block := stream.read(min(distance, BLOCK))):
        distance -= len(block)


def _decompressed(file: BinaryIO) -> Iterator[bytes]:
    try:
        import zstandard
    except ImportError:
        raise OSError("it is compressed, and the zstandard package is not installed") from None
    try:
        reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True, closefd=False)
        while block := reader.read(64 * 1024):
            if reader.tell() > MOST_UNPACKED:
                raise OSError(f"it unpacks to more than {MOST_UNPACKED // 1024**3} GB")
            yield block
    except zstandard.ZstdError as error:
        raise OSError(str(error)) from None


class _Blocks(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
