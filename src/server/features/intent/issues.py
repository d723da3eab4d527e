"""Updates the issues of an earlier import from beads with a newer file.

The newer version of an issue wins, but what was set on the board and is not in the file stays. Each
change is judged like any other by the importer, and is left out unless it is allowed outright.
"""

from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from ....shared.contracts.intent_records import (
    BEADS,
    BEADS_STATUS,
    BEADS_TYPES,
    Action,
    IntentEdge,
    IntentNode,
    Proposal,
    TaskNote,
)
from ...concurrency.steps import Steps
from ...graph.adjacency import edges_of
from . import stored
from .conditions import TERMS, authors_of
from .plans import Planner

_CLOSING: dict[str, Action] = {"completed": "complete", "deprecated": "deprecate"}
_STATE = (BEADS_STATUS, "defer_until")  # the attributes that say whether beads offers an issue


def is_issue(node: IntentNode) -> bool:
    return isinstance(node.attributes, dict) and any(it.kind == BEADS for it in node.source_refs)


class Issues:
    def __init__(self, planner: Planner) -> None:
        self.refused: set[str] = set()
        """The ids of the issues for which a change was left out."""
        self._planner, self._graph = planner, planner.graph
        self._notes: dict[str, set[tuple[object, ...]]] = {}
        self._last_note: dict[str, int] = {}

    def updated(self, before: IntentNode, given: IntentNode) -> Steps[IntentNode | None]:
        authors = authors_of(self._planner.call)
        yield from authors.read_new_receipts()
        after = _merged(before, given, was_edited=before.node_id in authors.by_target)
        if after.node_type != "task":
            after.assignee, after.criteria = None, []
        stored.check_content(after, after.attributes)
        moves = after.status != before.status
        action = _CLOSING.get(after.status, "update") if moves else "update"
        old, new = (
            {name: getattr(node, name) for name in (*TERMS, "attributes")}
            for node in (before, after)
        )
        # Deferring or reopening a task can undo a superior's condition just as closing it can.
        change = self._planner.propose(
            "deprecate" if moves else "update", before.node_id, before=old, after=new
        )
        return after if (yield from self._allows(action, change, [before, after])) else None

    def new_note(self, note: TaskNote) -> Steps[TaskNote | None]:
        """Return a note with the next free number, or None if its issue already has that note."""
        id = note.node_id
        if id not in self._notes:
            last = self._planner.board.entries[stored.id_of(IntentNode, id)].notes
            self._notes[id], self._last_note[id] = set(), last
            for number in range(1, last + 1):
                packed = self._graph.get(stored.note_id(id, number))
                if packed and isinstance(known := stored.decode(packed), TaskNote):
                    self._notes[id].add((known.author, known.text, known.created_at))
                yield
        if (note.author, note.text, note.created_at) in self._notes[id]:
            return None
        self._last_note[id] += 1
        return replace(note, number=self._last_note[id])

    def imported_edges(self, source: str, targets: Collection[str]) -> Steps[list[IntentEdge]]:
        """Return the edges from an issue to any of `targets` that were imported from beads."""
        graph, found = self._graph, []
        for slot in graph.edges.targets[graph.slots[source]]:
            if (target := graph.ids[slot]) in targets:
                for packed in edges_of(graph.link(source, target)):
                    edge = stored.edge_from(source, target, packed)
                    if isinstance(edge.metadata, dict) and BEADS_TYPES in edge.metadata:
                        found.append(edge)
            yield
        return found

    def allows_edge(self, action: Action, edge: IntentEdge) -> Steps[bool]:
        nodes = [stored.read_node(self._graph, id) for id in (edge.from_node_id, edge.to_node_id)]
        change = self._planner.propose(action, edge.from_node_id, edge=edge)
        return self._allows(action, change, nodes, edge.edge_type)

    def _allows(
        self, action: Action, change: Proposal, nodes: list[IntentNode], edge_type: str = ""
    ) -> Steps[bool]:
        undoes = yield from self._planner.undoes_condition(change)
        if (
            self._planner.judge(action, nodes, None, edge_type, undoes_condition=undoes).decision
            == "allow"
        ):
            return True
        self.refused.add(change.node_id)
        return False


def _merged(before: IntentNode, given: IntentNode, *, was_edited: bool) -> IntentNode:
    after = replace(given, node_type=before.node_type, key=before.key)
    after.source_refs = before.source_refs
    if _state_in_beads(before) == _state_in_beads(given):
        after.status = before.status  # a task that was finished here stays so
    if was_edited:
        own = {name: it for name, it in before.attributes.items() if name not in _STATE}
        after.attributes = own | given.attributes
        after.assignee, after.verifiers = given.assignee or before.assignee, before.verifiers
        after.criteria = given.criteria or before.criteria
    return after


def _state_in_beads(node: IntentNode) -> list[Any]:
    return [node.attributes.get(name) for name in _STATE]
