"""The checks that every request passes before it is routed, and before its body is read."""

import re
from collections.abc import Iterable

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from ...shared.errors import AccessDenied, AuthError, EpigraphError
from ..console.sessions import Sessions
from .limits import MAX_TOKEN_CHARS
from .pool import Pool
from .replies import refusal

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")

_HOST = re.compile(r"(?:\[(?P<ipv6>[^]]+)\]|(?P<name>[^:]+))(?::[0-9]*)?")
_BEARER = re.compile(rf"bearer +(\S{{1,{MAX_TOKEN_CHARS}}})", re.IGNORECASE)


class Guard:
    """Middleware that authenticates a request, and turns Epigraph's errors into replies."""

    def __init__(
        self,
        app: ASGIApp,
        pool: Pool,
        sessions: Sessions,
        hosts: Iterable[str],
        open_paths: Iterable[str],
    ) -> None:
        self._app = app
        self._pool = pool
        self._sessions = sessions
        self._hosts = {host.lower().strip("[]") for host in (*LOOPBACK_NAMES, *hosts)}
        self._open_paths = frozenset(open_paths)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        try:
            self._check_site(headers)
            if scope["path"] in self._open_paths:
                await self._app(scope, receive, send)
            else:
                token = self._sessions.token_for(bearer_of(headers), scope["path"])
                async with self._pool.acquire(token) as caller:
                    scope["caller"] = caller
                    await caller.quota.serve(self._app, scope, receive, send)
        except EpigraphError as error:
            await refusal(error)(scope, receive, send)
        except ClientDisconnect:
            pass

    def _check_site(self, headers: Headers) -> None:
        """Refuse a request that another site's page made.

        Such a page shows in `Origin`, or in `Host` if it has used DNS rebinding.
        """
        host = headers.get("host", "").lower()
        match = _HOST.fullmatch(host)
        if match is None or (match["ipv6"] or match["name"]) not in self._hosts:
            raise AccessDenied(
                f"the gateway does not answer to the host {host[:80]!r}: see --allow-host"
            )
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise AccessDenied(f"pages from {origin[:80]!r} may not call the gateway")


def bearer_of(headers: Headers) -> str:
    match = _BEARER.fullmatch(headers.get("authorization", "").strip())
    if match is None:
        raise AuthError("send an agent's token in the header `Authorization: Bearer TOKEN`")
    return match[1]
