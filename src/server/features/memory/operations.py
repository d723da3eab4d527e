"""Remembering, correcting, retracting and restoring facts. Each write is one event."""

from collections.abc import Awaitable
from itertools import chain, islice

from msgspec.structs import replace

from ....shared.contracts import memory as ops
from ....shared.errors import Conflict, InvalidRequest, NotFound
from ....shared.times import format_time
from ...concurrency.steps import finish
from ...graph.model import Graph
from ...graph.planning import Plan
from ...runtime.call import Call, handler
from ...runtime.derived import build
from ..history.revisions import last_written
from .index import FactIndex
from .intervals import FactChanges
from .node_index import with_index
from .stored import StoredFact, decode_fact


@handler
def remember(call: Call, request: ops.Remember) -> ops.Remembered | Awaitable[ops.Remembered]:
    def act(index: FactIndex) -> ops.Remembered:
        for id in request.replaces:
            _existing(index, id)
        if any(name.isspace() for name in request.about + request.mentions):
            raise InvalidRequest("a name in `about` or `mentions` is blank")
        now = index.now()
        at = request.at or now
        if request.until and request.until <= at:
            raise InvalidRequest(
                f"a fact's `until` ({format_time(request.until)}) must be after its `at`"
                f" ({format_time(at)}): say with `at` when it began"
            )
        about = index.subjects_of(call.graph, request.about)
        named = index.subjects_of(call.graph, about + request.mentions)
        key = request.key and request.key.strip()
        fact = StoredFact(
            type="Fact",
            text=_stripped(request.text),
            about=about,
            key=index.spelling(key, about) if key else None,
            at=at,
            expires=request.until,
            source=request.source,
            told=now,
            told_by=call.agent,
            pinned=bool(request.pinned),
            replaces=tuple(sorted({*request.replaces})),
            mentions=named[len(about) :],
        )
        changes = FactChanges(index)
        return _write(call, changes, changes.remember(fact, request.pinned))

    return with_index(call, FactIndex, act)


@handler
def correct(call: Call, request: ops.Correct) -> ops.Remembered | Awaitable[ops.Remembered]:
    def act(index: FactIndex) -> ops.Remembered:
        fact = _unchanged(call.graph, index, request.id, request.if_version)
        changes = FactChanges(index)
        changes.put(request.id, replace(fact, text=_stripped(request.text)))
        changes.settle()
        return _write(call, changes, changes.heirs.get(request.id, request.id), request.id)

    return with_index(call, FactIndex, act)


@handler
def retract(call: Call, request: ops.Retract) -> ops.Retracted | Awaitable[ops.Retracted]:
    def act(index: FactIndex) -> ops.Retracted:
        _unchanged(call.graph, index, request.id, request.if_version)
        changes = FactChanges(index)
        changes.retract(request.id)
        written = call.write(Plan(call.graph).add(changes.edits(call.graph, set())).changes)
        restored = dict.fromkeys(
            changes.heirs.get(id, id)
            for id, old in changes.before.items()
            if old and request.id in (old.replaced_by, *old.ended_by.values())
        )
        facts = [shown(call.graph, index, id) for id in restored]
        return ops.Retracted(written.version, written.changed, facts)

    return with_index(call, FactIndex, act)


@handler
async def restore(call: Call, request: ops.Restore) -> ops.Remembered:
    async with call.frozen():
        packed = await last_written(call, request.id)
        index = await build(call.loaded, FactIndex)
        await finish(index.catch_up(call.loaded))
        changes, id = FactChanges(index), request.id
        if id in index.facts:
            changes.reopen(id, index.now())
        elif packed and id.startswith(ops.FACT_PREFIX) and (fact := decode_fact(packed)):
            changes.revive(id, fact, packed)
        else:
            raise _not_found(id)
        return _write(call, changes, changes.heirs.get(id, id), id)


def shown(graph: Graph, index: FactIndex, id: str, subject: str | None = None) -> ops.Fact:
    """Returns a fact of the graph as callers see it."""
    return index.facts[id].shown(id, graph.versions[graph.slots[id]], subject)


def _write(call: Call, changes: FactChanges, id: str, asked_id: str = "") -> ops.Remembered:
    """Writes the changes, and reports on the fact `id`, which holds what the caller stated."""
    index, graph = changes.index, call.graph
    fact, repeat = index.facts[id], id != asked_id and id in graph.slots
    planned = Plan(graph).add(changes.edits_with_entities(graph, fact)).changes
    written = call.write(planned, ops.Remembered(graph.version + 1, True, id, repeat))
    ended = [shown(graph, index, *each) for each in changes.ended_by(id).items()]
    keys = chain.from_iterable(islice(index.keys_of(it), ops.MAX_SHOWN_KEYS) for it in fact.about)
    return ops.Remembered(
        written.version,
        written.changed,
        id,
        repeat,
        fact=shown(graph, index, id),
        ended=ended,
        similar=[shown(graph, index, it) for it in index.resembling(id)],
        keys=[*dict.fromkeys(keys)][: ops.MAX_SHOWN_KEYS],
        undo=_undo_advice(id, ended) if ended else None,
    )


def _undo_advice(id: str, ended: list[ops.Fact]) -> str:
    ids = ", ".join(it.id for it in ended)
    return (
        f"This ended {ids}. If that is still true too, restore it (`restore-fact` in a terminal)."
        f" If this is wrong, retract {id}."
    )


def _existing(index: FactIndex, id: str) -> StoredFact:
    if id not in index.facts:
        raise _not_found(id)
    return index.facts[id]


def _not_found(id: str) -> NotFound:
    return NotFound(f"fact {id!r} not found: list the facts to see their ids")


def _unchanged(graph: Graph, index: FactIndex, id: str, version: int | None) -> StoredFact:
    """Returns a fact, unless it has been written since the version that the caller saw."""
    fact = _existing(index, id)
    if version is not None and graph.versions[graph.slots[id]] > version:
        raise Conflict(
            f"fact {id!r} has changed since you read it, and now says {fact.text!r:.200}"
        )
    return fact


def _stripped(text: str) -> str:
    if text.isspace():
        raise InvalidRequest("a fact needs a text")
    return text.strip()
