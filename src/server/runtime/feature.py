"""The hooks through which the core calls features."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ...shared import parts
from ...shared.contracts.events import (
    Change,
    Clear,
    DropEdge,
    DropNode,
    Edit,
    Event,
    Mark,
    Purge,
    PutEdge,
    PutNode,
    PutVector,
)
from ..store.loaded_graph import LoadedGraph
from .call import Call
from .reserved import ReservedIds
from .search_rules import SearchRules


@dataclass
class PurgeScope:
    """What a purge erases: some nodes with their edges and parts, or else the whole graph."""

    nodes: set[str] | None
    """None stands for the whole graph. It gains the parts that `holds` comes across."""
    last_written: Callable[[str], Awaitable[bytes | None]]
    """Gives the packed properties that a node had last, even if it has been removed since."""
    ever_linked: Callable[[str, Collection[str]], Awaitable[set[tuple[str, str]]]]
    """Gives the source and type of each edge that ever led from ids with a prefix to some nodes."""
    metadata: dict[str, Callable[[Any], bool]] = field(default_factory=dict)
    """For the key of a mark, which of its values repeat the nodes' content."""
    restored: list[Change] = field(default_factory=list)
    """What is to be written again afterwards, without the erased content."""
    _keys: set[str] = field(default_factory=set)
    _keyed: int = 0

    def holds(self, change: Change) -> bool:
        """Whether a change is to be erased from the log."""
        if self.nodes is None:
            return not isinstance(change, Purge | Clear)
        if type(change) is PutEdge or type(change) is DropEdge:
            return self._covers(self.nodes, change.source) or self._covers(
                self.nodes, change.target
            )
        if type(change) is PutNode or type(change) is PutVector or type(change) is DropNode:
            return self._covers(self.nodes, change.id)
        if type(change) is Mark:
            return change.key in self.metadata and self.metadata[change.key](change.value)
        return False

    def _covers(self, nodes: set[str], id: str) -> bool:
        if id not in nodes and id.startswith(parts.PREFIXES):
            if self._keyed != len(nodes):
                self._keys = {key for node in nodes for key in parts.keys_of(node)}
            if not self._keys.isdisjoint(parts.owner_keys(id)):
                nodes.add(id)
                self._keys.update(parts.keys_of(id))
            self._keyed = len(nodes)
        return id in nodes


class Feature:
    """A part of a feature that keeps state or is told of events, such as commits and purges.

    A daemon makes one instance of each subclass that a `Plugin` lists, and a handler finds it with
    `call.feature`. Its constructor is given arguments by their types: parts of the core, or other
    listed parts.
    """

    reserved: ClassVar[ReservedIds | None] = None
    """The nodes that only this feature's operations may write."""
    search_rules: ClassVar[SearchRules] = SearchRules()

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        """Hear of a graph's newly committed events, before their writers are answered."""

    async def widen_purge(self, call: Call, scope: PurgeScope) -> None:
        """Add what must be erased along with the scope, or refuse. The graph is frozen."""

    async def widen_rename(self, call: Call, old: str, new: str) -> list[Edit]:
        """The edits that go with a node's rename, or its merge into `new`. The graph is frozen."""
        return []

    async def erase(self, graph: str, nodes: set[str] | None) -> None:
        """Destroy any copy of these nodes, or of the whole graph. Their purge is committed."""

    async def index_bytes(self, graphs: Sequence[str]) -> dict[str, int]:
        """What the feature keeps on disk for each of these graphs."""
        return {}

    async def on_compact(self, graph: str, horizon: int) -> None:
        """Destroy any copy of the graph as it was before this version, which its log has lost."""

    def problem(self) -> str | None:
        """What the feature is doing without, for the daemon's health."""
        return None

    async def close(self) -> None:
        """No call is running any more."""
