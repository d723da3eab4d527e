"""Builds and updates state that a feature computes from a graph, such as an index.

The state is built on first use, in steps, while writes to the graph are held back. It counts
towards the memory budget, and is dropped when its graph leaves memory.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from ..concurrency.steps import finish
from ..concurrency.waiting import NotYet
from ..store.cache import GraphCache
from ..store.loaded_graph import Derived, LoadedGraph
from .call import Call

D = TypeVar("D", bound=Derived)


class _Building(Derived):
    """Stands in for a state while a task builds it."""

    def __init__(self, task: "asyncio.Task[None]") -> None:
        self.task = task


def derived(call: Call, kind: type[D]) -> D:
    """Return a graph's derived state of this class. Raises `NotYet` while it is being built.

    A caller that has frozen the graph must use `build` instead.
    """
    states = call.loaded.derived
    found = states.get(kind)
    if isinstance(found, kind):
        return found
    if isinstance(found, _Building) and found.task.done():
        del states[kind]
        found.task.result()  # raises what went wrong, if anything did
    elif isinstance(found, _Building):
        raise NotYet(found.task)
    task = call.core.tasks.spawn(_freeze_and_build(call.core.graphs, call.loaded.name, kind))
    states[kind] = _Building(task)
    raise NotYet(task)


async def build(loaded: LoadedGraph, kind: type[D]) -> D:
    """Return a frozen graph's derived state of this class, building it first if need be."""
    if not isinstance(state := loaded.derived.get(kind), kind):
        state = loaded.derived[kind] = await finish(kind.build(loaded.graph))
    return state


@contextmanager
def updating(loaded: LoadedGraph, state: Derived) -> Iterator[None]:
    """Guard an update of derived state: if the block raises, the state is rebuilt on next use."""
    loaded.derived.pop(type(state), None)
    yield
    loaded.derived[type(state)] = state


async def _freeze_and_build(graphs: GraphCache, name: str, kind: type[Derived]) -> None:
    async with graphs.frozen(name) as loaded:
        await build(loaded, kind)
        graphs.recount(loaded)
