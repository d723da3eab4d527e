"""The hooks through which the core calls features."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ...shared import parts
from ...shared.contracts.events import (
    Change,
    DropEdge,
    DropNode,
    Edit,
    Event,
    Mark,
    PutEdge,
    PutNode,
    PutVector,
)
from ..store.loaded_graph import LoadedGraph
from ..store.log_scan import LogScan
from .call import Call
from .reserved import ReservedIds
from .search_rules import SearchRules


@dataclass
class PurgeScope:
    """What a purge erases: some nodes with their edges and parts, or else the whole graph."""

    nodes: set[str] | None
    """The ids to erase, or None for the whole graph. `covers` adds the parts that it meets."""
    log: LogScan
    """Searches the graph's history, for nodes that no longer exist."""
    last_written: Callable[[str], Awaitable[bytes | None]]
    """Returns the last packed properties that a node had, even if it has been removed since."""
    earlier: dict[str, float] = field(default_factory=dict)
    """Former ids that another node has used since, each with the last version to erase."""
    found: set[str] = field(default_factory=set)
    """Ids for which something was found to erase, although no change in the log may name them."""
    metadata: dict[str, Callable[[Any], bool]] = field(default_factory=dict)
    """For a metadata key, a test of whether a value repeats the nodes' content."""
    restored: list[Change] = field(default_factory=list)
    """Changes to write after the purge, to put back what it erased along with the content."""
    _owner_keys: set[str] = field(default_factory=set)
    _keyed_nodes: int = 0

    def holds(self, version: int, change: Change) -> bool:
        """Whether to erase a change of the event with this version."""
        if type(change) is PutEdge or type(change) is DropEdge:
            return self.covers(change.source, version) or self.covers(change.target, version)
        if type(change) is PutNode or type(change) is PutVector or type(change) is DropNode:
            return self.covers(change.id, version)
        if type(change) is Mark:
            return change.key in self.metadata and self.metadata[change.key](change.value)
        return False

    def covers(self, id: str, version: int) -> bool:
        """Whether the node that had this id at this version is purged."""
        if self.nodes is None or id in self.nodes or version <= self.earlier.get(id, 0):
            return True
        if not id.startswith(parts.PREFIXES):
            return False
        if self._keyed_nodes != len(self.nodes):
            self._owner_keys = {key for node in self.nodes for key in parts.keys_of(node)}
        owners = {*parts.owner_keys(id)}
        if not owners.isdisjoint(self._owner_keys):
            self.nodes.add(id)
            self._owner_keys.update(parts.keys_of(id))
        self._keyed_nodes = len(self.nodes)
        former_owners = (owner for owner, last in self.earlier.items() if version <= last)
        return id in self.nodes or any(
            owners.intersection(parts.keys_of(it)) for it in former_owners
        )


class Feature:
    """A part of a feature that keeps state or is told of events, such as commits and purges.

    A daemon makes one instance of each subclass that a `Plugin` lists, and a handler finds it with
    `call.feature`. Its constructor is given arguments by their types: parts of the core, or other
    listed parts.
    """

    reserved: ClassVar[ReservedIds | None] = None
    """The nodes that only this feature's operations may write."""
    search_rules: ClassVar[SearchRules] = SearchRules()
    """Which of this feature's nodes and properties the search index uses."""

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        """React to a graph's newly committed events, before any other call runs."""

    async def widen_purge(self, call: Call, scope: PurgeScope) -> None:
        """Add to a purge's scope what must be erased with it, or raise to refuse the purge.

        The graph is frozen.
        """

    async def widen_rename(self, call: Call, old: str, new: str) -> list[Edit]:
        """Return the extra edits to make when a node is renamed to `new` or merged into it.

        The graph is frozen.
        """
        return []

    async def widen_revert(self, call: "Call", id: str, packed: bytes | None) -> list[Edit]:
        """Return the edits that follow one node's return to earlier properties, or its removal if
        `packed` is None. The graph is frozen, and does not have that change yet."""
        return []

    async def erase(self, graph: str, nodes: set[str] | None) -> None:
        """Destroy the feature's own copies of purged nodes, or with None of the whole graph."""

    async def index_bytes(self, graphs: Sequence[str]) -> dict[str, int]:
        """Return how many bytes the feature keeps on disk for each of these graphs."""
        return {}

    async def on_compact(self, graph: str, horizon: int) -> None:
        """Destroy the feature's copies of the history that a compaction has removed."""

    def problem(self) -> str | None:
        """Return a sentence for the daemon's health if the feature is not fully working."""
        return None

    async def close(self) -> None:
        """Release the feature's resources. This is called at the stop, after the last call."""
