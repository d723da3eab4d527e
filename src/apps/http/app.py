"""The ASGI application, which routes each request to its endpoint."""

import asyncio
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ...shared.errors import EpigraphError, InvalidRequest, NotFound
from ...shared.version import VERSION
from ..console import routes as console
from ..console.sessions import Sessions
from ..operations import why_not_offered
from . import client_calls, mcp
from .composed import PREFIX
from .endpoints import endpoint
from .feeds import FEEDS
from .guard import Guard
from .intent import INTENT
from .memory import MEMORY
from .openapi import document
from .operations import operation_endpoints
from .pool import Caller, Pool
from .query import query
from .replies import Problem, refusal, reply
from .taxonomy import TAXONOMY
from .workspace import WORKSPACE


class Health(Struct):
    status: str
    """Always "ok"."""
    version: str
    """The gateway's version."""


@endpoint("GET", "/health")
async def health(caller: None) -> Health:
    """Check that the gateway runs. For the daemons' health, call service.status with a token."""
    return Health("ok", VERSION)


@endpoint("GET", "/openapi.json")
async def describe(caller: Caller) -> dict[str, Any]:
    """Get this document."""
    await caller.authenticate()  # nothing else here would notice a rotated token
    return openapi_document()


OPEN_PATHS = [health.path]

_ROUTED = [health, *INTENT, *MEMORY, query, *TAXONOMY, *WORKSPACE, *FEEDS, describe]
_OPERATIONS = {endpoint.path: endpoint for endpoint in operation_endpoints()}


def make_app(
    pool: Pool,
    hosts: Iterable[str],
    stopping: asyncio.Event,
    workspaces: Mapping[str, Path] | None = None,
) -> Starlette:
    sessions = Sessions(console.SESSION_PATHS)
    app = Starlette(
        routes=[
            # All operations share one route, because the router tries its routes one by one.
            Route(PREFIX + "{name}", _operate, methods=["POST"]),
            mcp.ROUTE,
            *client_calls.ROUTES,
            *(each.route() for each in _ROUTED),
            *console.ROUTES,
        ],
        middleware=[Middleware(Guard, pool, sessions, hosts, [*OPEN_PATHS, *console.OPEN_PATHS])],
        exception_handlers={HTTPException: _misrouted, Exception: _failed},
    )
    app.router.redirect_slashes = False
    app.state.stopping = stopping
    app.state.sessions = sessions
    app.state.workspaces = dict(workspaces or {})
    return app


@cache
def openapi_document() -> dict[str, Any]:
    return document([*_ROUTED, *_OPERATIONS.values()], OPEN_PATHS)


async def _operate(request: Request) -> Response:
    name = request.path_params.pop("name")
    if operation := _OPERATIONS.get(PREFIX + name):
        return await operation.respond(request)
    if why := why_not_offered(name):
        raise NotFound(f"{name[:80]!r} is not offered over HTTP: {why}")
    raise NotFound(f"unknown operation {name[:80]!r}: {describe.path} lists them")


async def _misrouted(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    code = NotFound.code if error.status_code == 404 else InvalidRequest.code
    message = f"no route for {request.method} {request.scope['path'][:80]}: see {describe.path}"
    return reply(Problem(code, message), error.status_code, error.headers)


async def _failed(request: Request, error: Exception) -> Response:
    return refusal(EpigraphError("the gateway failed: its log has the cause"))
