"""Reading a peer through AgentX's three routes, which Epigraph's gateway serves too."""

import json
from time import monotonic
from typing import Any
from urllib.parse import urlencode, urlsplit

from ...shared.errors import (
    AccessDenied,
    AuthError,
    LimitExceeded,
    NotFound,
    ShardUnavailable,
)
from ...shared.limits import MIB
from . import agentx
from .contents import Contents
from .parsing import items_of, located

MAX_SERVED_LINES = 1000  # in one reply: AgentX's limit

_REPLY_SECS = 30
_MAX_REPLY_BYTES = 64 * MIB
_MAX_TOTAL_BYTES = 512 * MIB  # a peer could offer pages for ever
_MAX_PAGES = 2000
_MAX_ITEMS = 1_000_000  # however small: each takes memory, and time to check
_REFUSALS = {401: AuthError, 403: AccessDenied, 404: NotFound}


class _Peer:
    def __init__(self, url: str, token: str | None) -> None:
        with located("the peer's URL"):
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
                raise ValueError("write it as http://HOST:PORT, and give any token apart")
        self._base, self._token = url.rstrip("/").removesuffix("/graph"), token
        self._bytes = self._items = 0

    async def get(self, name: str, **query: object) -> dict[str, Any]:
        """The reply, which has the key `name`."""
        from ..fetching import Unanswered, fetch

        url = f"{self._base}/graph/{name}" + (f"?{urlencode(query)}" if query else "")
        room = min(_MAX_REPLY_BYTES, _MAX_TOTAL_BYTES - self._bytes)
        try:
            reply = await fetch(url, self._token, None, monotonic() + _REPLY_SECS, room)
        except Unanswered as error:
            raise ShardUnavailable(f"cannot read {url}: {error}") from None
        if reply.status != 200:
            said = " ".join(reply.body[:200].decode(errors="replace").split())
            refusal = _REFUSALS.get(reply.status, ShardUnavailable)
            raise refusal(f"{url} answered with status {reply.status}: {said}")
        self._bytes += len(reply.body)
        with located(url):
            document = json.loads(reply.body)
            if not isinstance(document, dict) or name not in document:
                raise ValueError(f"the reply has no {name!r}")
            if name != "schema":
                self._items += len(items_of(document[name], name))
        if self._items > _MAX_ITEMS:
            raise LimitExceeded(f"a peer may give at most {_MAX_ITEMS} nodes and classifications")
        return document


async def read_peer(url: str, token: str | None) -> Contents:
    """The ledger is read before the nodes, so that these cover all that it names."""
    peer = _Peer(url, token)
    schema = (await peer.get("schema"))["schema"]
    with located("the peer's schema"):
        contents = Contents(agentx.read_schema(schema))
    lines: list[Any] = []
    paging: dict[str, object] = {}
    for _ in range(_MAX_PAGES):
        page = await peer.get(
            "classifications", status="approved", limit=MAX_SERVED_LINES, **paging
        )
        lines += page["classifications"]
        if not page.get("next"):
            break
        paging = {"cursor": page["next"]}
    else:
        raise LimitExceeded(f"the peer's classifications did not end in {_MAX_PAGES} pages")
    if len(lines) >= MAX_SERVED_LINES and not paging:
        contents.unread.notes.append(
            f"the peer gives only its newest {MAX_SERVED_LINES}: import its folder for any others"
        )
    numbered = [(f"classification {n}", line) for n, line in enumerate(lines, 1)]
    contents.add_lines(reversed(numbered), agentx.read_line)
    latest = {line.fingerprint: line for line in contents.lines}
    contents.lines = [line for line in latest.values() if line.status == "approved"]
    nodes = (await peer.get("nodes"))["nodes"]
    contents.add_nodes((f"node {n}", node) for n, node in enumerate(nodes, 1))
    return contents
