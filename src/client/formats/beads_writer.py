"""Writes a board as the `issues.jsonl` of the beads issue tracker.

An issue that came from beads goes back with the fields that it came with, changed by whatever has
happened to it on the board. Any other node gets the nearest fields that beads has.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec

from ...shared.contracts.intent_records import (
    BEADS,
    BEADS_STATUS,
    BEADS_TYPES,
    PREFIX,
    Attempt,
    IntentNode,
    TaskNote,
)
from ...shared.contracts.records import Edge, Node
from .beads_reader import COUNTS, DEPENDENCIES, NORMAL_PRIORITY, criteria_of
from .files import OutputFile

Record = dict[str, Any]

_LAST = 2**31  # the position of a dependency that was made on the board
_ISSUE_TYPES = {"goal": "epic", "plan": "epic", "intent": "epic", "decision": "decision"}
_TEXT_FIELDS = ("title", "description", "design", "notes", "external_ref")
_HELD = ("leased", "reported")


def write(destination: OutputFile, nodes: Iterable[Node], edges: Iterable[Edge]) -> None:
    issues: list[IntentNode] = []
    attempts: dict[str, Attempt] = {}
    notes: dict[str, list[TaskNote]] = defaultdict(list)
    others = 0
    for node in nodes:
        kind = node.properties.get("record") if node.id.startswith(PREFIX) else None
        others += kind is None
        if kind == IntentNode.__struct_config__.tag:
            issues.append(msgspec.convert(node.properties, IntentNode))
        elif kind == Attempt.__struct_config__.tag:
            attempts[node.properties["node_id"]] = msgspec.convert(node.properties, Attempt)
        elif kind == TaskNote.__struct_config__.tag:
            notes[node.properties["node_id"]].append(msgspec.convert(node.properties, TaskNote))
    if not issues:
        raise ValueError("the graph has no board, and a beads file holds nothing else")
    dependencies: dict[str, list[tuple[int, Record]]] = defaultdict(list)
    for edge in edges:
        if edge.source.startswith(PREFIX) and edge.target.startswith(PREFIX):
            for position, record in _dependencies(edge):
                dependencies[record["issue_id"]].append((position, record))
    with destination.open(destination.path) as file:
        for issue in sorted(issues, key=lambda it: it.node_id):
            id = issue.node_id
            record = _memory(issue) or _issue(issue, attempts.get(id), notes[id], dependencies[id])
            file.write(msgspec.json.encode(record).decode() + "\n")
    if others:
        destination.warn(f"a beads file holds only the board; other nodes left out: {others:,}")


def _memory(node: IntentNode) -> Record | None:
    """Returns beads' record of a memory, or None if the node is to be written as an issue."""
    attributes = _attributes(node)
    if node.node_type != "memory" or _is_from_beads(node) or attributes.keys() != {"title", "text"}:
        return None
    return {"_type": "memory", "key": str(attributes["title"]), "value": str(attributes["text"])}


def _issue(
    node: IntentNode,
    attempt: Attempt | None,
    notes: list[TaskNote],
    dependencies: list[tuple[int, Record]],
) -> Record:
    fields = _attributes(node) if _is_from_beads(node) else _nearest_fields(node)
    holder = attempt.holder if attempt and attempt.state in _HELD else None
    status = _status(node, fields, is_held=holder is not None)
    was_closed = fields.pop(BEADS_STATUS, None) == "closed"
    # beads takes a record only if it is newer than its own, and a claim leaves the node as it was.
    claimed_until = [min(attempt.expires_at, datetime.now(UTC))] if attempt and holder else []
    updated_at = max([node.updated_at, *claimed_until])
    if status == "closed" and not was_closed:
        fields["closed_at"] = updated_at
        if node.status == "deprecated":
            fields["close_reason"] = "Cancelled"
    elif was_closed and status != "closed":
        fields = {key: it for key, it in fields.items() if key not in ("closed_at", "close_reason")}
    if node.criteria != criteria_of(str(fields.get("acceptance_criteria", ""))) and (
        node.node_type == "task"
    ):
        fields["acceptance_criteria"] = "\n".join(node.criteria)
    if assignee := holder or node.assignee:
        fields["assignee"] = assignee
    if node.owner != (fields.get("owner") or fields.get("created_by") or BEADS):
        fields["owner"] = node.owner
    if dependencies := sorted([*fields.pop(DEPENDENCIES, []), *dependencies], key=lambda it: it[0]):
        fields["dependencies"] = [record for _, record in dependencies]
    if notes:
        fields["comments"] = [_comment(note) for note in sorted(notes, key=lambda it: it.number)]
    counts = fields.pop(COUNTS, {})
    return {"id": node.node_id, "title": node.node_id, **fields, **counts} | {
        "id": node.node_id,
        "status": status,
        "priority": min(max(NORMAL_PRIORITY - node.priority, 0), 4),
        "created_at": node.created_at,
        "updated_at": updated_at,
    }


def _status(node: IntentNode, fields: Record, *, is_held: bool) -> str:
    """Returns the status that beads had, unless the board has since changed it."""
    before = str(fields.get(BEADS_STATUS, "open"))
    if node.status in ("completed", "deprecated"):
        return "closed"
    if is_held:
        return "in_progress"
    if node.status == "proposed":
        was_set_aside = before not in ("open", "in_progress", "closed") or "defer_until" in fields
        return before if was_set_aside and before != "closed" else "deferred"
    still_holds = before in ("in_progress", "blocked", "pinned")
    return before if still_holds or (node.node_type != "task" and before == "hooked") else "open"


def _nearest_fields(node: IntentNode) -> Record:
    """Returns beads' fields for a node that was made on the board. The rest goes in `metadata`."""
    attributes = _attributes(node)
    fields = {key: attributes.pop(key) for key in _TEXT_FIELDS if type(attributes.get(key)) is str}
    labels = attributes.get("labels")
    if isinstance(labels, list) and all(isinstance(label, str) for label in labels):
        fields["labels"] = attributes.pop("labels")
    fields["title"] = fields.get("title") or node.node_id
    fields["issue_type"] = _ISSUE_TYPES.get(node.node_type, "task")
    if node.node_type in ("artifact", "memory"):
        fields["pinned"] = True  # which is how beads says that an issue is not work
    return fields | ({"metadata": attributes} if attributes else {})


def _dependencies(edge: Edge) -> Iterator[tuple[int, Record]]:
    """Yields beads' records for an edge, each with its position among those of its issue."""
    metadata = edge.properties.get("metadata")
    metadata = metadata if isinstance(metadata, dict) else {}
    if DEPENDENCIES in metadata:
        yield from metadata[DEPENDENCIES]
        return
    source, target, type = edge.source, edge.target, edge.properties.get("type")
    issue, other = (target, source) if type in ("blocks", "context_for") else (source, target)
    nearest = {"blocks": "blocks", "depends_on": "blocks", "part_of": "parent-child"}
    for beads_type in metadata.get(BEADS_TYPES) or [nearest.get(str(type), "related")]:
        ends = {"issue_id": issue.removeprefix(PREFIX), "depends_on_id": other.removeprefix(PREFIX)}
        yield _LAST, ends | {"type": beads_type, "created_at": edge.properties.get("created_at")}


def _comment(note: TaskNote) -> Record:
    said = {"author": note.author, "text": note.text, "created_at": note.created_at}
    return {"issue_id": note.node_id} | said


def _attributes(node: IntentNode) -> Record:
    if isinstance(node.attributes, dict):
        return dict(node.attributes)
    return {} if node.attributes is None else {"value": node.attributes}


def _is_from_beads(node: IntentNode) -> bool:
    return any(source.kind == BEADS for source in node.source_refs)
