"""Three LangGraph checkpointers. Each answers a put only after an fsync."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from epigraph.apps.langgraph import EpigraphSaver
from tests.support.postgresql import Server, find_programs

from ..daemons import EpigraphDaemon
from ..rows import EPIGRAPH, POSTGRES_SAVER, SQLITE_STORE
from ..solo import as_agent
from . import SaverSide


class Ours(SaverSide):
    packages: ClassVar = ["epigraph", "langgraph", "langgraph-checkpoint"]
    daemon: EpigraphDaemon

    def __init__(self, folder: Path) -> None:
        self.daemon = EpigraphDaemon(folder)
        self._folder = folder

    @cached_property
    def _agent(self) -> dict[str, Any]:
        return as_agent(self.daemon)

    @asynccontextmanager
    async def open(self, tasks: int) -> AsyncIterator[list[Any]]:
        async with EpigraphSaver(**self._agent) as saver:
            yield [saver] * tasks

    def open_blocking(self) -> EpigraphSaver:
        return EpigraphSaver(**self._agent)

    def disk_bytes(self) -> int:
        return _size(self._folder, "journal.db")


class Sqlite(SaverSide):
    """It sets WAL mode itself, and leaves SQLite's default of a sync at each commit."""

    packages: ClassVar = ["langgraph", "langgraph-checkpoint-sqlite"]

    def __init__(self, folder: Path) -> None:
        self._path = folder / "threads.db"

    @asynccontextmanager
    async def open(self, tasks: int) -> AsyncIterator[list[Any]]:
        async with AsyncSqliteSaver.from_conn_string(str(self._path)) as saver:
            yield [saver] * tasks

    def open_blocking(self) -> Any:
        return SqliteSaver.from_conn_string(str(self._path))

    def disk_bytes(self) -> int:
        return _size(self._path.parent, self._path.name)


class Postgres(SaverSide):
    """A local server with its default settings, on a Unix socket."""

    packages: ClassVar = ["langgraph", "langgraph-checkpoint-postgres", "psycopg"]

    def __init__(self, folder: Path) -> None:
        self._server = Server(find_programs())
        self.daemon = self._running()

    @contextmanager
    def _running(self) -> Iterator[None]:
        with self._server:
            self._server.create().start()
            self._address = f"host={self._server.folder} user=epigraph dbname=postgres"
            with self.open_blocking() as saver:
                saver.setup()
            yield

    @asynccontextmanager
    async def open(self, tasks: int) -> AsyncIterator[list[Any]]:
        """A saver for each task, since one takes its calls in turn even over a pool."""
        async with AsyncExitStack() as stack:
            savers = (AsyncPostgresSaver.from_conn_string(self._address) for _ in range(tasks))
            yield [await stack.enter_async_context(saver) for saver in savers]

    def open_blocking(self) -> Any:
        return PostgresSaver.from_conn_string(self._address)

    def disk_bytes(self) -> int:
        return int(self._server.sql("SELECT pg_database_size('postgres')")[0][0])


def _size(folder: Path, name: str) -> int:
    """Of a SQLite database with its write-ahead log."""
    return sum(file.stat().st_size for file in folder.rglob(f"{name}*"))


DRIVERS = {EPIGRAPH: Ours, SQLITE_STORE: Sqlite, POSTGRES_SAVER: Postgres}
