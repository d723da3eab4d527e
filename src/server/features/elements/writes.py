"""Operations that change one node, one edge or a whole graph."""

from collections.abc import Awaitable

from ....shared import properties
from ....shared.contracts import graphs as ops
from ....shared.contracts.events import (
    Clear,
    DropEdge,
    DropNode,
    Edit,
    ExpectNode,
    Mark,
    MergeNode,
    PutEdge,
    PutNode,
)
from ....shared.contracts.records import Written
from ....shared.errors import InvalidRequest
from ...graph.inheritance import INHERITS
from ...graph.model import EXISTS
from ...graph.payloads import edge_type
from ...graph.planning import Plan, merge
from ...runtime.call import Call, handler
from ...runtime.long_calls import edit_in_slices
from .reads import only_edge


def _guarded(edit: PutNode | MergeNode | DropNode, if_version: int | None) -> list[Edit]:
    return [edit] if if_version is None else [ExpectNode(edit.id, if_version), edit]


@handler
def add_node(call: Call, request: ops.AddNode) -> Written:
    node = PutNode(request.id, request.properties)
    if request.if_version is not None or call.graph.parts:
        return call.edit(_guarded(node, request.if_version))
    properties.check(node.packed)  # the commonest write depends on no state, so needs no plan
    return call.write([node])


@handler
def update_node(call: Call, request: ops.UpdateNode) -> Written:
    edit = MergeNode(request.id, request.properties, request.unset, request.append)
    return call.edit(_guarded(edit, request.if_version))


@handler
def remove_node(call: Call, request: ops.RemoveNode) -> Written | Awaitable[Written]:
    edits = _guarded(DropNode(request.id), request.if_version)
    plan = Plan(call.graph)
    for _ in plan.add_in_slices(edits):
        return _remove_large(call, edits)
    return call.write(plan.changes)


async def _remove_large(call: Call, edits: list[Edit]) -> Written:
    async with call.frozen():
        return await edit_in_slices(call, edits)


@handler
def add_edge(call: Call, request: ops.AddEdge) -> Written:
    return call.edit([PutEdge(request.source, request.target, request.properties, request.key)])


@handler
def update_edge(call: Call, request: ops.UpdateEdge) -> Written:
    source, target = request.source, request.target
    type, key, before = only_edge(call.graph, source, target, request.type, request.key)
    merged = merge(before, request.properties, request.unset)
    if edge_type(merged) != type:
        raise InvalidRequest("an edge's type is part of its identity: remove it and add another")
    return call.edit([PutEdge(source, target, merged, key)])


@handler
def remove_edge(call: Call, request: ops.RemoveEdge) -> Written:
    return call.edit([DropEdge(request.source, request.target, request.type, request.key)])


@handler
def create_graph(call: Call, request: ops.CreateGraph) -> Written:
    return call.write([] if call.graph.exists else [Mark(EXISTS, call.graph.version + 1, True)])


@handler
def clear_graph(call: Call, request: ops.ClearGraph) -> Written:
    return call.edit([Clear()])


@handler
def delete_graph(call: Call, request: ops.DeleteGraph) -> Written:
    marks = [Mark(key, None, True) for key in call.graph.metadata if key != INHERITS]
    return call.write([Clear(), *marks])
