"""An endpoint for each operation of the table, from its declaration alone."""

import inspect
from fnmatch import fnmatchcase
from typing import Any, get_args, get_origin

from ...client.api.directory import change_directory, read_directory
from ...client.api.streams import read_reachable
from ...client.memory.similar import remember
from ...shared.contracts.base import GraphOperation, Request, name_of, result_type
from ...shared.contracts.directory import DirectoryRead, DirectoryWrite
from ...shared.contracts.memory import Remember
from ...shared.contracts.records import Listing
from ...shared.contracts.table import OPERATIONS
from ...shared.limits import DEFAULT_PAGE_ITEMS
from ...shared.names import TOPICS, Kind
from .composed import COMPOSED, PREFIX
from .endpoints import Endpoint
from .forms import body_of, form_of
from .pool import Caller

_NOT_OFFERED = {
    "session.*": "the gateway keeps its own sessions, and hanging up cancels a call",
    "shard.*": "these are the steps of moving graphs, which the command line takes in order",
    "mirror.*": "these carry a log as it is stored, from one daemon to another",
    "service.shutdown": "the gateway could not start the daemon again, so use `epigraph stop`",
    "search.statistics": "search.query takes this step itself",
    "search.await_vectors": "give `wait` to search.query",
    "context.more": "give `cursor` to context.gather",
}


def why_not_offered(name: str) -> str | None:
    return next((why for names, why in _NOT_OFFERED.items() if fnmatchcase(name, names)), None)


def operation_endpoints() -> list[Endpoint]:
    composed = {endpoint.path: endpoint for endpoint in COMPOSED}
    return [
        composed.get(PREFIX + name) or _derive(operation)
        for name, operation in OPERATIONS.items()
        if not why_not_offered(name)
    ]


def _derive(operation: type[Request[Any]]) -> Endpoint:
    result, description = result_type(operation), inspect.cleandoc(operation.__doc__ or "")
    if operation is Remember:
        send = _remember
    elif issubclass(operation, GraphOperation):
        send = _to_owner
    elif issubclass(operation, DirectoryRead):
        send = _to_any_directory
    elif issubclass(operation, DirectoryWrite):
        send = _to_directories
    elif get_origin(result) is Listing:
        send, result = _list_everywhere, list[get_args(result)[0]]  # type: ignore[misc]
        description += " All of them, from every shard."
    else:
        send, result = _ask_everywhere, dict[str, result]  # type: ignore[valid-type]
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


async def _remember(caller: Caller, request: Any, cause: str | None) -> Any:
    return await remember(caller.router, request, cause)


async def _to_any_directory(caller: Caller, request: Any, cause: str | None) -> Any:
    return await read_directory(caller.router, lambda link: link.call(request))


async def _to_directories(caller: Caller, request: Any, cause: str | None) -> Any:
    return await change_directory(caller.router, request, cause)


async def _list_everywhere(caller: Caller, request: Any, cause: str | None) -> Any:
    return await read_reachable(caller.router, request)


async def _ask_everywhere(caller: Caller, request: Any, cause: str | None) -> Any:
    results = await caller.router.everywhere(request, cause)
    shards = (link.endpoint.name for link in caller.router.links)  # the call may have changed them
    return dict(zip(shards, results, strict=True))
