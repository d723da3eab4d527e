"""Asks one question of every graph that the caller may read, a batch at a time.

A question may make a daemon load the graph, and no index says which graphs have an answer. So each
request asks only the next batch of graphs, and those that had answers before. The browser remembers
how far it has got, and starts again when it reaches the end.
"""

from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Annotated, Generic, TypeVar

from msgspec import Meta, Struct

from ...client.api.streams import read_in_batches, read_page
from ...shared.contracts.graphs import ListGraphs
from ...shared.errors import ShardUnavailable
from ...shared.limits import MAX_PAGE_ITEMS
from ...shared.names import PLAIN_KINDS, parse_graph_name
from ..forms import Body
from ..http.endpoints import endpoint
from ..http.pool import Caller
from .pages import API
from .shards import ask_each_shard

T = TypeVar("T")

MAX_CARDS = 1000  # in one column or list; with more, a browser pauses noticeably
GRAPHS_PER_REQUEST = 500

CardLimit = Annotated[int, Meta(ge=1, le=MAX_CARDS)]


class Scan(Body, kw_only=True):
    limit: CardLimit
    start: Annotated[int, Meta(ge=0)] = 0
    """The last result's `next`."""
    watched: Annotated[tuple[str, ...], Meta(max_length=MAX_CARDS)] = ()
    """The graphs of the last result's items."""


class Found(Struct, Generic[T]):
    items: list[T]
    missing: list[str]
    """The shards and graphs that gave no answer, and why."""
    graphs: int = 0
    next: int = 0
    """Where the next batch starts. Zero means that the scan has reached the end."""


@endpoint("POST", API + "graphs", slow=True)
async def graphs(caller: Caller) -> Found[str]:
    """Lists the graphs that the caller may read, from the shards that answer."""
    return await _names(caller)


async def scan(
    caller: Caller,
    request: Scan,
    ask: Callable[[str], Awaitable[list[T]]],
    time_of: Callable[[T], datetime] | None = None,
) -> Found[T]:
    """Returns up to `limit` answers: the latest by `time_of`, or else the first in order of graph.

    Agents' own graphs are asked last, because there can be very many.
    """
    names = await _names(caller)
    plain = [name for name in names.items if parse_graph_name(name).kind in PLAIN_KINDS]
    plain.sort(key=lambda name: name.startswith("agent:"))
    end = request.start + GRAPHS_PER_REQUEST
    wanted = {*plain[request.start : end], *request.watched}
    asked = [name for name in plain if name in wanted]
    found: Found[T] = Found([], names.missing, len(plain), end if end < len(plain) else 0)
    async for batch in read_in_batches(caller.router, asked, ask, found.missing):
        found.items += [item for items in batch.values() for item in items]
        if time_of:
            found.items.sort(key=time_of, reverse=True)
        del found.items[request.limit :]
        if len(found.items) == request.limit and not time_of:
            # The page is full, so later graphs need not be asked.
            if [*batch][-1] not in plain[end:]:
                found.next = 0
            break
    return found


async def _names(caller: Caller) -> Found[str]:
    listing = ListGraphs(limit=MAX_PAGE_ITEMS)
    answers = await ask_each_shard(caller, lambda shard: read_page(shard, listing, None))
    missing = [f"Shard {it.shard}: {it.problem}" for it in answers if it.problem]
    if len(missing) == len(answers):  # an empty list would say that there are no graphs
        raise ShardUnavailable("; ".join(missing))
    # Every shard may list the bus, though only one holds it.
    reached = {it.shard for it in answers if not it.problem}
    listed = {name for it in answers for name in it.result or ()}
    names = sorted(it for it in listed if caller.router.link_for(it).endpoint.name in reached)
    return Found(names, missing, len(names))
