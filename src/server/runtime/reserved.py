"""Keeps plain writes away from the nodes that a feature holds in an otherwise plain graph.

It looks at final changes, so it does not matter which operation or protocol they came by. Plain
nodes may still have edges to reserved ones: the features do not see those.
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
    feature: str
    """What errors call it."""
    metadata_key: str
    """The ids are reserved only in a graph that has this mark."""
    prefix: str
    writes: type
    """The base class of the operations that may write them."""
    check_deletion: Callable[[Call], None] = lambda call: None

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
    return tuple(
        each.prefix
        for each in call.core.features.all(ReservedIds)
        if each.metadata_key in call.graph.metadata
    )


def check_no_look_alikes(graph: Graph, prefix: str) -> Steps[None]:
    """Before a feature's first write, until which nothing was guarded. It yields at each node."""
    for id in graph.slots:
        if id.startswith(prefix):
            raise Conflict(
                f"node {id!r} did not pass the policy gate: first remove every node whose id"
                f" starts with {prefix!r}"
            )
        yield
