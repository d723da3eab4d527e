"""The routes for Epigraph's own client, when it is given a gateway in place of the daemons.

They pass on calls as the client packs them, so the commands, the MCP server and the hooks all work
through the gateway with no code of their own.
"""

from typing import Union

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ...client.net.gateway_link import CALL_PATH, SHARDS_PATH
from ...client.net.links import ShardLink
from ...client.net.router import Router
from ...client.net.wire import UNDECODABLE
from ...shared.contracts.base import name_of
from ...shared.contracts.table import OPERATIONS
from ...shared.errors import InvalidRequest, LimitExceeded, NotFound
from ...shared.limits import MAX_FRAME_VALUES
from ...shared.properties import pack
from ...shared.wire import outline
from ...shared.wire.placement import GATEWAY_SHARD
from ..operations import why_not_offered
from .endpoints import Parameters, read_body, read_parameters, until_disconnect
from .pool import Caller
from .replies import HEADERS, reply

_CLIENTS_OWN_STEPS = {"search.statistics", "search.await_vectors", "context.more", "shard.map"}
"""Operations that `/ops/` takes on its caller's behalf, and that this client takes itself."""


class _Call(msgspec.Struct, array_like=True):
    id: int
    request: Union[*OPERATIONS.values()]  # type: ignore[valid-type]
    cause: str | None = None


class _Target(Parameters):
    shard: str


async def _pass_on(request: Request) -> Response:
    caller: Caller = request.scope["caller"]
    link = _link_to(caller.router, read_parameters(request, _Target).shard)
    call = _decode(bytes(await read_body(request)))
    name = name_of(type(call.request))
    if name not in _CLIENTS_OWN_STEPS and (why := why_not_offered(name)):
        raise NotFound(f"{name} is not offered over HTTP: {why}")
    result = await until_disconnect(request, link.call(call.request, call.cause))
    return Response(pack(result), 200, HEADERS, "application/vnd.msgpack")


async def _list_shards(request: Request) -> Response:
    caller: Caller = request.scope["caller"]
    await caller.authenticate()
    members = caller.router.links
    return reply([member.endpoint.text for member in members] if len(members) > 1 else [])


def _decode(body: bytes) -> _Call:
    try:
        if outline.holds_more_than(body, MAX_FRAME_VALUES):
            raise LimitExceeded(f"a call holds at most {MAX_FRAME_VALUES} values")
        return msgspec.msgpack.decode(body, type=_Call)
    except UNDECODABLE as error:
        raise InvalidRequest(f"the body is not a call: {error!s:.200}") from None


def _link_to(router: Router, shard: str) -> ShardLink:
    """Return the link to one of the gateway's own shards. A caller cannot name another address."""
    for member in router.links:
        if member.endpoint.name == shard or (
            shard == GATEWAY_SHARD.name and len(router.links) == 1
        ):
            return member.link
    raise InvalidRequest(
        "the gateway's shards are not those of this client: run `epigraph setup` again, or set"
        f" the endpoints to those that {SHARDS_PATH} lists"
    )


ROUTES = [Route(CALL_PATH, _pass_on, methods=["POST"]), Route(SHARDS_PATH, _list_shards)]
