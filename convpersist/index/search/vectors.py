"""Vectors, keyed by model and passage content, so that no text is embedded twice.

They are common to all worktrees. For scanning, each unit also has its own packed into one matrix.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple, Self

from convpersist.index.database import Damaged, Database, transaction
from convpersist.index.search import embedder, table
from convpersist.index.search.embedder import Model
from convpersist.index.search.table import Table

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_SCHEMA = "CREATE TABLE vectors (model TEXT, key BLOB, vector BLOB, PRIMARY KEY (model, key)) WITHOUT ROWID"
_BATCH = 64  # passages between two commits: what an interruption can cost
_GROUP = 512
_SCAN_ROWS = 8192


class Coverage(NamedTuple):
    passages: int
    embedded: int

    @property
    def share(self) -> float:
        return self.embedded / self.passages if self.passages else 1.0


class _Pending(NamedTuple):
    unit: int
    stamp: str
    keys: list[bytes]
    texts: list[str]


def coverage(passages: Table, model: Model | None) -> Coverage:
    sql = (
        """SELECT total(embedded), total(embedded * (unit IN (SELECT unit FROM matrices WHERE model = ?))) FROM units"""
    )
    return passages.database.run(lambda c: Coverage(*map(int, c.execute(sql, (model and model.key,)).fetchone())))


class Vectors:
    def __init__(self, passages: Table, model: Model) -> None:
        self._passages, self._model = passages, model
        self._database = Database(passages.catalog.repo.cache / "vectors.db", _SCHEMA, lambda _: None, patience=30)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def _pending(self) -> Iterator[list[_Pending]]:
        """The units without a matrix, latest first, a group at a time."""
        sql = """SELECT unit, stamp, embedded FROM units
            WHERE embedded AND unit NOT IN (SELECT unit FROM matrices WHERE model = ?) ORDER BY unit DESC"""
        group: list[_Pending] = []
        for unit, stamp, count in self._passages.database.run(lambda c: c.execute(sql, (self._model.key,)).fetchall()):
            texts = self._texts(unit, count)
            group.append(_Pending(unit, stamp, list(map(table.content_key, texts)), texts))
            if sum(len(pending.keys) for pending in group) >= _GROUP:
                yield group
                group = []
        yield group

    def _texts(self, unit: int, count: int) -> list[str]:
        return self._passages.database.run(lambda c: [passage.text for passage in table.read(c, unit, 0, count - 1)])

    def _known(self, group: list[_Pending]) -> dict[bytes, bytes]:
        sql = "SELECT key, vector FROM vectors WHERE model = ? AND key = ?"
        keys = [key for pending in group for key in pending.keys]

        def read(connection: sqlite3.Connection) -> dict[bytes, bytes]:
            known = dict(row for key in keys for row in connection.execute(sql, (self._model.key, key)))
            if not all(isinstance(v, bytes) for v in known.values()) or len(set(map(len, known.values()))) > 1:
                raise Damaged
            return known

        return self._database.run(read)

    def fill(self, most: int | None = None, progress: Callable[[int, int], None] | None = None) -> int:
        """Embed what is missing, and say how many passages that was. A backlog of more than `most` is left."""
        start = coverage(self._passages, self._model)
        done, embedded = start.embedded, 0
        for group in self._pending():
            known = self._known(group)
            missing = list(
                {
                    key: text for p in group for key, text in zip(p.keys, p.texts, strict=True) if key not in known
                }.items()
            )
            if most is not None and embedded + len(missing) > most:
                self._pack(group, known)
                break
            for at in range(0, len(missing), _BATCH):
                if progress:
                    progress(done + at, start.passages)
                known |= self._embed(missing[at : at + _BATCH])
            self._pack(group, known)
            done, embedded = done + sum(len(pending.keys) for pending in group), embedded + len(missing)
        return embedded

    def _embed(self, batch: list[tuple[bytes, str]]) -> dict[bytes, bytes]:
        vectors = embedder.load(self._model).passages([text for _, text in batch])
        rows = [(self._model.key, key, vector) for (key, _), vector in zip(batch, vectors, strict=True)]

        def store(connection: sqlite3.Connection) -> None:
            with transaction(connection):
                connection.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", rows)

        self._database.run(store)
        return {key: vector for _, key, vector in rows}

    def _pack(self, group: list[_Pending], known: dict[bytes, bytes]) -> None:
        whole = [pending for pending in group if all(key in known for key in pending.keys)]
        rows = [(self._model.key, b"".join(known[key] for key in p.keys), p.unit, p.stamp) for p in whole]

        def store(connection: sqlite3.Connection) -> None:
            # The stamp shows whether another process has indexed the file anew while we were embedding.
            sql = "REPLACE INTO matrices SELECT unit, ?, ? FROM units WHERE unit = ? AND stamp = ?"
            with transaction(connection):
                connection.executemany(sql, rows)

        if rows:
            self._passages.database.run(store)

    def prune(self) -> None:
        """Forget the vectors of text that is gone."""
        sql = "SELECT text FROM passages"
        wanted = self._passages.database.run(lambda c: {table.content_key(text) for (text,) in c.execute(sql)})

        def delete(connection: sqlite3.Connection) -> None:
            connection.execute("PRAGMA secure_delete = ON")
            connection.create_function("wanted", 1, wanted.__contains__)
            connection.execute("DELETE FROM vectors WHERE NOT wanted(key)")

        self._database.run(delete)
        self._database.vacuum()


def similarities(
    connection: sqlite3.Connection, model: Model, query: NDArray[np.float32]
) -> dict[int, NDArray[np.float32]]:
    """The cosine between the query and each passage, by unit. The matrices are never all in memory."""
    import numpy as np

    found: dict[int, NDArray[np.float32]] = {}
    batch: list[tuple[int, bytes]] = []

    def score() -> None:
        if any(not isinstance(blob, bytes) or len(blob) % len(query) for _, blob in batch):
            raise Damaged
        matrix = np.frombuffer(b"".join(blob for _, blob in batch), np.int8).reshape(-1, len(query))
        cosines, start = np.einsum("ij,j->i", matrix.astype(np.float32), query / embedder.SCALE), 0
        for unit, blob in batch:
            found[unit] = cosines[start : (start := start + len(blob) // len(query))]
        batch.clear()

    size = 0
    for row in connection.execute("SELECT unit, vectors FROM matrices WHERE model = ?", (model.key,)):
        batch.append(row)
        if (size := size + len(row[1])) > _SCAN_ROWS * len(query):
            score()
            size = 0
    score()
    return found
