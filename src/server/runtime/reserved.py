"""Stops ordinary writes from changing the nodes that a feature keeps in a graph, such as tasks.

The check looks at the final changes, so it covers every operation and protocol. Ordinary nodes may
still have edges to reserved ones, which the features ignore.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...shared.contracts.events import Change, Clear, DropEdge, DropNode, Mark, PutEdge, PutNode
from ...shared.errors import Conflict
from ..concurrency.steps import Steps
from ..graph.model import Graph
from .call import Call, WriteCheck


@dataclass
class ReservedIds(WriteCheck):
    """A range of node ids that only one feature's operations may write."""

    feature: str
    """The feature's name in error messages."""
    metadata_key: str
    """The ids are reserved only in a graph that has this metadata key."""
    prefix: str
    """What the reserved ids start with."""
    writes: type
    """The base class of the operations that may write them."""
    check_deletion: Callable[[Call], None] = lambda call: None
    """Raises if the caller may not delete a graph that holds such nodes."""

    def check(self, call: Call, changes: Sequence[Change]) -> None:
        if isinstance(call.request, self.writes):
            return
        for change in changes:
            if isinstance(change, PutNode | DropNode):
                if change.id.startswith(self.prefix):
                    raise self._refusal(f"node {change.id!r}")
            elif isinstance(change, PutEdge | DropEdge):
                if change.source.startswith(self.prefix) and change.target.startswith(self.prefix):
                    raise self._refusal(f"edge {change.source!r} -> {change.target!r}")
            elif isinstance(change, Clear):
                if Mark(self.metadata_key, None, True) not in changes:
                    raise Conflict(
                        f"graph {call.request.graph!r} cannot be cleared, as that would empty"
                        f" its {self.feature}: delete it instead"
                    )
                self.check_deletion(call)
                call.loaded.derived.clear()

    def _refusal(self, what: str) -> Conflict:
        return Conflict(f"{what} belongs to the {self.feature}: change it with its operations")


def reserved_prefixes(call: Call) -> tuple[str, ...]:
    """Return the prefixes of the ids that are reserved in the call's graph."""
    return tuple(
        each.prefix
        for each in call.core.features.all(ReservedIds)
        if each.metadata_key in call.graph.metadata
    )


def check_no_look_alikes(graph: Graph, prefix: str) -> Steps[None]:
    """Raise if a node already has a prefix that a feature is about to reserve in this graph.

    Until the feature's first write, anyone could have written such a node. It yields at each node.
    """
    for id in graph.slots:
        if id.startswith(prefix):
            raise Conflict(
                f"node {id!r} has a reserved id but was written directly: first remove every"
                f" node whose id starts with {prefix!r}"
            )
        yield
