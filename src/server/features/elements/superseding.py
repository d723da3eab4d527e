"""A fact that replaces another. The old one leaves the present and stays in the history."""

from collections.abc import Iterator

from ....shared.contracts import history as ops
from ....shared.contracts.events import DropEdge, DropNode, Edit, PutEdge, PutNode
from ....shared.contracts.records import Written
from ....shared.errors import Conflict, InvalidRequest
from ....shared.limits import MAX_CAUSE_CHARS
from ....shared.properties import pack
from ...graph.adjacency import keyed_edges
from ...graph.model import Graph
from ...graph.planning import merge
from ...runtime.call import Call, handler
from ...runtime.long_calls import edit_in_slices
from .reads import only_edge


@handler
def supersede_edge(call: Call, request: ops.SupersedeEdge) -> Written:
    source, old, new = request.source, request.old_target, request.new_target
    type, key, _ = only_edge(call.graph, source, old, request.type, request.key)
    packed = merge(pack({"type": type} if type else {}), request.properties, ())
    _explain(call, old, new)
    return call.edit([DropEdge(source, old, type, key), PutEdge(source, new, packed, key)])


@handler
async def supersede_node(call: Call, request: ops.SupersedeNode) -> Written:
    if request.old == request.new:
        raise InvalidRequest("a node cannot supersede itself: update it instead")
    _explain(call, request.old, request.new)
    async with call.frozen() as graph:
        graph.slot_of(request.old)
        if request.new in graph.slots:
            raise Conflict(
                f"node {request.new!r} already exists: choose a new id for the successor"
            )
        return await edit_in_slices(call, _succession(graph, request))


def _succession(graph: Graph, request: ops.SupersedeNode) -> Iterator[Edit]:
    def heir(slot: int) -> str:
        return request.new if slot == old else graph.ids[slot]

    old, edges = graph.slots[request.old], graph.edges
    yield PutNode(request.new, request.properties)
    for target in edges.targets[old]:
        for _, key, packed in keyed_edges(edges.link(old, target)):
            yield PutEdge(request.new, heir(target), packed, key)
    for source in edges.sources[old]:
        for _, key, packed in keyed_edges(edges.link(source, old)):
            yield PutEdge(heir(source), request.new, packed, key)
    yield DropNode(request.old)


def _explain(call: Call, old: str, new: str) -> None:
    call.cause = call.cause or f"{new} supersedes {old}"[:MAX_CAUSE_CHARS]
