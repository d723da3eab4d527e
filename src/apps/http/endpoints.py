"""An endpoint is declared once, by its types. Its checks and its documentation follow from them."""

import asyncio
import inspect
import json
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, get_type_hints

import msgspec
from msgspec import Struct
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from ...shared.errors import InvalidRequest, LimitExceeded
from ...shared.limits import MAX_NESTING_LEVELS
from ...shared.validation import explain
from ..forms import Form, form_of
from .limits import MAX_BODY_BYTES
from .replies import Unavailable, reply

R = TypeVar("R")

Handler = Callable[..., Awaitable[Any]]

_MISSING_IN_HEADER = 5  # how many missing shards a header names; proxies refuse long headers


class Parameters(Struct, kw_only=True, forbid_unknown_fields=True):
    """The parameters that a request gives in its path and its query string."""


class Endpoint(Struct, kw_only=True):
    method: str = "POST"
    path: str
    description: str
    handler: Handler
    """Takes the `Caller`, then the body and the parameters, where there are any."""
    body: Any = None
    parameters: type[Parameters] | None = None
    result: Form
    status: int = 200
    slow: bool = False
    """Whether it may run for long. If so, it is cancelled when its caller disconnects or the
    gateway stops."""

    def route(self) -> Route:
        path = self.path.replace("{graph}", "{graph:path}")  # a graph's name may hold a slash
        return Route(path, self.respond, methods=[self.method])

    async def respond(self, request: Request) -> Response:
        arguments = await self.arguments(request)
        answering = self.handler(request.scope.get("caller"), *arguments)
        result = await (until_disconnect(request, answering) if self.slow else answering)
        missing = list(getattr(result, "missing", ()))
        # ASCII JSON escapes line breaks, so a graph's name cannot add a header of its own.
        headers = (
            {"epigraph-missing": json.dumps(missing[:_MISSING_IN_HEADER])} if missing else None
        )
        return reply(self.result.write(result), self.status, headers)

    async def arguments(self, request: Request) -> list[Any]:
        arguments = []
        if self.body:
            arguments.append(_decode(await read_body(request), self.body))
        if self.parameters:
            arguments.append(read_parameters(request, self.parameters))
        elif request.scope["query_string"]:
            read_parameters(request, Parameters)
        return arguments


def endpoint(
    method: str, path: str, kind: type[Endpoint] = Endpoint, **details: Any
) -> Callable[[Handler], Endpoint]:
    """Makes an endpoint of a function, from its docstring and the types in its signature.

    Those are the types of its result and of its `body` and `parameters` arguments.
    """

    def declare(handler: Handler) -> Endpoint:
        types = get_type_hints(handler)
        return kind(
            method=method,
            path=path,
            description=inspect.getdoc(handler) or "",
            handler=handler,
            parameters=types.get("parameters"),
            **{"body": types.get("body"), "result": form_of(types["return"]), **details},
        )

    return declare


async def until_disconnect(request: Request, work: Awaitable[R]) -> R:
    """Awaits `work`, and cancels it if the caller disconnects or the gateway stops.

    Cancelling a call of the client ends the daemon's wait or computation too.
    """

    async def disconnection() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    stopping: asyncio.Event = request.app.state.stopping
    working = asyncio.ensure_future(work)
    tasks = [working, asyncio.create_task(disconnection()), asyncio.create_task(stopping.wait())]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            return working.result()
        raise Unavailable("the gateway is stopping") if stopping.is_set() else ClientDisconnect()
    finally:
        for task in tasks:
            task.cancel()


def convert(given: object, kind: type[R], what: str, *, strict: bool = True) -> R:
    try:
        return msgspec.convert(given, kind, strict=strict)
    except ValueError as error:
        raise InvalidRequest(f"bad {what}: {explain(error)}") from None


async def read_body(request: Request) -> bytearray:
    body = bytearray()
    _check_size(int(request.headers.get("content-length", 0)))
    async for chunk in request.stream():
        body += chunk
        _check_size(len(body))
    return body


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise LimitExceeded(
            f"a body has at most {MAX_BODY_BYTES} bytes: send a large batch by batch.stage"
        )


def _decode(body: bytearray, kind: Any) -> Any:
    try:
        return msgspec.json.decode(body or b"{}", type=kind)
    except ValueError as error:
        raise InvalidRequest(explain(error)) from None
    except RecursionError:
        raise LimitExceeded(
            f"the body is nested past the limit of {MAX_NESTING_LEVELS} levels"
        ) from None


def read_parameters(request: Request, kind: type[R]) -> R:
    given: dict[str, str] = dict(request.path_params)
    for name, value in request.query_params.multi_items():
        if name in given:
            raise InvalidRequest(f"the parameter {name[:80]!r} is given twice")
        given[name] = value
    return convert(given, kind, "parameters", strict=False)
