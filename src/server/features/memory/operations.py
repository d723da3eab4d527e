"""Remembering, listing, correcting and retracting facts. Each write is one event."""

from bisect import bisect_left, bisect_right
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from operator import itemgetter
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from ....shared.contracts import memory as ops
from ....shared.contracts.base import Time
from ....shared.contracts.events import Change, Edit, PutNode
from ....shared.contracts.records import Listing
from ....shared.errors import InvalidRequest, NotFound
from ....shared.limits import TURN_SECS
from ....shared.properties import pack
from ...concurrency.steps import Steps
from ...graph.model import Graph
from ...graph.paging import Page
from ...graph.planning import Plan
from ...runtime.call import Call, handler
from ...runtime.derived import derived
from ...runtime.long_calls import run_steps
from .index import Entry, FactIndex
from .intervals import Revision
from .stored import StoredFact

T = TypeVar("T")

_TICK = timedelta(microseconds=1)


def _with_index(call: Call, act: Callable[[FactIndex], T]) -> T | Awaitable[T]:
    def steps(index: FactIndex) -> Steps[T]:
        yield from index.catch_up(call.loaded)
        return act(index)

    return run_steps(call, lambda _: steps(derived(call, FactIndex)), FactIndex)


@handler
def remember(call: Call, request: ops.Remember) -> ops.Told | Awaitable[ops.Told]:
    def act(index: FactIndex) -> ops.Told:
        for id in request.replaces:
            _existing(index, id)
        now = datetime.now(UTC)
        fact = StoredFact(
            type="Fact",
            text=_stripped(request.text),
            about=_once(request.about),
            key=request.key,
            at=request.at or now,
            source=request.source,
            told=max(now, index.last_told + _TICK),
            replaces=tuple(sorted({*request.replaces})),
            mentions=_once(tuple(id for id in request.mentions if id not in request.about)),
        )
        revision = Revision(index)
        return _conclude(call, revision, revision.tell(fact))

    return _with_index(call, act)


@handler
def correct(call: Call, request: ops.Correct) -> ops.Told | Awaitable[ops.Told]:
    def act(index: FactIndex) -> ops.Told:
        fact = replace(_existing(index, request.id), text=_stripped(request.text))
        revision = Revision(index)
        revision.put(request.id, fact)
        return _conclude(call, revision, fact, request.id)

    return _with_index(call, act)


@handler
def retract(call: Call, request: ops.Retract) -> ops.Retracted | Awaitable[ops.Retracted]:
    def act(index: FactIndex) -> ops.Retracted:
        _existing(index, request.id)
        revision = Revision(index)
        revision.retract(request.id)
        revision.settle()
        written = call.write(_changes(call.graph, revision, set()))
        restored = (
            revision.heirs.get(id, id)
            for id, old in revision.before.items()
            if old and old.replaced_by == request.id
        )
        facts = [index.facts[id].shown(id) for id in dict.fromkeys(restored)]
        return ops.Retracted(written.version, written.changed, facts)

    return _with_index(call, act)


@handler
def list_facts(
    call: Call, request: ops.ListFacts
) -> Listing[ops.Fact] | Awaitable[Listing[ops.Fact]]:
    if request.history and request.at:
        raise InvalidRequest("give either a time or `history`, which stands for every time")
    return _with_index(call, lambda index: _page(index, request))


def _page(index: FactIndex, request: ops.ListFacts) -> Listing[ops.Fact]:
    time = request.at or datetime.now(UTC)
    entries = index.by_node.get(request.about, [])
    if request.ids is not None:
        named = sorted({(*index.facts[id].position, id) for id in request.ids if id in index.facts})
        entries = [it for it in named if bisect_left(entries, it) < bisect_right(entries, it)]
    start = 0
    end = len(entries) if request.history else bisect_right(entries, time, key=itemgetter(0))
    if request.cursor and request.newest_first:
        end = bisect_right(entries, _read_cursor(request.cursor))
    elif request.cursor:
        start = bisect_left(entries, _read_cursor(request.cursor))
    places = range(start, end)[:: -1 if request.newest_first else 1]
    page = Page[ops.Fact](request.limit, seconds=TURN_SECS)
    for place in places:
        at, told, id = entries[place]
        if page.is_full:
            return page.listing(f"{at.isoformat()} {told.isoformat()} {id[:64]}")
        fact = index.facts[id]
        if request.key in (None, fact.key) and (request.history or fact.holds(time)):
            page.add(fact.shown(id), len(fact.text))
        else:
            page.skip()
    return page.listing()


def _read_cursor(cursor: str) -> Entry:
    try:
        return msgspec.convert(cursor.split(" ", 2), tuple[Time, Time, str])
    except ValueError:
        raise InvalidRequest("that is not the cursor of a list of facts") from None


def _conclude(call: Call, revision: Revision, told: StoredFact, id: str = "") -> ops.Told:
    """Write the revision, and report on the fact that now holds what was told."""
    index, graph = revision.index, call.graph
    revision.settle()
    holder = index.holder(told, told.position)
    assert holder
    repeat = holder != id and holder in graph.slots
    entities = {node for node in told.about + told.mentions if node not in graph.slots}
    changes = _changes(graph, revision, entities)
    written = call.write(changes, ops.Told(graph.version + 1, True, holder, repeat))
    ended = [
        fact.shown(other)
        for other, old in revision.before.items()
        if old and (fact := index.facts.get(other))
        if fact.replaced_by == holder and fact.until != old.until
    ]
    similar = [index.facts[it].shown(it) for it in index.resembling(holder, datetime.now(UTC))]
    shown = index.facts[holder].shown(holder)
    return ops.Told(written.version, written.changed, holder, repeat, shown, ended, similar)


def _changes(graph: Graph, revision: Revision, entities: set[str]) -> list[Change]:
    nodes: list[Edit] = [PutNode(id, pack({"type": "Entity", "name": id})) for id in entities]
    return Plan(graph).add([*nodes, *revision.edits(graph, entities)]).changes


def _existing(index: FactIndex, id: str) -> StoredFact:
    if id not in index.facts:
        raise NotFound(f"fact {id!r} not found: list the facts to see their ids")
    return index.facts[id]


def _stripped(text: str) -> str:
    if text.isspace():
        raise InvalidRequest("a fact needs a text")
    return text.strip()


def _once(ids: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(ids))
