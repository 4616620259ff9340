"""The embedded store's SQLite file: its tables, its locks and its faults."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from market_graph.errors import NoStoreError, StoreError
from market_graph.store.batch import FORMAT, check_format

_APPLICATION = int.from_bytes(b"MktG")
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE head (
    epoch INTEGER NOT NULL,  -- changes at a reset
    batches INTEGER NOT NULL, events INTEGER NOT NULL, rejects INTEGER NOT NULL,
    degree INTEGER, tracked INTEGER, unjudged INTEGER NOT NULL);
INSERT INTO head VALUES (0, 0, 0, 0, NULL, NULL, FALSE);
CREATE TABLE batches (
    number INTEGER PRIMARY KEY, first INTEGER NOT NULL,
    earliest INTEGER NOT NULL, latest INTEGER NOT NULL, log INTEGER, rejects INTEGER NOT NULL,
    details TEXT NOT NULL, events BLOB NOT NULL);
CREATE INDEX batches_by_event ON batches (first);
CREATE INDEX batches_by_log ON batches (log) WHERE log IS NOT NULL;
CREATE TABLE flags (
    purchase INTEGER PRIMARY KEY, user TEXT NOT NULL, micros INTEGER NOT NULL,
    units INTEGER NOT NULL, mean INTEGER NOT NULL, sd INTEGER NOT NULL, line TEXT NOT NULL);
CREATE TABLE marks (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID
"""
_NOT_OURS = "is not a market-graph store"


class Database:
    def __init__(self, path: str | os.PathLike[str], create: bool) -> None:
        self.name = os.fspath(path)
        file = Path(os.path.realpath(path))
        if file.is_dir():
            raise StoreError(f"{path}: is a folder; a store is a file or a Neo4j URI")
        if not file.exists():
            if not create:
                raise self._missing()
            if not os.access(file.parent, os.W_OK):
                raise StoreError(f"{path}: cannot be created: its folder is missing or read-only")
        # SQLite shares a database by way of files beside it. If someone who may only read made
        # them, the owner could no longer write, so such a reader takes an idle file as it stands.
        read_only = file.exists() and not all(os.access(p, os.W_OK) for p in (file, file.parent))
        frozen = read_only and not Path(f"{file}-wal").exists()
        self._file, self._frozen_at = file, file.stat().st_mtime_ns if frozen else None
        with self._faults():
            self._db = sqlite3.connect(
                f"{file.as_uri()}?immutable={int(frozen)}",
                uri=True,
                timeout=0.1,
                isolation_level=None,
                check_same_thread=False,
            )
        try:
            self._prepare(create)
        except BaseException:
            self._db.close()
            raise

    def close(self) -> None:
        self._db.close()

    def run(self, sql: str, *values: object) -> list[Any]:
        """Run a statement and return its rows, waiting for as long as another writer takes."""
        with self._faults():
            while True:  # here and not in SQLite, which would not hear Ctrl-C
                try:
                    return self._db.execute(sql, values).fetchall()
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                        raise

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._faults():
            self._db.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold the file's one write lock, and commit at the end. Inner calls join the outer."""
        if self._db.in_transaction:
            yield
            return
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        finally:
            self._db.rollback()

    def _prepare(self, create: bool) -> None:
        if self._is_blank():
            if not create:
                raise self._missing()
            self.run("PRAGMA page_size = 16384")
            self.run("PRAGMA journal_mode = WAL")  # readers never wait for a writer
            with self.transaction():
                for statement in _SCHEMA.split(";") if self._is_blank() else []:
                    self.run(statement)
        if self._pragma("application_id") != _APPLICATION:
            raise StoreError(f"{self.name}: {_NOT_OURS}")
        check_format(self.name, self._pragma("user_version"))
        self.run("PRAGMA synchronous = FULL")
        self.run("PRAGMA journal_size_limit = 16777216")

    def _is_blank(self) -> bool:
        return not self._pragma("application_id") and not self.run("SELECT 1 FROM sqlite_master")

    def _pragma(self, name: str) -> int:
        return int(self.run(f"PRAGMA {name}")[0][0])

    def _missing(self) -> NoStoreError:
        return NoStoreError(
            f"{self.name}: no such store; check the folder and --store, or ingest history first"
        )

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
            if self._frozen_at and self._frozen_at != self._file.stat().st_mtime_ns:
                raise StoreError(f"{self.name}: was written while being read; run this again")
        except sqlite3.DatabaseError as error:
            foreign = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_NOTADB
            raise StoreError(f"{self.name}: {_NOT_OURS if foreign else error}") from error
