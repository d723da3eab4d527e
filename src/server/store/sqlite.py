"""How the store's SQLite files are opened and used."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ...shared.errors import StorageError
from ...shared.limits import MIB
from .database import FORMAT_VERSION, Sql, check_format, value

WAL_BYTES = 4 * MIB
"""The size to which the write-ahead log is truncated. An fsync is slower in a file that grows, so
the log is reused from its start well before it reaches this.
"""

_OLDEST = (3, 35)
_PAGE_BYTES = 4096
_CACHE_KIB = 512  # of each connection; most pages are blobs, and the kernel caches those too
_VACUUM_PAGES = 128
_BUSY_MS = 5000


class SqliteFile(Sql):
    def __init__(self, uri: str) -> None:
        if sqlite3.sqlite_version_info < _OLDEST:
            raise StorageError(
                f"this Python has SQLite {sqlite3.sqlite_version}, and Epigraph needs"
                f" {'.'.join(map(str, _OLDEST))} or later: use a newer build of Python"
            )
        self.connection = sqlite3.connect(
            uri, timeout=_BUSY_MS / 1000, isolation_level=None, check_same_thread=False, uri=True
        )

    @classmethod
    def serving(cls, file: Path, tables: str, pragmas: str = "") -> "SqliteFile":
        """Open a file in WAL mode for a daemon, and create the tables if it is new."""
        db = cls(file.absolute().as_uri())
        try:
            if not db.format(file):
                db.create(tables)
            db.connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                "PRAGMA fullfsync = ON;"  # macOS flushes the drive's cache only when asked
                f"PRAGMA cache_size = -{_CACHE_KIB};"
                f"PRAGMA secure_delete = ON; PRAGMA journal_size_limit = {WAL_BYTES}; {pragmas}"
            )
        except BaseException:
            db.close()
            raise
        return db

    def format(self, file: Path) -> int:
        """The file's format version, or 0 if it is new."""
        found: int = value(self, "PRAGMA user_version")
        check_format(found, file)
        return found

    def create(self, tables: str) -> None:
        tables = tables.format(number="INTEGER", bytes="BLOB", keyed=" WITHOUT ROWID")
        self.connection.executescript(
            f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL;"
            "PRAGMA secure_delete = ON;"  # rows move when a table outgrows its first page
            f"BEGIN; {tables} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
        )

    def rows(self, query: str, *parameters: Any) -> list[Any]:
        return self.connection.execute(query, parameters).fetchall()

    def many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        self.connection.executemany(statement, rows)

    def commit(self, statement: str, *parameters: Any) -> None:
        self.connection.execute(statement, parameters)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self.connection.in_transaction:
            yield
            return
        self.connection.execute("BEGIN")
        changes = self.connection.total_changes
        with self.connection:
            yield
            if changes == self.connection.total_changes:
                self.connection.rollback()  # a commit fails once any read has met a broken page

    @contextmanager
    def without_zeroing(self) -> Iterator[None]:
        with self._pragma("secure_delete", "FAST", "ON"):
            yield

    def give_back_space(self, spare_bytes: int) -> bool:
        excess = value(self, "PRAGMA freelist_count") - spare_bytes // _PAGE_BYTES
        if excess > 0:
            # `execute` would free one page, as it takes only the statement's first step.
            pages = min(excess, _VACUUM_PAGES)
            self.connection.executescript(f"PRAGMA incremental_vacuum({pages})")
            self.reuse_write_ahead_log()
        return bool(excess > _VACUUM_PAGES)

    def reuse_write_ahead_log(self) -> None:
        self.rows("PRAGMA wal_checkpoint(PASSIVE)")

    def shrink_write_ahead_log(self) -> None:
        (_, _, file), *_ = self.rows("PRAGMA database_list")
        with suppress(FileNotFoundError):
            if Path(f"{file}-wal").stat().st_size > WAL_BYTES:
                self.drop_old_pages()

    def drop_old_pages(self) -> bool:
        with self._pragma("busy_timeout", 0, _BUSY_MS):  # commits would wait as long as this does
            return not value(self, "PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.connection.close()

    @contextmanager
    def _pragma(self, name: str, inside: object, outside: object) -> Iterator[None]:
        self.rows(f"PRAGMA {name} = {inside}")
        try:
            yield
        finally:
            self.rows(f"PRAGMA {name} = {outside}")
