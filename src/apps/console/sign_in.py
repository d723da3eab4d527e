"""Signing in and out. The ticket, token or key is the request's bearer, so no body is read."""

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from ...shared.wire.auth import Credentials
from ..http.guard import bearer_of
from ..http.pool import Caller
from ..http.replies import reply
from .sessions import Sessions


class Session(Struct):
    agent: str
    key: str


async def redeem(request: Request) -> Response:
    sessions: Sessions = request.app.state.sessions
    return _begin(sessions, sessions.redeem(bearer_of(request.headers)))


async def sign_in(request: Request) -> Response:
    caller: Caller = request.scope["caller"]
    await caller.authenticate()  # the pool may know the token from before it was rotated
    return _begin(request.app.state.sessions, caller.router.credentials())


async def sign_out(request: Request) -> Response:
    sessions: Sessions = request.app.state.sessions
    sessions.end(bearer_of(request.headers))
    return reply(None)


def _begin(sessions: Sessions, credentials: Credentials) -> Response:
    return reply(Session(credentials.agent, sessions.begin(credentials)))
