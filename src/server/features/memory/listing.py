"""Lists facts: those that hold at a time or in a range, all of them, or the retracted ones."""

from bisect import bisect_left, bisect_right
from collections.abc import Awaitable
from datetime import datetime
from operator import itemgetter

import msgspec

from ....shared.contracts import memory as ops
from ....shared.contracts.base import Time
from ....shared.contracts.events import PutEdge
from ....shared.contracts.records import Listing
from ....shared.errors import InvalidRequest
from ....shared.limits import TURN_SECS
from ...concurrency.steps import finish
from ...graph.model import Graph
from ...graph.paging import Page
from ...runtime.call import Call, handler
from ...runtime.derived import build
from ..history.revisions import events_about, last_written
from .index import Dated, FactIndex
from .node_index import with_index
from .operations import shown
from .stored import PREFIX, StoredFact, decode_fact
from .subjects import fold_key


@handler
def list_facts(
    call: Call, request: ops.ListFacts
) -> Listing[ops.Fact] | Awaitable[Listing[ops.Fact]]:
    if request.at and (request.history or request.since or request.until):
        raise InvalidRequest("give either a time `at`, or a range, or `history` for every time")
    narrowed = request.at, request.since, request.until, request.about, request.key, request.ids
    if request.told_since and any(narrowed):
        raise InvalidRequest("`told_since` cannot be combined with a subject, key, id or time")
    if request.since and request.until and request.until <= request.since:
        raise InvalidRequest("`until` must be after `since`")
    return with_index(call, FactIndex, lambda index: _page(call.graph, index, request))


@handler
async def list_retracted(call: Call, request: ops.ListRetracted) -> list[ops.Fact]:
    """Lists a subject's retracted facts. They are no longer in the graph, so it reads the log."""
    async with call.frozen() as graph:
        index = await build(call.loaded, FactIndex)
        await finish(index.catch_up(call.loaded))
        subject = index.subject(graph, request.about)
        current = (index.facts[id] for *_, id in index.by_node.get(subject, ()))
        seen = {id for fact in current for id in fact.former_ids}  # joined, and not retracted
        found: list[ops.Fact] = []
        async for stored in events_about(call, [subject], 0, graph.version, newest_first=True):
            edges = (it for it in stored.event.changes if type(it) is PutEdge)
            for id in (it.source for it in edges if it.target == subject):
                if id.startswith(PREFIX) and id not in graph.slots and id not in seen:
                    seen.add(id)
                    if fact := decode_fact(await last_written(call, id)):
                        seen.update(fact.former_ids)
                        found.append(fact.shown(id, 0))
                    if len(found) == request.limit:
                        return found
        return found


def _page(graph: Graph, index: FactIndex, request: ops.ListFacts) -> Listing[ops.Fact]:
    subject = request.about and index.subject(graph, request.about)
    entries = _candidates(index, request, subject)
    is_range = bool(request.history or request.since or request.until or request.told_since)
    time = None if is_range else request.at or index.now()
    start, end = 0, len(entries)
    if request.told_since:
        start = bisect_right(entries, request.told_since, key=itemgetter(0))
    if last := time or request.until:
        end = bisect_right(entries, last, key=itemgetter(0))
    if request.cursor and request.newest_first:
        end = bisect_right(entries, _read_cursor(request.cursor))
    elif request.cursor:
        start = bisect_left(entries, _read_cursor(request.cursor))
    page = Page[ops.Fact](request.limit, seconds=TURN_SECS)
    for position in range(start, end)[:: -1 if request.newest_first else 1]:
        at, told, id = entries[position]
        if page.is_full:
            return page.listing(f"{at.isoformat()} {told.isoformat()} {id[:64]}")
        fact = index.facts[id]
        held = fact.holds(time, subject) if time else _overlaps(fact, subject, request)
        if held and request.pinned in (None, fact.pinned):
            page.add(shown(graph, index, id, subject), len(fact.text))
        else:
            page.skip()
    return page.listing()


def _candidates(index: FactIndex, request: ops.ListFacts, subject: str | None) -> list[Dated]:
    """Returns the shortest of the index's lists that has every wanted fact."""
    if request.told_since:
        return index.by_told.get(None, [])
    if request.key:
        entries = index.by_key.get((subject, fold_key(request.key)), [])
    else:
        entries = (index.pinned if request.pinned else index.by_node).get(subject, [])
    if request.ids is None:
        return entries
    named = sorted({(*index.facts[id].position, id) for id in request.ids if id in index.facts})
    return [it for it in named if bisect_left(entries, it) < bisect_right(entries, it)]


def _overlaps(fact: StoredFact, subject: str | None, request: ops.ListFacts) -> bool:
    """Returns whether a state held at any time in the request's range, or an event fell in it."""

    def is_within(time: datetime) -> bool:
        return not (
            (request.since and time < request.since) or (request.until and time >= request.until)
        )

    if fact.is_event:
        return any(is_within(it.at) for it in fact.assertions)
    end = fact.end_for(subject)
    ended_before = request.since and end and end <= request.since
    return not (ended_before or (request.until and fact.at >= request.until))


def _read_cursor(cursor: str) -> Dated:
    try:
        return msgspec.convert(cursor.split(" ", 2), tuple[Time, Time, str])
    except ValueError:
        raise InvalidRequest("that is not the cursor of a list of facts") from None
