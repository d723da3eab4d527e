"""The two LangGraph stores. Each answers a put only after an fsync."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from langgraph.store.sqlite import AsyncSqliteStore, SqliteStore

from epigraph.apps.langgraph import EpigraphStore

from ..daemons import EpigraphDaemon
from ..rows import EPIGRAPH, SQLITE_STORE
from ..solo import as_agent
from . import StoreSide

# The store leaves SQLite's defaults, a rollback journal at FULL. WAL is as durable, and faster.
_PRAGMAS = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"


class Ours(StoreSide):
    packages: ClassVar = ["epigraph", "langgraph-checkpoint"]
    daemon: EpigraphDaemon

    def __init__(self, folder: Path) -> None:
        self.daemon = EpigraphDaemon(folder)

    @cached_property
    def _agent(self) -> dict[str, Any]:
        return as_agent(self.daemon)

    def open(self) -> EpigraphStore:
        return EpigraphStore(**self._agent)

    open_blocking = open_untuned = open


class Sqlite(StoreSide):
    packages: ClassVar = ["langgraph-checkpoint", "langgraph-checkpoint-sqlite"]

    def __init__(self, folder: Path) -> None:
        self._path = str(folder / "store.db")

    @asynccontextmanager
    async def open(self) -> AsyncIterator[AsyncSqliteStore]:
        async with AsyncSqliteStore.from_conn_string(self._path) as store:
            await store.conn.executescript(_PRAGMAS)
            await store.setup()
            yield store

    @contextmanager
    def open_blocking(self) -> Iterator[SqliteStore]:
        with SqliteStore.from_conn_string(self._path) as store:
            store.conn.executescript(_PRAGMAS)
            store.setup()
            yield store

    def open_untuned(self) -> AbstractAsyncContextManager[AsyncSqliteStore]:
        return AsyncSqliteStore.from_conn_string(f"{self._path}.untuned")  # WAL stays with a file


DRIVERS = {EPIGRAPH: Ours, SQLITE_STORE: Sqlite}
