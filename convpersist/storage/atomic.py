"""Writes that leave a file as its old or its new self, whenever the process or the machine stops."""

from __future__ import annotations

import contextlib
import os
import stat
import time

StrPath = str | os.PathLike[str]
_PREFIX = ".convpersist-tmp-"
_ORPHAN_SECONDS = 60


def write(path: StrPath, data: bytes, *, private: bool = False, durable: bool = True) -> None:
    """Replace `path`, keeping its permissions. Only what can be rebuilt may skip the fsync with `durable=False`."""
    folder = os.path.dirname(os.path.abspath(path))
    make_folder(folder, private=private)
    temporary = os.path.join(folder, _PREFIX + os.urandom(6).hex())
    try:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        with open(os.open(temporary, flags, 0o600 if private else 0o666), "wb") as file:
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            os.chmod(temporary, stat.S_IMODE(os.stat(path).st_mode))
        os.replace(temporary, path)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError):
            error.filename, error.filename2 = os.fspath(path), None
        raise
    if durable:
        _sync_folder(folder)


def make_folder(folder: StrPath, *, private: bool = False) -> None:
    """Like `os.makedirs`, whose mode would apply to the last folder only."""
    if not os.path.isdir(folder):
        if (parent := os.path.dirname(folder)) and not os.path.lexists(parent):
            make_folder(parent, private=private)
        os.makedirs(folder, 0o700 if private else 0o777, exist_ok=True)


def remove_orphans(folder: StrPath) -> None:
    """Delete the temporary files that killed writers left behind."""
    with contextlib.suppress(OSError):
        for name in os.listdir(folder):
            path = os.path.join(folder, name)
            if name.startswith(_PREFIX) and time.time() - os.lstat(path).st_mtime > _ORPHAN_SECONDS:
                os.unlink(path)


def _sync_folder(folder: str) -> None:
    # Windows and some network file systems cannot sync a folder.
    with contextlib.suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
