"""What the store needs of a database, and the tables that it keeps in one.

SQLite and PostgreSQL get the same tables and the same queries. Names are stored as bytes, so that
no encoding or collation affects their order. Each part blocks, and belongs to one thread.
"""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from ...shared.errors import StorageError
from .chain import Segment

FORMAT_VERSION = 3
"""The version of the store's format. A daemon refuses a store with a later one.

Formats 2 and 3 have the same tables. Format 3 may hold things that a daemon of format 2 would
misread, such as constraints, users' memories and sessions. Format 1 has other tables.
"""

# `{number}` is the type of a key that SQLite uses as its row id, and `{keyed}` the option for a
# table that it stores in the order of another key.
LOG_TABLES = """
CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL){keyed};
INSERT INTO counters VALUES ('flushed', 0), ('epoch', 0), ('known_problems', 0);
CREATE TABLE tail (
    position {number} PRIMARY KEY, header_sum BIGINT, runs_sum BIGINT, header {bytes}, runs {bytes}
);
CREATE TABLE segments (
    graph {bytes}, start BIGINT, version BIGINT, previous {bytes}, head {bytes}, time BIGINT,
    size BIGINT, stored BIGINT, body BIGINT, names BIGINT, position BIGINT,
    PRIMARY KEY (graph, version)
){keyed};
CREATE TABLE tips (graph {bytes} PRIMARY KEY, version BIGINT){keyed};
CREATE TABLE marks (key {bytes}, graph {bytes}, value {bytes}, PRIMARY KEY (key, graph)){keyed};
CREATE TABLE state (graph {bytes}, key {bytes}, value {bytes}, PRIMARY KEY (graph, key)){keyed};
CREATE TABLE unfinished_purges (graph {bytes} PRIMARY KEY){keyed};
CREATE TABLE log_keys (id {number} PRIMARY KEY, secret {bytes}, status INTEGER);
CREATE INDEX log_keys_by_status ON log_keys (status, id);
CREATE TABLE log_blobs (id {number} PRIMARY KEY, data {bytes});
"""
SNAPSHOT_TABLES = """
CREATE TABLE snapshots (
    graph {bytes}, part INTEGER, stored BIGINT, body BIGINT, PRIMARY KEY (graph, part)
){keyed};
CREATE TABLE snapshot_keys (id {number} PRIMARY KEY, secret {bytes}, status INTEGER);
CREATE INDEX snapshot_keys_by_status ON snapshot_keys (status, id);
CREATE TABLE snapshot_blobs (id {number} PRIMARY KEY, data {bytes});
"""

KeyValue = tuple[str, str, bytes | None]
"""A graph, a key and its packed value. None removes the key."""


class Sql(Protocol):
    """A connection. A parameter is written `?`."""

    def rows(self, query: str, *parameters: Any) -> list[Any]: ...

    def many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None: ...

    def commit(self, statement: str, *parameters: Any) -> None:
        """Run one statement as a transaction of its own, which is quicker than `transaction`."""

    def transaction(self) -> AbstractContextManager[object]:
        """Run a block as a transaction. Inside another transaction, it is part of that one."""

    def without_zeroing(self) -> AbstractContextManager[object]:
        """Run a block in which deleted rows are not overwritten, because they are unreadable."""

    def give_back_space(self, spare_bytes: int) -> bool:
        """Free some unused space, down to `spare_bytes`. Returns whether there is more to free."""

    def reuse_write_ahead_log(self) -> None:
        """Move the write-ahead log into the database, so that it is reused and does not grow."""

    def shrink_write_ahead_log(self) -> None:
        """Truncate the write-ahead log if a large transaction has made it longer than usual."""

    def drop_old_pages(self) -> bool:
        """Erase old versions of rows, where possible. Returns False if a reader prevents that."""

    def close(self) -> None: ...


class Staged(NamedTuple):
    """A segment whose blobs are stored, but which is not in the `segments` table yet."""

    graph: bytes
    start: int
    version: int
    previous: bytes
    head: bytes
    time: int | None
    size: int
    stored: int
    body: int
    names: int | None


class Rewrite(NamedTuple):
    """Segments that take the place of others, in one step."""

    graph: str
    ranges: list[tuple[int, int]]
    """The segments to remove: those that end after a pair's first version, up to its second."""
    staged: list[Staged]
    is_purge: bool = False


class CommitData(NamedTuple):
    segments: list[Segment]
    metadata: list[KeyValue]
    """The indexed metadata that changed."""
    state: list[KeyValue]
    """The values that were overwritten in place, outside the log."""
    rewrites: Sequence[Rewrite] = ()
    staged_graphs: Sequence[str] = ()
    """The graphs with a large write that was staged earlier. It precedes their `segments`."""


def value(db: Sql, query: str, *parameters: Any) -> Any:
    """Run a query, and return the first column of its first row, or None."""
    return next((row[0] for row in db.rows(query, *parameters)), None)


def counter(db: Sql, name: str) -> int:
    return int(value(db, "SELECT value FROM counters WHERE name = ?", name))


def set_counter(db: Sql, name: str, number: int) -> None:
    db.rows("UPDATE counters SET value = ? WHERE name = ?", number, name)


def check_format(found: int, store: object) -> None:
    """Refuse a store that a later release wrote. `store` names it in the error."""
    if found > FORMAT_VERSION:
        raise StorageError(
            f"{store} has format {found}, and this release reads up to {FORMAT_VERSION}:"
            " upgrade Epigraph"
        )
