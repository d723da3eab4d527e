"""Works out which records a change to the board would write, and refuses invalid changes.

This is done when the change is requested, and again when it is approved, because the graph may have
changed in between. Whether policy allows the change is decided elsewhere.
"""

from itertools import groupby
from typing import Any

from msgspec.structs import replace

from ....shared.contracts.events import DropEdge
from ....shared.contracts.intent_records import Amendment, Attempt, IntentEdge, IntentNode, Proposal
from ....shared.errors import Conflict, InvalidRequest, NotFound
from ...concurrency.steps import Steps
from ...graph.model import Graph
from . import stored
from .board import OPEN, Board
from .schedule import Constraint, node_of
from .writer import Effect, IntentWriter

_NAMED_IN_CYCLE = 50
_REPLACED_FIELDS = ("priority", "owner", "assignee", "criteria", "verifiers")


def effects_of(writer: IntentWriter, change: Proposal) -> Steps[list[Effect]]:
    """Return the records that a change would write, or none if the graph already is as requested.

    For "create", the node must already exist as a proposed one.
    """
    node = stored.read_node(writer.graph, change.node_id)
    if change.edge:
        return [(yield from _edge_effect(writer, change.edge, adding=change.action == "link"))]

    if change.action == "reopen":
        return _reopening(writer, node)
    after = _with_new_status(change, node)
    if change.amendment and change.amendment != Amendment():
        after = _amended(writer, after, change.amendment)
    # Compare them packed, because Python considers 1 and True equal.
    if stored.put(after) == stored.put(node):
        return []
    effects: list[Effect] = [replace(after, updated_at=writer.now)]
    if (node.status, after.status) == ("proposed", "deprecated"):
        creation = stored.read(writer.graph, Proposal, node.node_id)
        effects += [writer.decided(creation, "denied")] if creation else []
    # Some of a proposed node's edges may have been linked while it waited.
    edges = [edge for edge in change.edges if not _find_edge(writer.graph, edge)]
    yield from check_first_edges(writer, node, edges)
    return [*effects, *edges]


def fields_changed_by(change: Proposal, node: IntentNode) -> dict[str, Any]:
    """Return the node's current values of the fields that a change would set."""
    amendment = change.amendment
    if change.action != "update" or amendment is None:
        return {"status": node.status}
    given = (name for name in _REPLACED_FIELDS if getattr(amendment, name) is not None)
    fields = {name: getattr(node, name) for name in given}
    if amendment.attributes is not None or amendment.unset:
        fields["attributes"] = node.attributes
        if isinstance(node.attributes, dict) and isinstance(amendment.attributes, dict | None):
            names, held = [*(amendment.attributes or ()), *amendment.unset], node.attributes
            fields["attributes"] = {name: held[name] for name in names if name in held}
    return fields


def check_first_edges(
    writer: IntentWriter, node: IntentNode, edges: list[IntentEdge]
) -> Steps[None]:
    """Refuse a new node's edges if they would close a cycle. The node need not be written yet."""
    graph, board = writer.graph, writer.board
    slot = graph.slots.get(stored.id_for(node), len(graph.ids))
    old, new = set(), set()
    for edge in edges:
        target = graph.slots[stored.id_for(stored.read_node(graph, edge.to_node_id))]
        new.add((slot, target, edge.edge_type))
        old |= board.links_between(slot, target) if slot < len(graph.ids) else set()
        yield
    before, after = board.constraints(old), board.constraints({*old, *new}, [node.node_type])
    yield from _check_schedule(writer, node.node_id, after - before, before - after)


def schedule_change(
    board: Board, graph: Graph, edge: IntentEdge, *, adding: bool
) -> tuple[set[Constraint], set[Constraint]]:
    """Return the constraints that would be added, and those removed, by adding or removing an
    edge."""
    source, target = (graph.slots[id] for id in stored.ends_of(edge))
    links, link = board.links_between(source, target), (source, target, edge.edge_type)
    before, after = map(board.constraints, (links, links | {link} if adding else links - {link}))
    return after - before, before - after


def require_edge(graph: Graph, edge: IntentEdge) -> IntentEdge:
    """Return the stored edge with the same ends and type, or raise `NotFound`."""
    for end in (edge.from_node_id, edge.to_node_id):
        stored.read_node(graph, end)
    if found := _find_edge(graph, edge):
        return found
    raise NotFound(f"no {edge.edge_type} edge leads from {edge.from_node_id} to {edge.to_node_id}")


def check_task_fields(node: IntentNode) -> None:
    if node.node_type != "task" and (node.criteria or node.verifiers or node.assignee):
        raise InvalidRequest("only a task has criteria, verifiers and an assignee")


def _find_edge(graph: Graph, edge: IntentEdge) -> IntentEdge | None:
    source, target = stored.ends_of(edge)
    packed = graph.edge(source, target, edge.edge_type)
    return None if packed is None else stored.edge_from(source, target, packed)


def _edge_effect(writer: IntentWriter, edge: IntentEdge, *, adding: bool) -> Steps[Effect]:
    stored.read_node(writer.graph, edge.to_node_id)
    present = _find_edge(writer.graph, edge)
    if adding and present:
        raise Conflict(f"that edge exists already, as {present.edge_id}")
    if not adding and present != edge:
        raise Conflict(f"edge {edge.edge_id} has been removed already")
    added, removed = schedule_change(writer.board, writer.graph, edge, adding=adding)
    yield from _check_schedule(writer, edge.from_node_id, added, removed)
    return edge if adding else DropEdge(*stored.ends_of(edge), edge.edge_type)


def _reopening(writer: IntentWriter, node: IntentNode) -> list[Effect]:
    if node.status in OPEN:
        raise Conflict(f"{node.node_id} is not closed: it is {node.status}")
    creation = stored.read(writer.graph, Proposal, node.node_id)
    if creation and creation.state == "denied":
        raise Conflict(f"{node.node_id} was never approved: propose it again")
    effects: list[Effect] = [replace(node, status="active", updated_at=writer.now)]
    attempt = stored.read(writer.graph, Attempt, node.node_id)
    if attempt and attempt.state in ("leased", "reported"):  # it was cancelled while it was held
        effects.append(replace(attempt, state="released", last_action="release"))
    return effects


def _with_new_status(change: Proposal, node: IntentNode) -> IntentNode:
    if change.action == "deprecate":
        return replace(node, status="deprecated")
    if change.action == "complete" and node.node_type == "task":
        raise Conflict(f"{node.node_id} is a task: claim it and report, to complete it")
    if node.status not in (("active",) if change.action == "complete" else OPEN):
        raise Conflict(f"cannot {change.action} {node.node_id}, which is {node.status}")
    if change.action == "update":
        return node
    return replace(node, status="active" if change.action == "create" else "completed")


def _amended(writer: IntentWriter, node: IntentNode, amendment: Amendment) -> IntentNode:
    given = {name: getattr(amendment, name) for name in _REPLACED_FIELDS}
    after = replace(
        node,
        attributes=_merged(node.attributes, amendment),
        source_refs=node.source_refs + amendment.source_refs,
        **{name: value for name, value in given.items() if value is not None},
    )
    after.assignee, after.criteria = (
        after.assignee or None,
        criteria_for(after.criteria, after.verifiers),
    )
    check_task_fields(after)
    stored.check_content(after, amendment.attributes)
    state = writer.board.state_of(writer.board.entries[stored.id_for(node)])
    if state == "awaiting_verification" and after.criteria != node.criteria:
        raise Conflict(f"{node.node_id} is being verified: take it back to change its criteria")
    return after


def _merged(attributes: Any, amendment: Amendment) -> Any:
    given = amendment.attributes
    if isinstance(given, dict) and not set(amendment.unset).isdisjoint(given):
        raise InvalidRequest("an attribute is both given and in `unset`: choose one")
    if isinstance(attributes, dict) and isinstance(given, dict):
        attributes = attributes | given
    elif given is not None:
        if isinstance(attributes, dict) and attributes:
            raise InvalidRequest(
                "the node's attributes are a JSON object, and any other value would erase them all:"
                " give an object, and name those to remove in `unset`"
            )
        attributes = given
    if not amendment.unset:
        return attributes
    if not isinstance(attributes, dict):
        raise InvalidRequest("`unset` needs attributes that are a JSON object")
    return {name: value for name, value in attributes.items() if name not in amendment.unset}


def _check_schedule(
    writer: IntentWriter, source: str, added: set[Constraint], removed: set[Constraint]
) -> Steps[None]:
    schedule, ids = writer.board.schedule, writer.graph.ids
    path = yield from schedule.find_cycle(sorted(added), removed - set(schedule.ignored))
    if path is None:
        return
    slots = (slot for slot, _ in groupby(map(node_of, path)))
    names = [stored.bare(ids[slot]) if slot < len(ids) else source for slot in slots]
    cycle = [source, *reversed(names)] if names[0] == source else [names[-1], *names]
    if len(cycle) > _NAMED_IN_CYCLE:
        cycle[_NAMED_IN_CYCLE:] = [f"({len(cycle) - _NAMED_IN_CYCLE} more)"]
    raise Conflict(f"dependencies and parts would close a cycle: {' -> '.join(cycle)}")


def criteria_for(criteria: list[str], verifiers: list[str]) -> list[str]:
    """Returns a task's criteria, each once. A task that names verifiers always has one.

    Without a criterion, its report would complete it before any verifier had seen it.
    """
    return list(dict.fromkeys(criteria)) or ["the task is done"] * bool(verifiers)
