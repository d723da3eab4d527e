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
    """The number of the latest commit. Every later commit has a higher one."""

    def commit(self, data: CommitData, done: Done) -> None:
        """Start a commit, and call `done` when it has ended.

        `done` gets None once the commit is durable, or an error if none of it was written. If the
        outcome is unknown, the process exits.
        """


class Database(Protocol):
    """A database, opened by the daemon that owns it."""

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
        """Return the reason why no write can succeed, if one is known without trying a write."""

    def reporting(self) -> AbstractContextManager[None]:
        """Turns the driver's errors into `StorageError`."""

    def close(self) -> None: ...
