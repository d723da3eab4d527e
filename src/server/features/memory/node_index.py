"""The base of this feature's indexes, which follow a graph's nodes.

Any write can change a fact or a message, so an index notes the ids that each event names, and
reads those nodes again before its next use.
"""

from collections.abc import Awaitable, Callable, Iterable
from itertools import takewhile
from typing import Self, TypeVar

from ....shared.contracts.events import Clear, DropNode, Event, PutNode
from ...concurrency.steps import Steps
from ...graph.model import Graph
from ...runtime.call import Call
from ...runtime.derived import derived
from ...runtime.long_calls import run_steps
from ...store.loaded_graph import Derived, LoadedGraph

T = TypeVar("T")


class NodeIndex(Derived):
    def __init__(self, version: int) -> None:
        self.stale: set[str] = set()
        """The ids of nodes that may differ from what the index holds."""
        self._version = version

    def covers(self, id: str, packed: bytes) -> bool:
        """Returns whether a write of this node may change the index."""
        raise NotImplementedError

    def indexed_ids(self) -> Iterable[str]:
        raise NotImplementedError

    def read_node(self, id: str, packed: bytes | None) -> None:
        """Updates the index for one node. `packed` is None if the node is gone."""
        raise NotImplementedError

    @classmethod
    def build(cls, graph: Graph) -> Steps[Self]:
        index = cls(graph.version)
        for id, slot in graph.slots.items():
            if index.covers(id, graph.packed[slot]):
                index.read_node(id, graph.packed[slot])
            yield
        return index

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        """Notes the nodes that these events changed, unless it has seen the events before."""
        for event in takewhile(lambda it: it.version > self._version, reversed(events)):
            for change in event.changes:
                if isinstance(change, PutNode | DropNode):
                    if self.covers(change.id, getattr(change, "packed", b"")):
                        self.stale.add(change.id)
                elif isinstance(change, Clear):
                    self.stale.update(self.indexed_ids())
        if events:
            self._version = max(self._version, events[-1].version)

    def catch_up(self, loaded: LoadedGraph) -> Steps[None]:
        """Reads every stale node again, including those that uncommitted events changed."""
        self.on_commit(loaded, loaded.uncommitted)
        while self.stale:
            id = self.stale.pop()
            self.read_node(id, loaded.graph.get(id))
            yield


Index = TypeVar("Index", bound=NodeIndex)


def with_index(call: Call, kind: type[Index], act: Callable[[Index], T]) -> T | Awaitable[T]:
    """Calls `act` in one step of the event loop, once the index is up to date."""

    def steps(index: Index) -> Steps[T]:
        yield from index.catch_up(call.loaded)
        return act(index)

    return run_steps(call, lambda _: steps(derived(call, kind)), kind)
