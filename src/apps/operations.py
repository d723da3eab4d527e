"""Sends any declared operation to the right shards, knowing nothing but its declaration.

The HTTP routes under `/ops/`, `epigraph call` and the simple commands and MCP tools are all built
on this, so a new operation needs no code of its own in any of them.
"""

from collections.abc import Callable, Coroutine
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, get_args, get_origin

from ..client.api.directory import change_directory, read_directory
from ..client.api.streams import read_reachable
from ..client.net.router import Router
from ..shared.contracts.base import GraphOperation, Request, result_type
from ..shared.contracts.descriptions import description_of
from ..shared.contracts.directory import DirectoryRead, DirectoryWrite
from ..shared.contracts.records import Listing
from ..shared.limits import DEFAULT_PAGE_ITEMS
from ..shared.names import KEYS, TOPICS, Kind

_NOT_OFFERED = {
    "session.*": "the gateway keeps its own sessions, and hanging up cancels a call",
    "shard.*": "these are the steps of moving graphs, which the command line takes in order",
    "mirror.*": "these carry a log as it is stored, from one daemon to another",
    "service.shutdown": "the gateway could not start the daemon again, so use `epigraph stop`",
    "search.statistics": "search.query takes this step itself",
    "search.await_vectors": "give `wait` to search.query",
    "context.more": "give `cursor` to context.gather",
}

COMPOSED = {
    "agent.add",
    "agent.hand_over",
    "agent.rotate",
    "channel.closed",
    "channel.reuse",
    "context.gather",
    "graph.list",
    "history.as_of",
    "history.purge",
    "inbox.page",
    "inbox.read",
    "presence.list",
    "presence.set_status",
    "search.query",
    "search.reembed",
}
"""The operations whose job takes more than sending them. Each interface has its own code for
these, which calls the client's method."""

_ONLY_GRAPHS = {frozenset({Kind.TOPICS}): TOPICS, frozenset({Kind.KEYS}): KEYS}
"""The graph of each operation that applies to only one, and so need not name it."""


class Sender(NamedTuple):
    """How an operation is offered to a caller who does not know about shards."""

    send: Callable[[Router, Any, str | None], Coroutine[Any, Any, Any]]
    """Takes a router, a request and a cause, and returns the result."""
    result: Any
    """The type of that result."""
    description: str
    fixed: dict[str, Any]
    """The fields that the caller does not give, with their values."""


def why_not_offered(name: str) -> str | None:
    """Returns the reason why only the client itself sends an operation, or None."""
    return next((why for names, why in _NOT_OFFERED.items() if fnmatchcase(name, names)), None)


def sender_of(operation: type[Request[Any]]) -> Sender:
    result, description = result_type(operation), description_of(operation)
    if issubclass(operation, GraphOperation):
        only_graph = _ONLY_GRAPHS.get(operation.kinds)
        fixed = {"graph": only_graph} if only_graph else {}
        return Sender(_to_owner, result, description, fixed)
    if issubclass(operation, DirectoryRead):
        return Sender(_to_any_directory, result, description, {})
    if issubclass(operation, DirectoryWrite):
        return Sender(change_directory, result, description, {})
    if get_origin(result) is Listing:
        return Sender(
            _list_everywhere,
            list[get_args(result)[0]],  # type: ignore[misc]
            f"{description} It returns all of them, from every shard.",
            {"limit": DEFAULT_PAGE_ITEMS, "cursor": None},
        )
    by_shard = dict[str, result]  # type: ignore[valid-type]
    return Sender(_ask_everywhere, by_shard, f"{description} The result is by shard.", {})


async def _to_owner(router: Router, request: Any, cause: str | None) -> Any:
    return await router.call(request, cause)


async def _to_any_directory(router: Router, request: Any, cause: str | None) -> Any:
    return await read_directory(router, lambda link: link.call(request))


async def _list_everywhere(router: Router, request: Any, cause: str | None) -> Any:
    return await read_reachable(router, request)


async def _ask_everywhere(router: Router, request: Any, cause: str | None) -> Any:
    results = await router.everywhere(request, cause)
    shards = (link.endpoint.name for link in router.links)  # the call may have changed them
    return dict(zip(shards, results, strict=True))
