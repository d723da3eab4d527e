"""Asking the same of every graph that the caller may read."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from ...shared.errors import AccessDenied, NotFound
from ...shared.names import PLAIN_KINDS, parse_graph_name
from ..http.pool import Caller

T = TypeVar("T")

GRAPHS_AT_ONCE = 16  # a question may make a daemon load the graph


async def survey(caller: Caller, ask: Callable[[str], Awaitable[list[T]]], most: int) -> list[T]:
    """The answers, in the order of the graphs' names, until there are `most`."""

    async def answer(graph: str) -> list[T]:
        with suppress(AccessDenied, NotFound):  # it has no such thing, or has gone
            return await ask(graph)
        return []

    names = await caller.client.graphs()
    graphs = [name for name in names if parse_graph_name(name).kind in PLAIN_KINDS]
    found: list[T] = []
    for start in range(0, len(graphs), GRAPHS_AT_ONCE):
        for items in await asyncio.gather(*map(answer, graphs[start : start + GRAPHS_AT_ONCE])):
            found += items
        if len(found) >= most:
            break
    return found[:most]
