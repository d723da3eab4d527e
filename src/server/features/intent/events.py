"""The board's history: the graph's log, interpreted as who did what to which node."""

from functools import partial
from typing import Any

import msgspec

from ....shared.contracts import intent as ops
from ....shared.contracts.events import Change, DropEdge, Event, PutEdge, PutNode
from ....shared.contracts.intent_records import (
    PREFIX,
    Attempt,
    IntentEvent,
    IntentNode,
    Receipt,
    TaskNote,
)
from ....shared.contracts.records import Listing
from ....shared.properties import pack, unopened
from ...concurrency.waiting import when_ready
from ...graph.listing import parse_cursor
from ...graph.paging import Page
from ...runtime.call import Call, handler
from ..history.past_log import PastLog
from ..history.revisions import events_about, node_at
from . import stored
from .board import board_of
from .writer import agent_called

# The most events that one page looks through. A page with few matches may thus be short.
_SCANNED_EVENTS = 10_000
_TRACKED_CHANGES = 512
_LEASE_RULE = "a lease needs only access"

State = dict[str, Any] | None


@handler
async def list_events(call: Call, request: ops.ListIntentEvents) -> Listing[IntentEvent]:
    return await call.feature(PastLog).consistent(request.graph, partial(_page, call, request))


async def _page(call: Call, request: ops.ListIntentEvents) -> Listing[IntentEvent]:
    ids = None if request.node_id is None else await _ids_of(call, request.node_id)
    actor = await when_ready(lambda: request.actor and agent_called(call, request.actor))
    graph = await call.ready()
    (after,), latest = parse_cursor(request.cursor, 1), graph.version
    # Before the graph had a board, anyone could write nodes with such ids.
    board_start = graph.metadata.get(stored.HOLDS_INTENT, latest + 1) - 1
    after = max(after, board_start, call.loaded.horizon)
    records = _Records(call, knows_all=after == board_start)

    page = Page[IntentEvent](request.limit)
    async for logged in events_about(call, ids, after, latest, whole=True):
        event = logged.event
        scanned = request.node_id is None and event.version > after + _SCANNED_EVENTS
        if scanned or page.is_full:
            return page.listing(str(event.version - 1))
        if actor in (None, event.actor):
            found = await _interpret(records, event)
            if found and request.node_id in (None, found.target):
                page.add(found, len(pack(found)))
        records.apply(event)
    return page.listing()


async def _ids_of(call: Call, node_id: str) -> list[str]:
    """Return the ids of a node's own record, of its attempt and of its notes."""

    def count_notes() -> int:
        call.core.gate.admit(call)
        entry = board_of(call).entries.get(stored.id_of(IntentNode, node_id))
        return entry.notes if entry else 0

    notes = (stored.note_id(node_id, number + 1) for number in range(await when_ready(count_notes)))
    return [stored.id_of(IntentNode, node_id), stored.id_of(Attempt, node_id), *notes]


class _Records:
    """The board's records as the events that were read so far have left them.

    They give each event's `before_state`, which would otherwise take a search of the log.
    """

    def __init__(self, call: Call, *, knows_all: bool) -> None:
        """`knows_all` says that reading began at the board's first event."""
        self._call, self._knows_all = call, knows_all
        self._packed: dict[str, bytes] = {}

    def apply(self, event: Event) -> None:
        if len(event.changes) > _TRACKED_CHANGES:  # such as an import, which is too large to keep
            self._packed, self._knows_all = {}, False
            return
        for change in event.changes:
            if type(change) is PutNode and change.id.startswith(PREFIX):
                self._packed[change.id] = change.packed

    async def before(self, id: str, version: int) -> bytes | None:
        if id in self._packed or self._knows_all:
            return self._packed.get(id)
        found = await node_at(self._call, id, version - 1)
        return found[0] if found else None


async def _interpret(earlier: _Records, event: Event) -> IntentEvent | None:
    # Every write to the board stores a result, so large plain batches are skipped unread.
    if event.result is None:
        return None
    records = [
        stored.decode(change.packed)
        for change in event.changes
        if type(change) is PutNode and change.id.startswith(PREFIX)
    ]
    match records:
        case [*_, Receipt(action=action, target=target, decision=decision, rule=rule)]:
            pass
        case [Attempt(last_action=action, node_id=target)]:
            decision, rule = "allow", _LEASE_RULE
        case [TaskNote(node_id=target)]:
            action, decision, rule = "note", "allow", "a note needs only access"
        case _:
            return None
    states = await _states(earlier, event.changes[0], event.version)
    return IntentEvent(
        event.version, event.time, event.actor, action, target, *states, decision, rule, event.cause
    )


async def _states(earlier: _Records, subject: Change, version: int) -> tuple[State, State]:
    match subject:
        case PutNode() if not subject.id.startswith(stored.PREFIXES[Receipt]):
            before = await earlier.before(subject.id, version)
            return unopened(before) if before else None, unopened(subject.packed)
        case PutEdge():
            edge = stored.edge_from(subject.source, subject.target, subject.packed)
            return None, msgspec.structs.asdict(edge)
        case DropEdge():
            source, target = stored.bare(subject.source), stored.bare(subject.target)
            return {"from_node_id": source, "to_node_id": target, "edge_type": subject.type}, None
    return None, None
