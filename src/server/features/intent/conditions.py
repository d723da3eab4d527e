"""Stops an agent from removing the conditions that a superior has put on its work.

A superior is anyone who has or had authority over the graph. The manual and error messages call
such a condition a gate, but in the code that word means only the access gate. The receipts say who
wrote each node and edge. An agent's change needs approval if it would:

- remove or weaken a superior's dependency or `part_of` edge;
- close a node at either end of such an edge, or change who owns, works on or verifies it;
- close or edit a superior's task that has criteria, verifiers or another assignee; or
- edit a superior's decision, plan or other node that something depends on.
"""

from ....shared.contracts.intent_records import PREFIX, IntentEdge, IntentNode, Proposal, Receipt
from ....shared.names import OPERATOR, account_of, agent_name
from ...concurrency.steps import Steps
from ...graph.adjacency import edges_of
from ...graph.model import Graph
from ...runtime.call import Call
from ...store.loaded_graph import Derived
from ..directory.roles import is_self_managing, role_of
from . import stored
from .board import Board, catch_up
from .effects import schedule_change

# Stands for the author of imported nodes and edges, which have no receipts of their own.
_IMPORTED = "@import"
_SCHEDULING_EDGES = ("depends_on", "blocks", "part_of")
TERMS = ("owner", "assignee", "criteria", "verifiers")
_AUTHORS_BYTES = 200


class Authors(Derived):
    """Who made, changed or approved each node and edge."""

    def __init__(self, graph: Graph) -> None:
        self.by_target: dict[str, tuple[str, ...]] = {}
        self.linked: set[str] = set()
        """The edges that have a receipt of their own."""
        self.everyone: set[str] = set()
        self.importers: set[str] = set()
        self._graph = graph
        self._receipts_read = 0

    @property
    def estimated_bytes(self) -> int:
        return _AUTHORS_BYTES * len(self.by_target)

    def read_new_receipts(self) -> Steps[None]:
        while receipt := stored.read(self._graph, Receipt, self._receipts_read + 1):
            self._receipts_read += 1
            actor, action, target = account_of(receipt.actor), receipt.action, receipt.target
            if action == "import":
                self.importers.add(actor)
                self.everyone.add(actor)
            elif action in ("create", "link", "update", "approve") and receipt.decision != "deny":
                if action == "link":
                    self.linked.add(target)
                is_first = action in ("create", "link")
                known = self.by_target.setdefault(target, () if is_first else (_IMPORTED,))
                if receipt.decision == "allow" and actor not in known:
                    self.by_target[target] = (*known, actor)
                    self.everyone.add(actor)
            yield


def authors_of(call: Call) -> Authors:
    """Return the graph's `Authors`. Call `read_new_receipts` on it before use."""
    authors = call.loaded.derived.setdefault(Authors, Authors(call.graph))
    assert isinstance(authors, Authors)
    return authors


class SuperiorsConditions:
    """Decides whether a change by a caller without authority would undo a superior's condition."""

    def __init__(self, call: Call, board: Board) -> None:
        """Raises `NotYet` while the receipts are being read, or the directory is changing."""
        self._agent, self._graph, self._board = call.agent, call.graph, board
        self._authors = authors = authors_of(call)
        catch_up(authors.read_new_receipts())
        directory, among_equals = call.core.gate.directory(), is_self_managing(call)

        def is_superior(agent: str) -> bool:
            """Whether an agent has or had authority here.

            Old boards did not record that, so there anyone who is no longer a writer is assumed to
            have had it.
            """
            if stored.HAD_AUTHORITY + agent in call.graph.metadata:
                return True
            is_here = agent == OPERATOR or directory.is_active(agent_name(agent))
            role = role_of(call, agent) if is_here else None
            return role == "authority" if among_equals else role != "writer"

        self._superiors = set(filter(is_superior, authors.everyone - {account_of(call.agent)}))
        if authors.importers & self._superiors and not among_equals:
            self._superiors.add(_IMPORTED)

    def is_superiors(self, node_id: str) -> bool:
        return not self._superiors.isdisjoint(self._authors.by_target.get(node_id, (_IMPORTED,)))

    def forbid(self, change: Proposal) -> Steps[bool]:
        if not self._superiors or change.action == "create":
            return False
        if edge := change.edge:
            return self._forbid_edge(edge, change.action == "link")
        node = stored.read_node(self._graph, change.node_id)
        before, after = change.before or {}, change.after or {}
        changed = {name for name in before if before[name] != after[name]}
        ends_or_moves = change.action != "update" or not changed.isdisjoint(TERMS)
        if (ends_or_moves or "attributes" in changed) and self._has_terms(node):
            return True
        return ends_or_moves and (yield from self._is_on_superiors_edge(node))

    def _has_terms(self, node: IntentNode) -> bool:
        if not self.is_superiors(node.node_id):
            return False
        if node.node_type != "task":
            return self._board.schedule.has_dependents(self._graph.slots[stored.id_for(node)])
        return bool(
            node.criteria
            or node.verifiers
            or node.assignee not in (None, self._agent, account_of(self._agent))
        )

    def _forbid_edge(self, edge: IntentEdge, adding: bool) -> bool:
        source, target = (self._graph.slots[id] for id in stored.ends_of(edge))
        if not adding:
            return self._is_superiors_edge(edge)
        _, removed = schedule_change(self._board, self._graph, edge, adding=True)
        return bool(removed) and self._joins(source, target)

    def _is_on_superiors_edge(self, node: IntentNode) -> Steps[bool]:
        slot, edges = self._graph.slots[stored.id_for(node)], self._graph.edges
        for others in (edges.targets[slot], edges.sources[slot]):
            for other in others:
                if self._graph.ids[other].startswith(PREFIX) and self._joins(slot, other):
                    return True
                yield
        return False

    def _joins(self, one: int, other: int) -> bool:
        """Whether a superior's edge joins the two."""
        ids = self._graph.ids
        return any(
            self._is_superiors_edge(stored.edge_from(ids[source], ids[target], packed))
            for source, target in ((one, other), (other, one))
            for packed in edges_of(self._graph.edges.link(source, target))
        )

    def _is_superiors_edge(self, edge: IntentEdge) -> bool:
        # An edge that was created together with its node is covered by that node's receipt.
        target = edge.edge_id if edge.edge_id in self._authors.linked else edge.from_node_id
        return edge.edge_type in _SCHEDULING_EDGES and self.is_superiors(target)
