"""What a change would write. It is worked out when the change is asked for, and again when it is
approved, since the graph may have moved on. Every refusal but policy's happens here."""

from msgspec.structs import replace

from ....shared.contracts.events import DropEdge
from ....shared.contracts.intent_records import PREFIX, Amendment, IntentEdge, IntentNode, Proposal
from ....shared.errors import Conflict, NotFound
from ...concurrency.steps import Steps
from ...graph.adjacency import by_type
from ...graph.model import Graph
from . import stored
from .board import OPEN
from .writer import Effect, IntentWriter

_NAMED_IN_CYCLE = 50


def effects_of(writer: IntentWriter, change: Proposal) -> Steps[list[Effect]]:
    """Empty if the graph is already as asked. For "create", the node must have been proposed."""
    node = stored.read_node(writer.graph, change.node_id)
    if edge := change.edge:
        if change.action == "link":
            yield from _check_link(writer, edge)
            return [edge]
        if find_edge(writer.graph, edge.from_node_id, edge.to_node_id, edge.edge_type) != edge:
            raise Conflict(f"edge {edge.edge_id} has been removed already")
        return [DropEdge(*stored.ends_of(edge), edge.edge_type)]

    after = _moved(change, node)
    if change.amendment and change.amendment != Amendment():
        after = _amended(after, change.amendment)
    if stored.put(after) == stored.put(node):  # packed, as Python holds 1 and True equal
        return []
    effects: list[Effect] = [replace(after, updated_at=writer.now)]
    if (node.status, after.status) == ("proposed", "deprecated"):
        creation = stored.read(writer.graph, Proposal, node.node_id)
        effects += [replace(creation, state="denied")] if creation else []
    return effects


def find_edge(graph: Graph, from_node_id: str, to_node_id: str, type: str) -> IntentEdge | None:
    source, target = PREFIX + from_node_id, PREFIX + to_node_id
    packed = by_type(graph.link(source, target)).get(type)
    return None if packed is None else stored.edge_from(source, target, packed)


def require_edge(graph: Graph, from_node_id: str, to_node_id: str, type: str) -> IntentEdge:
    for end in (from_node_id, to_node_id):
        stored.read_node(graph, end)
    if edge := find_edge(graph, from_node_id, to_node_id, type):
        return edge
    raise NotFound(f"no {type} edge leads from {from_node_id} to {to_node_id}")


def _moved(change: Proposal, node: IntentNode) -> IntentNode:
    if change.action == "deprecate":
        return replace(node, status="deprecated")
    if change.action == "complete" and node.node_type == "task":
        raise Conflict(f"{node.node_id} is a task: claim it and report, to complete it")
    if node.status not in (("active",) if change.action == "complete" else OPEN):
        raise Conflict(f"cannot {change.action} {node.node_id}, which is {node.status}")
    if change.action == "update":
        return node
    return replace(node, status="active" if change.action == "create" else "completed")


def _amended(node: IntentNode, amendment: Amendment) -> IntentNode:
    given = {name: getattr(amendment, name) for name in ("priority", "owner", "attributes")}
    after = replace(
        node,
        source_refs=node.source_refs + amendment.source_refs,
        **{name: value for name, value in given.items() if value is not None},
    )
    stored.check_content(after, amendment.attributes)
    return after


def _check_link(writer: IntentWriter, edge: IntentEdge) -> Steps[None]:
    stored.read_node(writer.graph, edge.to_node_id)
    if first := find_edge(writer.graph, edge.from_node_id, edge.to_node_id, edge.edge_type):
        raise Conflict(f"that edge exists already, as {first.edge_id}")
    if ordered := writer.board.ordering(*stored.ends_of(edge), edge.edge_type):
        ordering, before, after = ordered
        if path := (yield from ordering.make_room(before, after)):
            raise Conflict(f"that edge would close a cycle: {_describe(path, edge.edge_type)}")


def _describe(path: list[str], type: str) -> str:
    cycle = [path[-1], *path]
    if type == "depends_on":
        cycle = [path[0], *reversed(path)]
    names = list(map(stored.bare, cycle[:_NAMED_IN_CYCLE]))
    if len(cycle) > _NAMED_IN_CYCLE:
        names.append(f"({len(cycle) - _NAMED_IN_CYCLE} more)")
    return " -> ".join(names)
