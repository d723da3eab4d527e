"""Writes a change to the board and its receipt as one event, and then updates the board's index."""

from datetime import UTC, datetime
from typing import TypeGuard

from msgspec.structs import replace

from ....shared.contracts import intent as ops
from ....shared.contracts.events import Change, DropEdge, Mark
from ....shared.contracts.intent_records import (
    HAS_BOARD,
    Action,
    Attempt,
    IntentEdge,
    IntentNode,
    Proposal,
    Receipt,
    Ruling,
)
from ....shared.errors import Conflict, LimitExceeded
from ....shared.limits import MAX_WAITING_PROPOSALS
from ....shared.names import HUMAN, OPERATOR, account_of, agent_name
from ....shared.receipts import digest
from ....shared.rules import Judgement
from ...runtime.call import Call
from ...runtime.derived import updating
from ..directory.roles import has_left, is_self_managing, require_worker
from ..sessions.stored import named_session
from . import policy, stored
from .board import OPEN, Board, board_of
from .feature import Intent

Effect = stored.Stored | IntentEdge | DropEdge
Gated = ops.CreateIntent | ops.UpdateIntent | ops.CloseIntent | ops.LinkIntents | ops.UnlinkIntents


class IntentWriter:
    def __init__(self, call: Call) -> None:
        """Raises `NotYet` while the board or the directory is not ready."""
        self.call = call
        self.graph = call.graph
        self.role = require_worker(call)
        self.directory = call.core.gate.directory()
        self.board = board_of(call)
        self.now = datetime.now(UTC)
        self._sets_goals = self.role == "authority" or is_self_managing(call)

    def judge(
        self,
        action: Action,
        nodes: list[IntentNode],
        request: Gated | None = None,
        edge_type: str = "",
        *,
        undoes_condition: bool = False,
    ) -> Judgement:
        """Return policy's decision on a change to these nodes.

        `undoes_condition` says that the change would undo a condition that a superior has set.
        """
        facts = {
            "actor": account_of(self.call.agent),
            "role": self.role,
            "graph": self.call.request.graph,
            "action": action,
            "edge_type": edge_type,
        }
        given = policy.PolicyInput(facts, self._sets_goals, undoes_condition)
        if request:
            given = given._replace(propose=request.propose, ruling=request.policy_decision)
        return policy.decide(self.call.feature(Intent).rules, given, nodes)

    def is_own_work(self, author: str) -> bool:
        """Whether the caller would be judging itself if it approved or verified `author`'s work.

        Sessions of one account count as different agents only in a team that runs itself. Anywhere
        else an agent could get round a review by opening a second session.
        """
        agent = self.call.agent
        if is_self_managing(self.call):
            return agent == author
        return account_of(agent) == account_of(author)

    def address(self, name: str) -> str:
        """Return the agent id that a verifier's or an assignee's name stands for.

        That is the name itself, unless it is `human` or the short name of a session of this board.
        """
        is_operator = name == HUMAN and self.directory.entry(agent_name(name)) is None
        return OPERATOR if is_operator else agent_called(self.call, name)

    def check_agent(self, agent: str | None) -> None:
        """Refuse an unknown agent, since a task assigned to a mistyped name would wait for ever."""
        if agent and agent != OPERATOR:
            self.directory.require(agent_name(agent))

    def check_assignee(self, agent: str | None) -> None:
        """Refuse an assignee that could never claim the task."""
        self.check_agent(agent)
        if agent and has_left(self.call, agent):
            raise Conflict(
                f"{agent} may not work in {self.call.request.graph!r}: add it to the team or grant"
                " it write access, and then assign the task"
            )

    def check_room_for_proposals(self, count: int) -> None:
        if self.board.proposals_by[account_of(self.call.agent)] + count > MAX_WAITING_PROPOSALS:
            raise LimitExceeded(
                f"{self.call.agent} may have {MAX_WAITING_PROPOSALS} proposals waiting in a graph:"
                " have some approved or denied first"
            )

    def decided(self, proposal: Proposal, ruling: Ruling) -> Proposal:
        return replace(
            proposal,
            state=ruling,
            decided_by=self.call.agent,
            decided_at=self.now,
            decision_reason=self.call.cause,
        )

    def receipt(self, action: str, target: str, judgement: Judgement) -> Receipt:
        """Return the next signed receipt of the chain. The caller must write it."""
        last = stored.read(self.graph, Receipt, self.board.receipts)
        receipt = Receipt(
            graph=self.call.request.graph,
            number=self.board.receipts + 1,
            time=self.now.isoformat(),
            actor=self.call.agent,
            action=action,
            target=target,
            decision=judgement.decision,
            rule=judgement.rule,
            log_hash=self.call.loaded.end_run().hex(),
            previous=digest(last) if last else "",
        )
        self.call.feature(Intent).signer.sign(receipt)
        return receipt

    def missing_metadata(self) -> list[Change]:
        metadata_changes = [
            Mark(stored.HOLDS_INTENT, self.graph.version + 1),
            Mark(HAS_BOARD, True, True),
        ]
        if self.role == "authority":
            metadata_changes.append(Mark(stored.HAD_AUTHORITY + account_of(self.call.agent), True))
        return [change for change in metadata_changes if change.key not in self.graph.metadata]

    def write(self, effects: list[Effect], result: object) -> None:
        """Write records as one event, and update the index.

        The board's history shows the first of `effects` as the event's subject. `result` is the
        reply that a resent request gets.
        """
        loaded, board = self.call.loaded, self.board
        over = (stored.lease_key(it.node_id) for it in effects if _ends_heartbeats(it))
        metadata_changes = [Mark(key, None) for key in over if key in self.graph.metadata]
        self.call.write(
            [*map(change_for, effects), *metadata_changes, *self.missing_metadata()], result
        )
        with updating(loaded, board):
            for effect in effects:
                if isinstance(effect, IntentEdge):
                    board.note_edges(*stored.ends_of(effect))
                elif isinstance(effect, DropEdge):
                    board.note_edges(effect.source, effect.target)
                else:
                    board.note(stored.id_for(effect), effect)
        if board.schedule.ignored and any(isinstance(effect, DropEdge) for effect in effects):
            # Removing an edge may have broken a cycle, so rebuild the schedule with nothing
            # ignored.
            del loaded.derived[Board]


def agent_called(call: Call, name: str) -> str:
    """Return the id of the board's session that has this short name, or else the name itself."""
    session = named_session(call.graph, name)
    is_registered = session and call.core.gate.directory().entry(agent_name(name))
    return session.id if session and not is_registered else name


def _ends_heartbeats(effect: Effect) -> TypeGuard[Attempt | IntentNode]:
    is_closed = isinstance(effect, IntentNode) and effect.status not in OPEN
    return is_closed or isinstance(effect, Attempt)


def change_for(effect: Effect) -> Change:
    if isinstance(effect, DropEdge):
        return effect
    return stored.put_edge(effect) if isinstance(effect, IntentEdge) else stored.put(effect)
