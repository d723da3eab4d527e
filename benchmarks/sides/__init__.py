"""What the workloads need of each side.

A side's module imports its client, so it loads only in that side's environment. Where a client has
the very call that a workload times, the driver hands over the bound method and adds no frame.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection
from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from ..daemons import Daemon
from ..inputs import Edge, Node, Properties

Call = Callable[[], Awaitable[Any]]
BlockingRead = Callable[[str], Properties | None]
Tools = Callable[..., Awaitable[Any]]  # takes a tool's name and arguments, and gives its result


@dataclass(frozen=True)
class Graph:
    """One graph, over one connection."""

    get_node: Callable[[str], Awaitable[Properties | None]]
    add_node: Callable[[str, Properties], Awaitable[object]]
    # These two put the data in the client's shape, untimed, and return the call that sends it.
    node_batch: Callable[[list[Node]], Call]
    edge_batch: Callable[[list[Edge]], Call]
    node_count: Callable[[], Awaitable[int]]
    edge_count: Callable[[], Awaitable[int]]
    neighbourhood: Callable[[str, int], Awaitable[Collection[str]]]
    shortest_path: Callable[[str, str], Awaitable[list[str] | None]]
    # These two give anything that `dict` turns into scores by id.
    pagerank: Call
    pagerank_top: Callable[[int], Awaitable[Any]] | None

    async def add(self, nodes: list[Node], edges: list[Edge]) -> None:
        await self.node_batch(nodes)()
        await self.edge_batch(edges)()

    async def counts(self) -> tuple[int, int]:
        return await self.node_count(), await self.edge_count()


class Side(ABC):
    """One side of any scenario."""

    packages: ClassVar[list[str]]  # those whose versions are recorded
    other_versions: ClassVar[dict[str, str]] = {}  # of what pip did not install
    daemon: AbstractContextManager[object] = nullcontext()  # runs for the whole trial


class StoreSide(Side):
    """A LangGraph store."""

    @abstractmethod
    def open(self) -> AbstractAsyncContextManager[Any]: ...

    @abstractmethod
    def open_blocking(self) -> AbstractContextManager[Any]:
        """On the same data as `open`."""

    @abstractmethod
    def open_untuned(self) -> AbstractAsyncContextManager[Any]:
        """With every setting as it comes."""


class SaverSide(Side):
    """A LangGraph checkpointer."""

    @abstractmethod
    def open(self, tasks: int) -> AbstractAsyncContextManager[list[Any]]:
        """The saver that each task is to use."""

    @abstractmethod
    def open_blocking(self) -> AbstractContextManager[Any]:
        """On the same data as `open`."""

    @abstractmethod
    def disk_bytes(self) -> int: ...


Note = tuple[str, float, str]  # its name, score and team


@dataclass(frozen=True)
class Cypher:
    """`read` and `write` take a query and its parameters. `rows` makes lists of a result."""

    read: Callable[[str, dict[str, Any]], Awaitable[Any]]
    write: Callable[[str, dict[str, Any]], Awaitable[Any]]
    rows: Callable[[Any], list[list[Any]]]


class QuerySide(Side):
    @abstractmethod
    def open(self, notes: list[Note], calls: list[Edge]) -> AbstractAsyncContextManager[Cypher]:
        """With the graph loaded."""


class SearchSide(Side):
    """A store of texts, each with a vector. Its calls block."""

    has_keywords: ClassVar[bool] = True

    @abstractmethod
    def load(self, texts: list[str], vectors: Any) -> None:
        """A text's id is its position. Every index is built, or is built by the first search."""

    @abstractmethod
    def search(self, text: str | None, vector: Any, count: int) -> list[int]: ...

    def stop(self) -> None:
        """Drop all that is in memory."""

    @abstractmethod
    def start(self) -> None: ...

    def embed(self, texts: list[str]) -> None:
        """Store texts with the vectors of the side's default model."""
        raise NotImplementedError


class McpSide(Side):
    @abstractmethod
    def connect(self) -> AbstractAsyncContextManager[Tools]: ...


class GraphSide(Side):
    """A graph daemon and its own Python client."""

    multiplexes: ClassVar[bool] = False  # whether one connection carries many calls at once
    daemon: Daemon

    @abstractmethod
    def __init__(self, folder: Path, *, tiny_graphs: bool) -> None:
        """`tiny_graphs` lets a peer use the settings that suit many graphs of a few nodes."""

    @abstractmethod
    async def create(self, name: str) -> None:
        """Do what must come before the first `connect` to a graph."""

    @abstractmethod
    def connect(self, name: str) -> AbstractAsyncContextManager[Graph]: ...

    @abstractmethod
    def connect_blocking(self, name: str) -> AbstractContextManager[BlockingRead]: ...

    async def prepare_to_stop(self) -> None:
        """Do what a careful operator would before SIGTERM, if anything."""
