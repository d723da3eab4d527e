"""An endpoint for each operation of the table, from its declaration alone."""

import inspect
from typing import Any, get_args, get_origin

from ...client.api.streams import read_everywhere
from ...shared.contracts.base import GraphOperation, Request
from ...shared.contracts.directory import DirectoryRead, DirectoryWrite
from ...shared.contracts.records import Listing
from ...shared.contracts.table import OPERATIONS, name_of, result_type
from ...shared.limits import DEFAULT_PAGE_ITEMS
from ...shared.names import TOPICS, Kind
from .composed import COMPOSED, PREFIX
from .endpoints import Endpoint, body_of
from .forms import form_of
from .pool import Caller

WITHHELD = {
    "session.cancel": "hang up instead",
    "session.resume": "the gateway resumes its own connections",
    "service.shutdown": "the gateway could not start the daemon again, so use `epigraph stop`",
    "search.statistics": "search.query takes this step itself",
    "search.await_vectors": "give `wait` to search.query",
    "context.more": "give `cursor` to context.gather",
}


def operation_endpoints() -> list[Endpoint]:
    composed = {endpoint.path: endpoint for endpoint in COMPOSED}
    return [
        composed.get(PREFIX + name) or _derive(operation)
        for name, operation in OPERATIONS.items()
        if name not in WITHHELD
    ]


def _derive(operation: type[Request[Any]]) -> Endpoint:
    result, description = result_type(operation), inspect.cleandoc(operation.__doc__ or "")
    if issubclass(operation, GraphOperation | DirectoryRead):
        send = _to_owner
    elif issubclass(operation, DirectoryWrite):
        send = _to_directories
    elif get_origin(result) is Listing:
        send, result = _list_everywhere, list[get_args(result)[0]]  # type: ignore[misc,valid-type]
        description += " All of them, from every shard."
    else:
        send, result = _ask_everywhere, dict[str, result]
        description += " The result is by shard."
    form = form_of(operation)
    settled: dict[str, Any] = {}
    if send is _list_everywhere:
        settled = {"limit": DEFAULT_PAGE_ITEMS, "cursor": None}
    elif operation.kinds == {Kind.TOPICS}:
        settled = {"graph": TOPICS}

    async def answer(caller: Caller, body: Any) -> Any:
        return await send(caller, form.read(body), getattr(body, "cause", None))

    return Endpoint(
        path=PREFIX + name_of(operation),
        description=description,
        answer=answer,
        body=body_of(operation, operation.__name__, settled),
        result=form_of(result),
        slow=operation.slow,
    )


async def _to_owner(caller: Caller, request: Any, cause: str | None) -> Any:
    return await caller.router.call(request, cause)


async def _to_directories(caller: Caller, request: Any, cause: str | None) -> Any:
    return max(await caller.router.everywhere(request, cause), key=lambda shard: shard.changed)


async def _list_everywhere(caller: Caller, request: Any, cause: str | None) -> Any:
    return await read_everywhere(caller.router, request)


async def _ask_everywhere(caller: Caller, request: Any, cause: str | None) -> Any:
    shards = [link.endpoint.name for link in caller.router.links]
    return dict(zip(shards, await caller.router.everywhere(request, cause), strict=True))
