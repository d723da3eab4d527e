"""What the store needs of a database. Each part blocks, and belongs to one thread."""

from abc import ABC, abstractmethod
from asyncio import Transport
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from ...shared.contracts.events import Mark
from ...shared.errors import StorageError
from ..concurrency.threads import JobThread
from .chain import Row, Segment

FORMAT_VERSION = 1

Done = Callable[[StorageError | None], None]
PlacedRow = tuple[int, str, int, bytes, bytes]
"""A `Row`, after its position."""


class Delivery(NamedTuple):
    """What one commit writes."""

    rows: list[Row]
    marks: list[tuple[str, Mark]]
    """The indexed marks that those rows set, each with its graph."""
    redacted: dict[str, list[Row]]
    """For each graph that is purged, the rows that take the place of its old ones."""


class Commits(Protocol):
    position: int
    """Every row that is committed from now on has a higher one."""

    def commit(self, delivery: Delivery, done: Done) -> None:
        """`done` gets None once it is durable, or the error that kept all of it from being
        written. If neither is known, the process ends."""


class Writer(Protocol):
    def trim(self, graph: str, version: int) -> None: ...

    def forget(self, graph: str, mark_keys: Sequence[str]) -> None: ...

    def unfinished_purges(self) -> list[str]: ...

    def finish_purge(self, graph: str) -> None: ...


class Reader(ABC):
    """Sees only what is committed."""

    @abstractmethod
    def segments(self, graph: str, after: int, max_bytes: int) -> list[Segment]:
        """Segments that end past a version, as far as the one that passes `max_bytes`."""

    @abstractmethod
    def last_segment(self, graph: str) -> Segment | None: ...

    def segments_at(self, graph: str, versions: Sequence[int], max_bytes: int) -> list[Segment]:
        """The segments that hold ascending versions, as far as the one that passes `max_bytes`."""
        found: list[Segment] = []
        for version in versions:
            if max_bytes > 0 and not (found and version <= found[-1].version):
                found += self.segments(graph, version - 1, 0)
                max_bytes -= len(found[-1].body) if found else max_bytes
        return found

    @abstractmethod
    def segments_holding(
        self, needle: bytes, graphs: Sequence[str], position: int
    ) -> list[Segment]: ...

    @abstractmethod
    def logged(self, after: str, limit: int) -> list[str]:
        """The graphs that have a log, deleted ones too, in order of name."""

    @abstractmethod
    def marked(self, key: str, prefix: str, after: str, limit: int) -> dict[str, Any]:
        """The graphs that carry a mark, in order of name, with its value. -1 is no limit."""

    @abstractmethod
    def carrying(self, key: str, graphs: Sequence[str]) -> list[str]:
        """Those of `graphs` that carry a mark."""

    @abstractmethod
    def marks_of(self, graph: str, keys: Sequence[str]) -> dict[str, Any]: ...


class Checkpoints(Protocol):
    def read(self, graph: str) -> list[bytes]:
        """A graph's parts, or none. Raises ValueError if they are damaged."""

    def write(self, snapshots: Mapping[str, Sequence[bytes]]) -> None: ...

    def erase(self, names: Sequence[str]) -> None: ...


class Database(Protocol):
    """As the daemon that owns it uses it."""

    writer: Writer
    reader: Reader
    snapshots: Checkpoints
    snapshot_reader: Checkpoints
    committer: Commits
    writing: JobThread
    """The writer's thread, which the committer shares."""

    def marks_now(self, keys: Sequence[str], graph: str) -> list[Any]: ...

    def guard(self, transport: Transport) -> Transport: ...

    def reporting(self) -> AbstractContextManager[None]:
        """Turns the driver's errors into `StorageError`."""

    def close(self) -> None: ...


class Source(Protocol):
    """As `verify` and `backup` read it, while a daemon may be writing."""

    reader: Reader
    checkpoint_remedy: str

    def still(self) -> AbstractContextManager[object]:
        """All that is read inside is of one moment."""

    def graphs(self) -> list[str]: ...

    def rows(self) -> Iterable[PlacedRow]: ...

    def marks(self) -> Iterable[tuple[str, Mark]]: ...

    def checkpoint(self, graph: str) -> list[bytes]: ...

    def unfinished_purges(self) -> list[str]: ...

    def problems(self) -> Iterable[str]:
        """Damage that belongs to no graph's chain."""


def check_format(found: int, place: object) -> None:
    if found > FORMAT_VERSION:
        raise StorageError(
            f"{place} has format {found}, and this release reads up to {FORMAT_VERSION}:"
            " upgrade Epigraph"
        )


def latest_marks(marks: Iterable[tuple[str, Mark]]) -> dict[tuple[str, str], Any]:
    """By key and graph. None removes one."""
    return {(mark.key, graph): mark.value for graph, mark in marks}
