"""Where an intent write is made: the change and its receipt in one event, then the board."""

from datetime import UTC, datetime

from ....shared.contracts.events import Change, DropEdge, Mark
from ....shared.contracts.intent_records import IntentEdge, Receipt
from ....shared.names import Kind
from ....shared.receipts import digest
from ....shared.rules import Judgement
from ...runtime.call import Call
from ...runtime.derived import updating
from ...runtime.gate import denial
from ...runtime.roles import role_of
from . import stored
from .board import board_of
from .feature import Intent

Effect = stored.Stored | IntentEdge | DropEdge


class IntentWriter:
    def __init__(self, call: Call) -> None:
        """May raise `NotYet`."""
        self.call = call
        self.graph = call.graph
        self.role = role_of(call)
        if self.role == "reader" and call.loaded.kind is not Kind.TEAM:
            raise denial(call.agent, call.request, "outside a team's graph it takes a write grant")
        self.board = board_of(call)
        self.now = datetime.now(UTC)

    def receipt(self, action: str, target: str, judgement: Judgement) -> Receipt:
        """The next in the chain. It counts once it is written."""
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
            log_hash=self.graph.head.hex(),
            previous=digest(last) if last else "",
        )
        self.call.feature(Intent).signer.sign(receipt)
        return receipt

    def write(self, effects: list[Effect], result: object) -> None:
        """The first effect is what the event is about. `result` is what a resend gets."""
        changes = list(map(_change_for, effects))
        if stored.HOLDS_INTENT not in self.graph.marks:
            changes.append(Mark(stored.HOLDS_INTENT, self.graph.version + 1))
        self.call.write(changes, result)
        with updating(self.call.loaded, self.board):
            for effect in effects:
                self._note(effect)

    def _note(self, effect: Effect) -> None:
        match effect:
            case IntentEdge():
                self.board.note_edge(*stored.ends_of(effect), effect.edge_type, added=True)
            case DropEdge():
                self.board.note_edge(effect.source, effect.target, effect.type or "", added=False)
            case _:
                self.board.note(stored.id_for(effect), effect)


def _change_for(effect: Effect) -> Change:
    if isinstance(effect, DropEdge):
        return effect
    return stored.put_edge(effect) if isinstance(effect, IntentEdge) else stored.put(effect)
