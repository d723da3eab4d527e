"""MCP's Streamable HTTP. Each POST is one message, answered as JSON, and nothing is kept of it."""

import secrets
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ..mcp import server
from ..mcp.agent import Agent
from ..mcp.table import select_tools
from .endpoints import Parameters, read_body, read_parameters, until_disconnect
from .pool import Caller
from .replies import HEADERS, reply

_SESSION = "mcp-session-id"
_HEADER_MISMATCH = -32020
_STATUSES = dict.fromkeys(
    [server.PARSE_ERROR, server.INVALID_REQUEST, server.UNSUPPORTED_REVISION], 400
)


class Choices(Parameters):
    """As the options of `epigraph mcp`, but a token cannot join a team."""

    team: str | None = None
    graph: str | None = None
    tools: str | None = None


async def _respond(request: Request) -> Response:
    caller: Caller = request.scope["caller"]
    await caller.authenticate()  # most methods ask no daemon, and would not notice a rotated token
    chosen = read_parameters(request, Choices)
    agent, tools = Agent(caller.client, chosen.graph, chosen.team), select_tools(chosen.tools)
    try:
        message = server.parse(await read_body(request))
        _check_headers(request, message)
    except server.ProtocolError as error:
        return reply(error.reply(), 400)
    # A session only keeps one host's request ids apart from another's, for cancelling.
    session = request.headers.get(_SESSION) or secrets.token_hex(16)
    answering = server.Server(agent, tools, session=session).answer(message)
    if (answer := await until_disconnect(request, answering)) is None:
        return Response(None, 202, HEADERS)
    if isinstance(answer, list):
        return reply(answer)
    headers = {_SESSION: session} if "protocolVersion" in answer.get("result", ()) else None
    return reply(answer, _STATUSES.get(answer.get("error", {}).get("code"), 200), headers)


def _check_headers(request: Request, message: Any) -> None:
    """A proxy may route or filter by these, so they must say what the body does."""
    revision = request.headers.get("mcp-protocol-version", server.HANDSHAKE_REVISIONS[0])
    if revision not in server.HANDSHAKE_REVISIONS:
        server.check_stateless_revision(revision)
    match message:
        case {"method": method, "params": {"name": name} | {"uri": name}}:
            body = {"mcp-method": method, "mcp-name": name}
        case {"method": method}:
            body = {"mcp-method": method}
        case _:
            body = {"mcp-method": None}
    for header, value in body.items():
        if request.headers.get(header, value) != value:
            raise server.ProtocolError(_HEADER_MISMATCH, f"{header} differs from the body")


ROUTE = Route("/mcp", _respond, methods=["POST"])
