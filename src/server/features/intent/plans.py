"""Creating, changing and linking nodes, and deciding on proposals.

Each change is validated and then judged by policy. It is made, queued as a proposal or denied, and
leaves a receipt in every case.
"""

import re
from collections.abc import Awaitable
from typing import Any
from uuid import uuid4

from msgspec.structs import replace

from ....shared.contracts import intent as ops
from ....shared.contracts.intent_records import (
    NODE_ID_PATTERN,
    Action,
    Amendment,
    EdgeType,
    IntentEdge,
    IntentNode,
    Outcome,
    Proposal,
)
from ....shared.errors import AccessDenied, Conflict, InvalidRequest
from ....shared.names import OPERATOR, account_of
from ....shared.properties import pack
from ....shared.rules import Judgement, strictest
from ...concurrency.steps import Steps
from ...runtime.call import Call, handler
from ...runtime.long_calls import run_steps
from ...runtime.reserved import check_no_look_alikes
from ..directory.roles import is_self_managing, require_authority
from . import stored
from .board import Board
from .conditions import SuperiorsConditions
from .effects import (
    check_first_edges,
    check_task_fields,
    criteria_for,
    effects_of,
    fields_changed_by,
    require_edge,
)
from .writer import Effect, IntentWriter, agent_called

PendingOutcome = Outcome | Awaitable[Outcome]


class Planner(IntentWriter):
    def __init__(self, call: Call) -> None:
        """Raises `NotYet` while the board or the directory is not ready."""
        super().__init__(call)
        is_free = self.role == "authority" or isinstance(call.request, ops.CreateIntent)
        self._conditions = None if is_free else SuperiorsConditions(call, self.board)

    def undoes_condition(self, change: Proposal) -> Steps[bool]:
        return self._conditions is not None and (yield from self._conditions.forbid(change))

    def propose(self, action: Action, node_id: str, **details: Any) -> Proposal:
        id = node_id if action == "create" else stored.new_id(self.graph, "proposal")
        call = self.call
        return Proposal(id, action, call.agent, self.now, node_id, reason=call.cause, **details)

    def new_edge(self, source: str, target: str, type: EdgeType, metadata: Any) -> IntentEdge:
        return IntentEdge(str(uuid4()), source, target, type, metadata, self.now)


@handler
def create(call: Call, request: ops.CreateIntent) -> PendingOutcome:
    return run_steps(call, lambda _: _create(Planner(call), request), Board)


@handler
def update(call: Call, request: ops.UpdateIntent) -> PendingOutcome:
    def steps(planner: Planner) -> Steps[Outcome]:
        node = stored.read_node(planner.graph, request.node_id)
        if request.if_updated_at not in (None, node.updated_at):
            raise _stale_read(node)
        given = request.amendment
        amendment = replace(
            given,
            owner=given.owner and agent_called(call, given.owner),
            assignee=given.assignee and planner.address(given.assignee),
            verifiers=given.verifiers and [*map(planner.address, given.verifiers)],
        )
        if amendment.assignee not in (None, "", node.assignee):
            planner.check_assignee(amendment.assignee)
            _check_not_held(planner, node, amendment.assignee)
        return _amend(planner, request, "update", amendment)

    return run_steps(call, lambda _: steps(Planner(call)), Board)


@handler
def close(call: Call, request: ops.CloseIntent) -> PendingOutcome:
    amendment = Amendment(source_refs=request.source_refs)
    return run_steps(
        call, lambda _: _amend(Planner(call), request, request.action, amendment), Board
    )


@handler
def link(call: Call, request: ops.LinkIntents) -> PendingOutcome:
    return run_steps(call, lambda _: _relate(Planner(call), request), Board)


@handler
def unlink(call: Call, request: ops.UnlinkIntents) -> PendingOutcome:
    return run_steps(call, lambda _: _relate(Planner(call), request), Board)


@handler
def decide(call: Call, request: ops.DecideProposal) -> PendingOutcome:
    if not is_self_managing(call):
        require_authority(call, "decide on proposals")
    return run_steps(call, lambda _: _decide(Planner(call), request), Board)


def _create(planner: Planner, request: ops.CreateIntent) -> Steps[Outcome]:
    graph, owner = planner.graph, request.owner
    if stored.HOLDS_INTENT not in graph.metadata:
        yield from check_no_look_alikes(graph, stored.PREFIXES[IntentNode])
    node = IntentNode(
        node_id=request.node_id or stored.new_id(graph, request.node_type),
        node_type=request.node_type,
        status="active",
        priority=request.priority,
        owner=planner.call.agent if owner is None else agent_called(planner.call, owner),
        source_refs=request.source_refs,
        attributes=request.attributes,
        created_at=planner.now,
        updated_at=planner.now,
        key=request.key,
        criteria=criteria_for(request.criteria, request.verifiers),
        verifiers=[*map(planner.address, request.verifiers)],
        assignee=planner.address(request.assignee) if request.assignee else None,
    )
    check_new_node(planner, node)
    planner.check_assignee(node.assignee)
    targets: list[tuple[str, EdgeType]] = [(id, "depends_on") for id in request.depends_on]
    if request.parent is not None:
        targets.append((request.parent, "part_of"))
    edges = [planner.new_edge(node.node_id, *target, {}) for target in dict.fromkeys(targets)]
    yield from check_first_edges(planner, node, edges)

    judgements = [planner.judge("create", [node], request)]
    for edge in edges:
        ends = [node, stored.read_node(graph, edge.to_node_id)]
        judgements.append(planner.judge("link", ends, request, edge.edge_type))
        yield
    change = planner.propose("create", node.node_id, edges=edges)
    return _enact(planner, change, strictest(judgements), [node, *edges])


def check_new_node(writer: IntentWriter, node: IntentNode) -> None:
    if not re.fullmatch(NODE_ID_PATTERN, node.node_id):
        raise InvalidRequest(f"{node.node_id[:80]!r} is no id: use letters, digits, '.', '_', '-'")
    check_task_fields(node)
    stored.check_content(node, node.attributes)
    if stored.HOLDS_INTENT in writer.graph.metadata and stored.is_taken(writer.graph, node.node_id):
        raise Conflict(f"{node.node_id} exists already: update it, or choose another id")
    if node.key in writer.board.keys:
        raise Conflict(
            f"the key {node.key!r} belongs to {writer.board.keys[node.key]}: use that node"
        )


def _amend(
    planner: Planner,
    request: ops.UpdateIntent | ops.CloseIntent,
    action: Action,
    amendment: Amendment,
) -> Steps[Outcome]:
    change = planner.propose(action, request.node_id, amendment=amendment)
    effects = yield from effects_of(planner, change)
    if not effects:
        return Outcome(request.node_id, "allow", "nothing changes", None)
    # Judge the node both before and after, so that a change cannot move it out of a rule's scope.
    states = [stored.read_node(planner.graph, request.node_id), *effects]
    nodes = [state for state in states if isinstance(state, IntentNode)]
    change.before, change.after = (fields_changed_by(change, node) for node in nodes)
    undoes = yield from planner.undoes_condition(change)
    return _enact(
        planner, change, planner.judge(action, nodes, request, undoes_condition=undoes), effects
    )


def _relate(planner: Planner, request: ops.LinkIntents | ops.UnlinkIntents) -> Steps[Outcome]:
    ends = request.from_node_id, request.to_node_id
    edge = planner.new_edge(*ends, request.edge_type, {})
    if isinstance(request, ops.LinkIntents):
        edge.metadata = request.metadata
        stored.check_content(edge, edge.metadata)
        change = planner.propose("link", ends[0], edge=edge)
    else:
        change = planner.propose("unlink", ends[0], edge=require_edge(planner.graph, edge))
    effects = yield from effects_of(planner, change)
    nodes = [stored.read_node(planner.graph, end) for end in ends]
    undoes = yield from planner.undoes_condition(change)
    judgement = planner.judge(
        change.action, nodes, request, edge.edge_type, undoes_condition=undoes
    )
    return _enact(planner, change, judgement, effects)


def _enact(
    planner: Planner, change: Proposal, judgement: Judgement, effects: list[Effect]
) -> Outcome:
    if judgement.decision == "deny":
        effects = []
    elif judgement.decision == "ask":
        planner.check_room_for_proposals(1)
        # `before` and `after` repeat other fields, so they do not count towards the size limit.
        stored.check_content(replace(change, before=None, after=None))
        created = effects[:1] if change.action == "create" else []
        effects = [*(replace(node, status="proposed") for node in created), change]
    return _conclude(planner, change.action, change, judgement, effects)


def _decide(planner: Planner, request: ops.DecideProposal) -> Steps[Outcome]:
    proposal = stored.read_proposal(planner.graph, request.proposal_id)
    if proposal.state != "waiting":
        by = f", by {proposal.decided_by}" if proposal.decided_by else ""
        raise Conflict(f"proposal {proposal.proposal_id} was {proposal.state} already{by}")
    node = stored.read_node(planner.graph, proposal.node_id)
    if request.if_updated_at not in (None, node.updated_at):
        raise _stale_read(node)
    reason = f"{proposal.action} proposed by {proposal.proposer}"
    decided = planner.decided(proposal, request.ruling)
    if request.ruling == "approved":
        if planner.is_own_work(proposal.proposer) and proposal.proposer != OPERATOR:
            raise AccessDenied("no agent approves its own proposal: ask another with authority")
        effects = yield from effects_of(planner, proposal)
        if effects and request.if_updated_at is None:
            _check_unchanged(proposal, node)
        if (yield from planner.undoes_condition(proposal)):
            raise AccessDenied("that would lift a superior's gate: ask the manager or the operator")
        return _conclude(
            planner, "approve", proposal, Judgement("allow", reason), [*effects, decided]
        )

    effects, key = [], None
    if proposal.action == "create":
        # Free the key. Otherwise any reader could reserve a key for ever by proposing a node.
        key = node.key
        effects.append(replace(node, status="deprecated", key=None, updated_at=planner.now))
    outcome = _conclude(planner, "deny", proposal, Judgement("deny", reason), [*effects, decided])
    if key is not None:
        del planner.board.keys[key]
    return outcome


def _check_unchanged(proposal: Proposal, node: IntentNode) -> None:
    """Refuse an approval that would overwrite a change made after the proposal."""
    # Compare times only for old proposals that have no `before`, since an import can backdate a
    # node.
    is_earlier = proposal.before is None and node.updated_at <= proposal.created_at
    if proposal.amendment is None or is_earlier:
        return
    now, before = fields_changed_by(proposal, node), proposal.before or {}
    # Being approved in the meantime does not count as a change to the node.
    if (before.get("status"), node.status) == ("proposed", "active"):
        return
    if changed := [name for name in now if pack(now[name]) != pack(before.get(name))]:
        raise Conflict(
            f"{node.node_id} has changed since this was proposed, in its {' and '.join(changed)}:"
            " deny the proposal, or read the node and approve with"
            f" if_updated_at={node.updated_at.isoformat()}"
        )


def _check_not_held(planner: Planner, node: IntentNode, assignee: str | None) -> None:
    """Refuse to assign a task that another is working on, as the assignee could not claim it."""
    entry = planner.board.entries[stored.id_for(node)]
    holder = planner.board.holder_of(entry)
    is_held = holder and planner.board.state_of(entry) == "in_progress"
    if holder and is_held and assignee not in (holder, account_of(holder)):
        raise Conflict(f"{holder} has claimed {node.node_id}: take it back before you assign it")


def _stale_read(node: IntentNode) -> Conflict:
    return Conflict(f"{node.node_id} was updated at {node.updated_at.isoformat()}: read it again")


def _conclude(
    writer: IntentWriter, action: str, change: Proposal, judgement: Judgement, effects: list[Effect]
) -> Outcome:
    target = change.edge.edge_id if change.edge else change.node_id
    receipt = writer.receipt(action, target, judgement)
    waiting = change.proposal_id if judgement.decision == "ask" else None
    outcome = Outcome(target, judgement.decision, judgement.rule, receipt.number, waiting)
    writer.write([*effects, receipt], outcome)
    return outcome
