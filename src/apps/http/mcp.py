"""MCP's Streamable HTTP transport. Each POST holds one message, and is answered as JSON."""

import base64
import re
import secrets
from typing import Any
from urllib.parse import unquote

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ..mcp import protocol
from ..mcp.agent import Agent
from ..mcp.protocol import ProtocolError, RpcRequest
from ..mcp.server import Server
from ..mcp.table import USER_GROUPS, select_tools
from .endpoints import Parameters, read_body, read_parameters, until_disconnect
from .pool import Caller
from .replies import HEADERS, reply

_SESSION = "Mcp-Session-Id"
_VERSION = "MCP-Protocol-Version"
_METHOD = "Mcp-Method"
_NAME = "Mcp-Name"
_USER = "Epigraph-User"  # a header, and not a parameter, because proxies log URLs

_NAME_PARAMETERS = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
"""For each method that needs the header Mcp-Name, the parameter that the header repeats."""

_BASE64_VALUE = re.compile(r"=\?base64\?(.*)\?=")


class Choices(Parameters):
    """The options of `epigraph mcp`, as a query string. Naming a team does not join it."""

    team: str | None = None
    graph: str | None = None
    tools: str | None = None


async def _respond(request: Request) -> Response:
    caller: Caller = request.scope["caller"]
    await caller.authenticate()  # most methods ask no daemon, and would not notice a rotated token
    chosen = read_parameters(request, Choices)
    agent, groups = Agent(caller.client, chosen.graph, chosen.team), chosen.tools
    if (user := request.headers.get(_USER)) is not None:
        await agent.serve_user(unquote(user))
        groups = USER_GROUPS if groups is None else groups
    tools = select_tools(groups)
    message = None
    try:
        message = protocol.parse(await read_body(request))
        stateless = _check_headers(request.headers, message)
    except ProtocolError as error:
        return reply(error.reply(_id_of(message)), 400)
    # The session's only use is to tell one host's request ids from another's, for cancelling.
    session = (not stateless and request.headers.get(_SESSION)) or secrets.token_hex(16)
    answering = Server(agent, tools, session=session).answer(message)
    if (answer := await until_disconnect(request, answering)) is None:
        return Response(None, 202, HEADERS)
    if isinstance(answer, list):
        return reply(answer)
    headers = {_SESSION: session} if "protocolVersion" in answer.get("result", ()) else None
    return reply(answer, _status(answer.get("error", {}).get("code"), stateless), headers)


def _status(error_code: int | None, stateless: bool) -> int:
    if error_code == protocol.METHOD_NOT_FOUND and stateless:
        return 404  # earlier revisions take a 404 to mean that the session has ended
    return 400 if error_code == protocol.INVALID_REQUEST else 200


def _id_of(message: Any) -> protocol.RequestId | None:
    id = message.get("id") if isinstance(message, dict) else None
    return id if isinstance(id, protocol.RequestId) else None


def _check_headers(headers: Headers, message: Any) -> bool:
    """Refuse headers that disagree with the body, and return whether the revision is stateless.

    A proxy may route or filter by these headers, so they must describe what the body does.
    """
    revision = headers.get(_VERSION)
    stateless = revision is not None and revision not in protocol.HANDSHAKE_REVISIONS
    if isinstance(message, list):
        if stateless or _METHOD in headers or any(_is_stateless(item) for item in message):
            raise ProtocolError(protocol.INVALID_REQUEST, "this revision takes no batches")
        return False
    request = protocol.as_request(message)
    is_call = request.id is not None  # the revision asks for no header or `_meta` in a notification
    stateless = stateless or request.is_stateless
    repeated = _repeated_in_headers(request)
    if stateless and is_call:
        if revision is not None and not request.is_stateless:
            protocol.require_supported(revision)
        revision = repeated[_VERSION] = request.stateless_revision()
    for header, value in repeated.items():
        given = [_decode(it) if header == _NAME else it for it in headers.getlist(header)]
        if not given and stateless and is_call:
            raise ProtocolError(protocol.HEADER_MISMATCH, f"the header {header} is missing")
        if given and given != [value]:
            raise ProtocolError(protocol.HEADER_MISMATCH, f"{header} differs from the body")
    if stateless and revision is not None:
        protocol.require_supported(revision)
    return stateless


def _is_stateless(message: object) -> bool:
    try:
        return protocol.as_request(message).is_stateless
    except ProtocolError:  # the server answers it with an error of its own
        return False


def _repeated_in_headers(request: RpcRequest) -> dict[str, object]:
    """Return the values of the body that headers repeat, by header."""
    repeated: dict[str, object] = {_METHOD: request.method}
    name = (request.params or {}).get(_NAME_PARAMETERS.get(request.method, ""))
    return repeated if name is None else repeated | {_NAME: name}


def _decode(value: str) -> str:
    """Decode a header's value. Clients wrap any text but plain ASCII as `=?base64?...?=`."""
    wrapped = _BASE64_VALUE.fullmatch(value)
    try:
        if wrapped:
            return base64.b64decode(wrapped[1], validate=True).decode()
        return value.encode("ascii").decode()
    except ValueError:
        raise ProtocolError(protocol.HEADER_MISMATCH, f"{_NAME} is not validly encoded") from None


ROUTE = Route("/mcp", _respond, methods=["POST"])
