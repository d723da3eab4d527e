"""The agent's tasks in the daemon: all of its own graph's, and those of its teams' graphs that it
owns or has claimed."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from ....client.api.graph import Graph
from ....client.api.modes import Blocking
from ....shared.contracts.intent_records import PREFIX, Attempt, IntentNode, SourceRef
from ....shared.errors import Conflict
from ....shared.limits import MAX_LEASE_SECS
from .. import markdown
from ..replacing import Changed
from ..tasks import State
from .run import CAUSE

_TITLE_KEYS = ("title", "name", "text")
_BLOCKED = "blocked"
"""The attribute that keeps a person's `[!]`."""
_CLOSED: dict[str, State] = {"completed": "done", "deprecated": "cancelled"}


class BoardTask(Struct):
    graph: Graph[Blocking]
    node: IntentNode
    attempt: Attempt | None
    """The latest claim, unless it was given up or failed."""
    waits_for: list[IntentNode]
    is_blocked: bool = False

    @property
    def title(self) -> str:
        """As it reads back from a file."""
        return markdown.unescaped(markdown.escaped(_title_of(self.node)))

    @property
    def state(self) -> State:
        if closed := _CLOSED.get(self.node.status):
            return closed
        if _attributes(self.node).get(_BLOCKED) is True or self.node.status == "proposed":
            return "blocked"
        if self.attempt:
            return "doing"
        return "blocked" if self.is_blocked else "todo"

    def retitle(self, title: str, source: SourceRef) -> None:
        self._amend({"title": title}, source)

    def move(self, state: State, source: SourceRef) -> None:
        """Raises `Conflict` or `AccessDenied` if the daemon does not make the change now."""
        intent, id = self.graph.intent, self.node.node_id
        if self.node.status in _CLOSED:
            raise Conflict(f"a task that is {self.state} cannot be reopened: add another")
        if state == "cancelled":
            _require_made(intent.deprecate(id, source_refs=[source], cause=CAUSE).proposal_id)
            return
        if (state == "blocked") != (_attributes(self.node).get(_BLOCKED) is True):
            self._amend({_BLOCKED: state == "blocked"}, source)
        if state == "todo" and self.attempt:
            intent.release(self.attempt, cause=CAUSE)
        elif state in ("doing", "done"):
            lease = self.attempt or intent.claim(id, lease_secs=MAX_LEASE_SECS)
            if (
                lease
                and state == "done"
                and intent.report(lease, [source], cause=CAUSE) != "completed"
            ):
                raise Conflict("it is reported, and waits for its verifiers")

    def _amend(self, changes: dict[str, Any], source: SourceRef) -> None:
        intent, id = self.graph.intent, self.node.node_id
        node = intent.get(id)
        if _title_of(node) != _title_of(self.node):
            raise Changed(f"task {id} changed in the daemon during the sync")
        attributes = _attributes(node) | changes
        for proposal in intent.proposals():
            change = proposal.amendment
            if proposal.node_id == id and change and change.attributes == attributes:
                _require_made(proposal.proposal_id)
        sources = [] if source in node.source_refs else [source]
        outcome = intent.update(
            id, attributes, source_refs=sources, if_updated_at=node.updated_at, cause=CAUSE
        )
        _require_made(outcome.proposal_id)
        self.node = msgspec.structs.replace(node, attributes=attributes)


def read_board_tasks(graphs: list[Graph[Blocking]], agent: str) -> dict[str, BoardTask]:
    """By id, in the order in which they would be claimed. The first graph is the agent's own."""
    tasks = [
        task
        for graph in graphs
        for task in _tasks_in(graph)
        if graph is graphs[0] or agent in (task.node.owner, task.attempt and task.attempt.holder)
    ]
    tasks.sort(key=lambda task: (-task.node.priority, task.node.created_at))
    return {task.node.node_id: task for task in tasks}


def _tasks_in(graph: Graph[Blocking]) -> Iterator[BoardTask]:
    nodes = {PREFIX + node.node_id: node for node in graph.intent.find()}
    tasks = {
        PREFIX + task.node.node_id: BoardTask(
            graph, task.node, task.attempt if task.holder else None, [], bool(task.blocked_by)
        )
        for task in graph.intent.tasks()
    }
    if not tasks:
        return
    orders = [(edge.target, edge.source) for edge in graph.iter_edges("depends_on")]
    orders += [(edge.source, edge.target) for edge in graph.iter_edges("blocks")]
    for before, after in sorted({*orders}):
        if before in nodes and after in tasks:
            tasks[after].waits_for.append(nodes[before])
    yield from tasks.values()


def title_in(attributes: object) -> str:
    named = map(attributes.get, _TITLE_KEYS) if isinstance(attributes, dict) else [attributes]
    return next((text for text in named if isinstance(text, str) and text.strip()), "")


def _title_of(node: IntentNode) -> str:
    return title_in(node.attributes) or "(untitled)"


def _attributes(node: IntentNode) -> dict[str, Any]:
    return node.attributes if isinstance(node.attributes, dict) else {"value": node.attributes}


def _require_made(proposal_id: str | None) -> None:
    if proposal_id:
        raise Conflict(f"the change waits for approval, as proposal {proposal_id}")
