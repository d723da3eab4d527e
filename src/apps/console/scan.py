"""Asking the same of every graph that the caller may read, a stretch at a time.

A question may make a daemon load the graph, and no index says which graphs have an answer. So one
request asks the next stretch of graphs, and again those that had answers. The browser keeps both
lists' places, and goes round and round.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, Generic, TypeVar

from msgspec import Meta, Struct

from ...client.api.streams import read_page
from ...shared.contracts.graphs import ListGraphs
from ...shared.errors import AccessDenied, AuthError, EpigraphError, NotFound
from ...shared.limits import MAX_PAGE_ITEMS
from ...shared.names import PLAIN_KINDS, parse_graph_name
from ..http.endpoints import endpoint
from ..http.forms import Body
from ..http.pool import Caller
from .pages import API
from .shards import ask_each_shard

T = TypeVar("T")

MAX_CARDS = 1000  # in one column or queue: a browser lays out no more without a pause
STRETCH_GRAPHS = 500
GRAPHS_AT_ONCE = 16

Cards = Annotated[int, Meta(ge=1, le=MAX_CARDS)]


class Survey(Body, kw_only=True):
    limit: Cards
    start: Annotated[int, Meta(ge=0)] = 0
    """The last findings' `next`."""
    watched: Annotated[tuple[str, ...], Meta(max_length=MAX_CARDS)] = ()
    """The graphs of the last findings' items."""


class Findings(Struct, Generic[T]):
    items: list[T]
    problems: list[str]
    """The shards and graphs that gave no answer, and why."""
    graphs: int
    next: int = 0
    """Where the next stretch starts. Zero ends a round."""


@endpoint("POST", API + "graphs", slow=True)
async def graphs(caller: Caller) -> Findings[str]:
    """The names that the caller may read, from the shards that answer."""
    return await _names(caller)


async def survey(
    caller: Caller, request: Survey, ask: Callable[[str], Awaitable[list[T]]]
) -> Findings[T]:
    """The answers by graph, until there are `limit`. Agents' graphs, being many, go last."""
    names = await _names(caller)
    plain = [name for name in names.items if parse_graph_name(name).kind in PLAIN_KINDS]
    plain.sort(key=lambda name: name.startswith("agent:"))
    end = request.start + STRETCH_GRAPHS
    wanted = {*plain[request.start : end], *request.watched}
    asked = [name for name in plain if name in wanted]
    found: Findings[T] = Findings([], names.problems, len(plain), end if end < len(plain) else 0)

    async def answer(graph: str) -> list[T]:
        try:
            return await ask(graph)
        except (AccessDenied, NotFound):  # it has no such thing, or has gone
            return []
        except (AuthError, ConnectionError):  # every further graph would fail too, and slowly
            raise
        except EpigraphError as error:
            found.problems.append(f"{graph}: {error}")
            return []

    for start in range(0, len(asked), GRAPHS_AT_ONCE):
        batch = asked[start : start + GRAPHS_AT_ONCE]
        for items in await asyncio.gather(*map(answer, batch)):
            found.items += items
        if len(found.items) >= request.limit:
            del found.items[request.limit :]
            if batch[-1] not in plain[end:]:  # what lies further on would not be shown
                found.next = 0
            break
    return found


async def _names(caller: Caller) -> Findings[str]:
    listing = ListGraphs(limit=MAX_PAGE_ITEMS)
    answers = await ask_each_shard(caller, lambda shard: read_page(shard, listing, None))
    # Every shard may list the bus, though only one holds it.
    reached = {it.shard for it in answers if not it.problem}
    listed = {name for it in answers for name in it.result or ()}
    names = sorted(it for it in listed if caller.router.link_for(it).endpoint.name in reached)
    problems = [f"Shard {it.shard}: {it.problem}" for it in answers if it.problem]
    return Findings(names, problems, len(names))
