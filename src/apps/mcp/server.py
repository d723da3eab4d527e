"""MCP's JSON-RPC methods, for any transport.

The official SDK takes longer to import than a server may take to start, and nearly all of the
memory that it may hold, so only the tests use it. Revisions up to 2025 begin with `initialize`.
From 2026 on there is no handshake, and each request names its revision in `_meta`.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any, ClassVar

import msgspec

from ...shared.entities.model import without_surrogates
from ...shared.errors import EpigraphError, NotFound
from ...shared.version import VERSION
from .agent import Agent
from .resources import RESOURCES, Watcher
from .schemas import Json
from .tool import Tool

logger = logging.getLogger(__name__)

HANDSHAKE_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_REVISIONS = ("2026-07-28",)

PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND = -32700, -32600, -32601
INVALID_PARAMS, INTERNAL_ERROR, UNSUPPORTED_REVISION = -32602, -32603, -32022

_META = "io.modelcontextprotocol/"
_INFO = {"name": "epigraph", "version": VERSION}
_NOT_CACHED = {"ttlMs": 0, "cacheScope": "private"}
_MIME_TYPE = "application/json"
_MAX_BATCH = 64  # messages, whose results are all held until the last is ready
_MAX_ERROR_CHARS = 4000  # an error may quote what the caller sent

Id = str | int

_running: dict[tuple[str, str, Id], asyncio.Task[Any]] = {}
"""By agent, session and request. Over HTTP, a cancellation comes to another `Server`."""


class ProtocolError(Exception):
    def __init__(self, code: int, message: str, **data: object) -> None:
        self.fields: Json = {"code": code, "message": message[:_MAX_ERROR_CHARS]}
        if data:
            self.fields["data"] = data

    def reply(self, id: Id | None = None) -> Json:
        return {"jsonrpc": "2.0", "id": id, "error": self.fields}


class Request(msgspec.Struct):
    method: str
    params: Json | None = None
    id: Id | None = None

    def get(self, name: str, kind: Any) -> Any:
        try:
            return msgspec.convert((self.params or {}).get(name), kind)
        except msgspec.ValidationError as error:
            raise ProtocolError(INVALID_PARAMS, f"bad parameter {name!r}: {error}") from None

    @property
    def revision(self) -> object:
        """None in the revisions that have a handshake."""
        return (self.get("_meta", Json | None) or {}).get(_META + "protocolVersion")


class _Filter(msgspec.Struct, rename="camel"):
    resource_subscriptions: list[str] | None = None


def parse(data: bytes | bytearray) -> Any:
    try:
        return msgspec.json.decode(without_surrogates(data.decode(errors="replace")))
    except (msgspec.DecodeError, RecursionError) as error:
        raise ProtocolError(PARSE_ERROR, f"the message is not JSON: {error}") from None


def check_stateless_revision(revision: object) -> None:
    if revision not in STATELESS_REVISIONS:
        versions = {"supported": STATELESS_REVISIONS, "requested": revision}
        raise ProtocolError(UNSUPPORTED_REVISION, "Unsupported protocol version", **versions)


class Server:
    def __init__(
        self,
        agent: Agent,
        tools: dict[str, Tool],
        notify: Callable[[Json], None] | None = None,
        session: str = "",
    ) -> None:
        """Without `notify`, which sends a message to the host, there are no subscriptions."""
        self._agent, self._tools, self._notify, self._session = agent, tools, notify, session
        self._resources = {uri: it for uri, it in RESOURCES.items() if it.tool in tools}
        self._watcher = Watcher(agent, self._announce)
        self._subscriptions: dict[Id | None, set[str]] = {None: set()}  # by listening request

    async def answer(self, message: Any) -> Json | list[Json] | None:
        """None for a notification, and for a request that the host has cancelled."""
        if not (isinstance(message, list) and message):
            return await self._answer_one(message)
        if len(message) > _MAX_BATCH:
            return ProtocolError(
                INVALID_REQUEST, f"a batch has at most {_MAX_BATCH} messages"
            ).reply()
        return [*filter(None, await asyncio.gather(*map(self._answer_one, message)))] or None

    def close(self) -> None:
        """End the subscriptions."""
        self._watcher.close()
        for listener in [*self._subscriptions]:
            self._cancel(listener)

    async def _answer_one(self, message: Any) -> Json | None:
        try:
            request = msgspec.convert(message, Request)
        except msgspec.ValidationError as error:
            return ProtocolError(INVALID_REQUEST, f"this is no request: {error}").reply()
        if request.id is None:
            if request.method == "notifications/cancelled":
                self._cancel((request.params or {}).get("requestId"))
            return None
        key, task = (self._agent.name, self._session, request.id), asyncio.current_task()
        assert task
        _running[key] = task
        try:
            return {"jsonrpc": "2.0", "id": request.id, "result": await self._result(request)}
        except asyncio.CancelledError:
            if key in _running:
                raise
            task.uncancel()
            return None
        except ProtocolError as error:
            return error.reply(request.id)
        except EpigraphError as error:
            return ProtocolError(INTERNAL_ERROR, str(error)).reply(request.id)
        except Exception:
            logger.exception("%s failed", request.method)
            return ProtocolError(INTERNAL_ERROR, "the server's log has the cause").reply(request.id)
        finally:
            _running.pop(key, None)

    def _cancel(self, id: object) -> None:
        if isinstance(id, Id):
            self._subscriptions.pop(id, None)
            if task := _running.pop((self._agent.name, self._session, id), None):
                task.cancel()

    async def _result(self, request: Request) -> Json:
        if (revision := request.revision) is not None:
            check_stateless_revision(revision)
        if request.method not in self._METHODS:
            raise ProtocolError(METHOD_NOT_FOUND, f"Method not found: {request.method}")
        result = await self._METHODS[request.method](self, request)
        if revision is None:
            return result
        result |= {"resultType": "complete", "_meta": {_META + "serverInfo": _INFO}}
        return result if request.method == "tools/call" else result | _NOT_CACHED

    async def _initialize(self, request: Request) -> Json:
        asked = request.get("protocolVersion", str)
        revision = asked if asked in HANDSHAKE_REVISIONS else HANDSHAKE_REVISIONS[-1]
        return {"protocolVersion": revision, "serverInfo": _INFO, **self._introduction()}

    async def _discover(self, request: Request) -> Json:
        return {"supportedVersions": STATELESS_REVISIONS, **self._introduction()}

    def _introduction(self) -> Json:
        agent = self._agent
        instructions = (
            f"You are the agent {agent.name}. Your memory is the graph {agent.memory_name}, which"
            " outlasts this conversation. Use recall before you start on something, and remember"
            f" what you learn or decide. Tasks and file reservations are in {agent.board_name}."
            " A tool's `graph` argument names another graph."
        )
        if agent.team:
            instructions += (
                f" To share a finding with your team, give graph={agent.board_name}. Claim a task"
                " and reserve its files before you edit them, and read your inbox between tasks."
            )
        resources = {"subscribe": self._notify is not None}
        return {"capabilities": {"tools": {}, "resources": resources}, "instructions": instructions}

    async def _ping(self, request: Request) -> Json:
        return {}

    async def _list_tools(self, request: Request) -> Json:
        return {"tools": [tool.listing() for tool in self._tools.values()]}

    async def _call_tool(self, request: Request) -> Json:
        name = request.get("name", str)
        try:
            if name not in self._tools:
                raise NotFound(f"Tool {name} not found")
            return await self._tools[name].call(self._agent, request.get("arguments", Any) or {})
        except EpigraphError as error:
            text = str(error)[:_MAX_ERROR_CHARS]
            return {"content": [{"type": "text", "text": text}], "isError": True}

    async def _list_resources(self, request: Request) -> Json:
        resources = [
            {"uri": uri, "name": name, "title": title, "mimeType": _MIME_TYPE}
            | {"description": f"What {tool} returns."}
            for uri, (name, title, tool) in self._resources.items()
        ]
        return {"resources": resources}

    async def _list_templates(self, request: Request) -> Json:
        return {"resourceTemplates": []}

    async def _read_resource(self, request: Request) -> Json:
        if (uri := request.get("uri", str)) not in self._resources:
            raise ProtocolError(INVALID_PARAMS, f"Resource {uri} not found")
        result = await self._tools[self._resources[uri].tool].call(self._agent, {})
        text = result["content"][0]["text"]
        return {"contents": [{"uri": uri, "mimeType": _MIME_TYPE, "text": text}]}

    async def _subscribe(self, request: Request) -> Json:
        self._subscriptions[None] |= await self._watch([request.get("uri", str)])
        return {}

    async def _unsubscribe(self, request: Request) -> Json:
        self._subscriptions[None].discard(request.get("uri", str))
        return {}

    async def _listen(self, request: Request) -> Json:
        """It is never answered: the host cancels it."""
        wanted = request.get("notifications", _Filter).resource_subscriptions or []
        uris = self._subscriptions[request.id] = await self._watch(wanted)
        honoured = {"resourceSubscriptions": sorted(uris)} if uris else {}
        self._send("subscriptions/acknowledged", {"notifications": honoured}, request.id)
        return await asyncio.Future[Json]()

    async def _watch(self, uris: list[str]) -> set[str]:
        if self._notify is None:
            raise ProtocolError(METHOD_NOT_FOUND, "no subscriptions here: wait with read_inbox")
        for uri in (known := self._resources.keys() & uris):
            await self._watcher.watch(uri)
        return known

    def _announce(self, uri: str) -> None:
        for listener, uris in self._subscriptions.items():
            if uri in uris:
                self._send("resources/updated", {"uri": uri}, listener)

    def _send(self, notification: str, params: Json, listener: Id | None) -> None:
        assert self._notify
        if listener is not None:
            params["_meta"] = {_META + "subscriptionId": listener}
        self._notify(
            {"jsonrpc": "2.0", "method": f"notifications/{notification}", "params": params}
        )

    _METHODS: ClassVar[dict[str, Callable[["Server", Request], Awaitable[Json]]]] = {
        "initialize": _initialize,
        "server/discover": _discover,
        "ping": _ping,
        "tools/list": _list_tools,
        "tools/call": _call_tool,
        "resources/list": _list_resources,
        "resources/templates/list": _list_templates,
        "resources/read": _read_resource,
        "resources/subscribe": _subscribe,
        "resources/unsubscribe": _unsubscribe,
        "subscriptions/listen": _listen,
    }
