"""Building and updating what a feature works out from a graph, such as an index.

It is built on first use, in slices, while the graph is frozen. It counts towards the memory
budget, and leaves memory with its graph.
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
    def __init__(self, task: "asyncio.Task[None]") -> None:
        self.task = task


def derived(call: Call, kind: type[D]) -> D:
    """Raises `NotYet` while it is built. A caller that has frozen the graph uses `build`."""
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
    """The graph must be frozen."""
    if not isinstance(state := loaded.derived.get(kind), kind):
        state = loaded.derived[kind] = await finish(kind.build(loaded.graph))
    return state


@contextmanager
def updating(loaded: LoadedGraph, state: Derived) -> Iterator[None]:
    """If the update fails halfway, the state is built again from the graph at its next use."""
    loaded.derived.pop(type(state), None)
    yield
    loaded.derived[type(state)] = state


async def _freeze_and_build(graphs: GraphCache, name: str, kind: type[Derived]) -> None:
    async with graphs.frozen(name) as loaded:
        await build(loaded, kind)
        graphs.recount(loaded)
