"""The interface that the SQLite and PostgreSQL backends give to a running daemon."""

from asyncio import Transport
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from ...shared.errors import StorageError
from ..concurrency.threads import JobThread
from .database import CommitData
from .log import LogWriter
from .reader import LogReader
from .snapshots import Snapshots

Done = Callable[[StorageError | None], None]
"""Called when a commit has ended, with its error if it failed."""


class Commits(Protocol):
    position: int
    """Every commit from now on has a higher one."""

    def commit(self, data: CommitData, done: Done) -> None:
        """`done` gets None once it is durable, or the error that kept all of it from being
        written. If neither is known, the process ends."""


class Database(Protocol):
    """As the daemon that owns it uses it."""

    writer: LogWriter
    reader: LogReader
    snapshots: Snapshots
    snapshot_reader: Snapshots
    committer: Commits
    writing: JobThread
    """The writer's thread, which the committer shares."""

    def metadata_now(self, keys: Sequence[str], graph: str) -> list[Any]: ...

    def guard(self, transport: Transport) -> Transport: ...

    def fault(self) -> StorageError | None:
        """Why no write can succeed, if that shows without one."""

    def reporting(self) -> AbstractContextManager[None]:
        """Turns the driver's errors into `StorageError`."""

    def close(self) -> None: ...
