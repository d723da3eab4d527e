"""Helpers for calls that may need more than one turn of the event loop.

Their graph is frozen meanwhile, which means that other writes to it wait.
"""

from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from ...shared import limits
from ...shared.contracts.events import Change, Edit, Mark
from ...shared.contracts.records import Written
from ...shared.slicing import cut
from ..concurrency.steps import Steps, finish, pause, take_turn
from ..concurrency.waiting import when_ready
from ..graph.model import Graph
from ..graph.planning import Plan
from ..store.loaded_graph import Author, Derived, LoadedGraph
from ..store.loading import apply_in_slices
from .call import Call
from .core import Core
from .derived import build

T = TypeVar("T")


def run_steps(
    call: Call, begin: Callable[[Graph], Steps[T]], needs: type[Derived] | None = None
) -> T | Awaitable[T]:
    """Run a generator of steps on the call's graph, and return its result or an awaitable of it.

    Most work ends within one turn, and so needs no task. Otherwise it is thrown away, the graph is
    frozen, and `begin` is called again. So the steps must not write before their last yield, and
    only `begin` itself may raise `NotYet`. `needs` is the derived state that the steps use.
    """

    async def run_frozen() -> T:
        async with call.frozen() as graph:
            if needs:
                await build(call.loaded, needs)
            return await finish(await when_ready(lambda: begin(graph)))

    return ended[0] if (ended := take_turn(begin(call.graph))) else run_frozen()


async def edit_in_slices(
    call: Call,
    edits: Iterable[Edit],
    result: Callable[[int], object] = lambda version: None,
    with_parts: bool = True,
    metadata: Iterable[Mark] = (),
) -> Written:
    """Apply any number of edits to the call's frozen graph, all or nothing, over many turns.

    `result` is given the graph's new version, and returns what `Call.write` takes as `result`.
    `metadata` is set in the last event.
    """
    plan = Plan(call.graph, with_parts)
    for piece in cut(edits, limits.SLICE_ITEMS, limits.SLICE_BYTES):
        planned = len(plan.changes)
        for _ in plan.add_in_slices(piece):
            call.core.quotas.check_batch_size(call, plan.merged_bytes)
            await pause()
        call.vet(plan.changes[planned:], is_whole=False)
        await pause()
    plan.changes += metadata
    await finish(call.vet_outcome(plan.changes))

    loaded, graph = call.loaded, call.graph
    version, size = graph.version, graph.live_bytes
    with call.core.graphs.rewriting(loaded):
        for changes in _events_of(plan.changes):
            existed = graph.exists
            await finish(graph.isolate_ahead(changes))
            if await apply_in_slices(graph, changes):
                loaded.seal(call, changes, existed, result(graph.version + 1))
            await pause()
        if graph.live_bytes > size and call.core.quotas.is_full(call):
            raise call.core.quotas.exceeded(call)
        await call.core.journal.stage(loaded)
    if graph.version > version:
        call.core.journal.enlist(loaded)
    return Written(graph.version, graph.version > version)


def _events_of(changes: list[Change]) -> Iterable[list[Change]]:
    """Cut a write into events: one if it fits, and otherwise many that are each quick to seal."""
    first = next(cut(changes, limits.MAX_EVENT_CHANGES, limits.MAX_EVENT_BYTES), None)
    if first and len(first) == len(changes):
        return [first]
    return cut(changes, limits.MAX_EVENT_CHANGES, limits.SLICE_BYTES)


async def commit(core: Core, loaded: LoadedGraph, author: Author, changes: list[Change]) -> None:
    """Write to a frozen graph that is not the call's own, and wait until that is on disk."""
    if loaded.write(author, changes):
        await core.journal.commit(loaded)
