"""The policy gate: a change is checked, judged, and then made, queued or only given a receipt."""

from collections.abc import Awaitable
from uuid import uuid4

from msgspec.structs import replace

from ....shared.contracts import intent as ops
from ....shared.contracts.intent_records import (
    Action,
    Amendment,
    IntentEdge,
    IntentNode,
    Outcome,
    Proposal,
)
from ....shared.errors import AccessDenied, Conflict, InvalidRequest, LimitExceeded, NotFound
from ....shared.limits import MAX_WAITING_PROPOSALS
from ....shared.names import OPERATOR
from ....shared.rules import Judgement
from ...concurrency.steps import Steps
from ...graph.model import Graph
from ...runtime.call import Call, handler
from ...runtime.long_calls import run_steps
from ...runtime.reserved import check_no_look_alikes
from ...runtime.roles import require_authority
from . import policy, stored
from .board import Board
from .effects import effects_of, require_edge
from .feature import Intent
from .writer import Effect, IntentWriter

Gated = ops.CreateIntent | ops.UpdateIntent | ops.CloseIntent | ops.LinkIntents | ops.UnlinkIntents
Answer = Outcome | Awaitable[Outcome]


@handler
def create(call: Call, request: ops.CreateIntent) -> Answer:
    return run_steps(call, lambda _: _create(IntentWriter(call), request), Board)


@handler
def update(call: Call, request: ops.UpdateIntent) -> Answer:
    def begin(_: Graph) -> Steps[Outcome]:
        writer = IntentWriter(call)
        updated_at = stored.read_node(writer.graph, request.node_id).updated_at
        if request.if_updated_at not in (None, updated_at):
            raise Conflict(
                f"{request.node_id} was updated at {updated_at.isoformat()}: read it again"
            )
        return _amend(writer, request, "update", request.amendment)

    return run_steps(call, begin, Board)


@handler
def close(call: Call, request: ops.CloseIntent) -> Answer:
    amendment = Amendment(source_refs=request.source_refs)
    return run_steps(
        call, lambda _: _amend(IntentWriter(call), request, request.action, amendment), Board
    )


@handler
def link(call: Call, request: ops.LinkIntents) -> Answer:
    return run_steps(call, lambda _: _relate(IntentWriter(call), request), Board)


@handler
def unlink(call: Call, request: ops.UnlinkIntents) -> Answer:
    return run_steps(call, lambda _: _relate(IntentWriter(call), request), Board)


@handler
def decide(call: Call, request: ops.DecideProposal) -> Answer:
    def begin(_: Graph) -> Steps[Outcome]:
        require_authority(call, "decide on proposals")
        return _decide(IntentWriter(call), request)

    return run_steps(call, begin, Board)


def _create(writer: IntentWriter, request: ops.CreateIntent) -> Steps[Outcome]:
    if request.node_type != "task" and (request.criteria or request.verifiers):
        raise InvalidRequest("only a task has criteria and verifiers")
    if stored.HOLDS_INTENT not in writer.graph.marks:
        yield from check_no_look_alikes(writer.graph, stored.PREFIXES[IntentNode])
    node = IntentNode(
        node_id=request.node_id or str(uuid4()),
        node_type=request.node_type,
        status="active",
        priority=request.priority,
        owner=writer.call.agent if request.owner is None else request.owner,
        source_refs=request.source_refs,
        attributes=request.attributes,
        created_at=writer.now,
        updated_at=writer.now,
        key=request.key,
        criteria=list(dict.fromkeys(request.criteria)),
        verifiers=request.verifiers,
    )
    stored.check_content(node, node.attributes)
    if any(
        stored.id_of(kind, node.node_id) in writer.graph.slots for kind in (IntentNode, Proposal)
    ):
        raise Conflict(f"{node.node_id} exists already: update it, or choose another id")
    if node.key in writer.board.keys:
        raise Conflict(
            f"the key {node.key!r} belongs to {writer.board.keys[node.key]}: use that node"
        )
    change = Proposal(node.node_id, "create", writer.call.agent, writer.now, node.node_id)
    return _pass_gate(writer, request, change, [node], [node])


def _amend(
    writer: IntentWriter,
    request: ops.UpdateIntent | ops.CloseIntent,
    action: Action,
    amendment: Amendment,
) -> Steps[Outcome]:
    change = Proposal(
        str(uuid4()), action, writer.call.agent, writer.now, request.node_id, amendment
    )
    effects = yield from effects_of(writer, change)
    if not effects:
        return Outcome(request.node_id, "allow", "nothing changes", None)
    # As it is and as it would be: a change must not carry a node out of a rule's reach, or into it.
    states = [stored.read_node(writer.graph, request.node_id), *effects]
    return _pass_gate(
        writer, request, change, effects, [s for s in states if type(s) is IntentNode]
    )


def _relate(writer: IntentWriter, request: ops.LinkIntents | ops.UnlinkIntents) -> Steps[Outcome]:
    ends = request.from_node_id, request.to_node_id
    change = Proposal(str(uuid4()), "link", writer.call.agent, writer.now, ends[0])
    if isinstance(request, ops.LinkIntents):
        change.edge = IntentEdge(
            str(uuid4()), *ends, request.edge_type, request.metadata, writer.now
        )
        stored.check_content(change.edge, request.metadata)
    else:
        change.action, change.edge = "unlink", require_edge(writer.graph, *ends, request.edge_type)
    effects = yield from effects_of(writer, change)
    nodes = [stored.read_node(writer.graph, end) for end in ends]
    return _pass_gate(writer, request, change, effects, nodes)


def _pass_gate(
    writer: IntentWriter,
    request: Gated,
    change: Proposal,
    effects: list[Effect],
    nodes: list[IntentNode],
) -> Outcome:
    facts = {
        "actor": change.proposer,
        "role": writer.role,
        "graph": request.graph,
        "action": change.action,
        "edge_type": change.edge.edge_type if change.edge else "",
    }
    rules = writer.call.feature(Intent).rules
    judgement = policy.decide(rules, facts, nodes, request.propose, request.policy_decision)
    if judgement.decision == "deny":
        effects = []
    elif judgement.decision == "ask":
        if writer.board.proposals_by[change.proposer] >= MAX_WAITING_PROPOSALS:
            raise LimitExceeded(
                f"{change.proposer} has {MAX_WAITING_PROPOSALS} proposals waiting in this graph:"
                " have some approved or denied first"
            )
        stored.check_content(change)
        effects = [replace(nodes[0], status="proposed")] if change.action == "create" else []
        effects.append(change)
    return _conclude(writer, change.action, change, judgement, effects)


def _decide(writer: IntentWriter, request: ops.DecideProposal) -> Steps[Outcome]:
    proposal = stored.read(writer.graph, Proposal, request.proposal_id)
    if proposal is None:
        raise NotFound(f"proposal {request.proposal_id!r} not found: list the proposals")
    if proposal.state != "waiting":
        raise Conflict(f"proposal {proposal.proposal_id} was {proposal.state} already")
    reason = f"{proposal.action} proposed by {proposal.proposer}"
    decided = replace(proposal, state=request.ruling)
    if request.ruling == "approved":
        if writer.call.agent == proposal.proposer != OPERATOR:  # nobody is above the operator
            raise AccessDenied("no agent approves its own proposal: ask another with authority")
        effects = yield from effects_of(writer, proposal)
        return _conclude(
            writer, "approve", proposal, Judgement("allow", reason), [*effects, decided]
        )

    effects, key = [], None
    if proposal.action == "create":
        node = stored.read_node(writer.graph, proposal.node_id)
        key = node.key  # given up, or any reader could take a key for good
        effects.append(replace(node, status="deprecated", key=None, updated_at=writer.now))
    outcome = _conclude(writer, "deny", proposal, Judgement("deny", reason), [*effects, decided])
    if key is not None:
        del writer.board.keys[key]
    return outcome


def _conclude(
    writer: IntentWriter, action: str, change: Proposal, judgement: Judgement, effects: list[Effect]
) -> Outcome:
    target = change.edge.edge_id if change.edge else change.node_id
    receipt = writer.receipt(action, target, judgement)
    waiting = change.proposal_id if judgement.decision == "ask" else None
    outcome = Outcome(target, judgement.decision, judgement.rule, receipt.number, waiting)
    writer.write([*effects, receipt], outcome)
    return outcome
