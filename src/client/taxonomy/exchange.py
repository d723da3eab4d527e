"""Reads and writes AgentX's `.agentx/graph` folders, and reads a peer over HTTP.

A peer is read through AgentX's three routes, which Epigraph's gateway serves too.
"""

import json
from pathlib import Path
from time import monotonic
from typing import Any
from urllib.parse import urlencode, urlsplit

from ...shared.errors import (
    AccessDenied,
    AuthError,
    InvalidRequest,
    LimitExceeded,
    NotFound,
    ShardUnavailable,
)
from ...shared.limits import MIB
from . import agentx
from .contents import Contents
from .parsing import fields_of, items_of, located, numbered_lines, read_json

SCHEMA, NODES, LEDGER, INDEX = "schema.json", "nodes.json", "classifications.jsonl", "index.json"

MAX_SERVED_LINES = 1000  # in one reply: AgentX's limit

_REPLY_SECS = 30
_MAX_REPLY_BYTES = 64 * MIB
_MAX_TOTAL_BYTES = 512 * MIB  # a peer could offer pages for ever
_MAX_PAGES = 2000
_MAX_ITEMS = 1_000_000  # even a tiny item takes memory, and time to check
_REFUSALS = {401: AuthError, 403: AccessDenied, 404: NotFound}


def read_folder(folder: Path) -> Contents:
    """Reads an `.agentx/graph` folder, or either folder above it. Only the schema is required."""
    candidates = (folder, folder / "graph", folder / ".agentx" / "graph")
    found = next((it for it in candidates if (it / SCHEMA).is_file()), None)
    if found is None:
        raise InvalidRequest(f"{folder} has no {SCHEMA}: name an .agentx/graph folder")
    with located(found / SCHEMA):
        contents = Contents(agentx.read_schema(read_json(found / SCHEMA)))
    contents.add_lines(_cached(found / INDEX), agentx.read_cached)
    cached = len(contents.lines)
    if (found / LEDGER).exists():
        lines = ((f"{LEDGER}, line {n}", line) for n, line in numbered_lines(found / LEDGER))
        contents.add_lines(lines, lambda line: agentx.read_line(json.loads(line)))
    # The index is used only for messages that the ledger lacks.
    logged = {line.fingerprint for line in contents.lines[cached:]}
    contents.lines[:cached] = [it for it in contents.lines[:cached] if it.fingerprint not in logged]
    contents.add_nodes(_nodes(found / NODES))
    return contents


def _member(path: Path, key: str) -> Any:
    """Returns the value of `key` in a JSON file, or the whole file if it is a list."""
    document = read_json(path)
    if isinstance(document, list):
        return document
    if key not in (fields := fields_of(document, {key: key})):
        raise ValueError(f"it has no {key!r}")
    return fields[key]


def _cached(path: Path) -> list[tuple[str, Any]]:
    with located(path):
        entries = _member(path, "entries") if path.exists() else {}
        if not isinstance(entries, dict):
            raise ValueError("its entries must be an object, by fingerprint")
    return [(f"{INDEX}, entry {key[:32]}", entry) for key, entry in entries.items()]


def _nodes(path: Path) -> list[tuple[str, Any]]:
    with located(path):
        nodes = items_of(_member(path, "nodes"), "nodes") if path.exists() else []
    return [(f"{NODES}, node {number}", node) for number, node in enumerate(nodes, 1)]


def write_folder(folder: Path, contents: Contents) -> None:
    """Writes AgentX's four files. None is replaced until all four are complete."""
    from ..formats.files import OutputFile  # its package would slow every classification

    spelling = agentx.Spelling(contents.schema, contents.nodes)
    latest = {line.fingerprint: line for line in contents.lines}
    entries = {
        key: spelling.write_cached(it) for key, it in latest.items() if it.status == "approved"
    }
    documents = {
        SCHEMA: agentx.write_schema(contents.schema),
        NODES: {"version": 1, "nodes": [*map(spelling.write_node, contents.nodes)]},
        INDEX: {"version": 1, "entries": entries},
    }
    folder.mkdir(0o700, parents=True, exist_ok=True)  # the ledger holds people's messages
    destination = OutputFile(folder, print, {})
    try:
        with located(folder):
            for name, document in documents.items():
                with destination.open(folder / name) as file:
                    file.write(json.dumps(document, ensure_ascii=False, indent=2) + "\n")
            with destination.open(folder / LEDGER) as file:
                for line in map(spelling.write_line, contents.lines):
                    file.write(json.dumps(line, ensure_ascii=False) + "\n")
        destination.commit()
    finally:
        destination.discard()


class _Peer:
    def __init__(self, url: str, token: str | None) -> None:
        with located("the peer's URL"):
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
                raise ValueError("write it as http://HOST:PORT, and give any token apart")
        self._base, self._token = url.rstrip("/").removesuffix("/graph"), token
        self._bytes = self._items = 0

    async def get(self, name: str, **query: object) -> dict[str, Any]:
        """Fetches the route `/graph/NAME` and returns its JSON, which must have the key `name`."""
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
    """Reads a peer's taxonomy. The ledger is read first, so every node that it names is there."""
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
