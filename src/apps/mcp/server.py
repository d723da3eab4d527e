"""The MCP methods that a server answers, over any transport."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any, ClassVar

import msgspec

from ...shared.errors import EpigraphError
from ...shared.version import VERSION
from .agent import Agent
from .protocol import (
    HANDSHAKE_REVISIONS,
    INTERNAL_ERROR,
    INVALID_PARAMS,
    INVALID_REQUEST,
    MAX_ERROR_CHARS,
    META_PREFIX,
    METHOD_NOT_FOUND,
    STATELESS_REVISIONS,
    ProtocolError,
    RequestId,
    RpcRequest,
    as_request,
    require_supported,
)
from .resources import RESOURCES, Watcher
from .schemas import Json
from .tool import Tool

logger = logging.getLogger(__name__)

_INFO = {"name": "epigraph", "version": VERSION}
_NOT_CACHED = {"ttlMs": 0, "cacheScope": "private"}
_MIME_TYPE = "application/json"
_MAX_BATCH = 64  # messages in a batch, whose results are all held until the last is ready
_HANDSHAKE_ONLY = {"initialize", "ping", "resources/subscribe", "resources/unsubscribe"}

_running: dict[tuple[str, str, RequestId], asyncio.Task[Any]] = {}
"""The requests in progress, by agent, session and id, so that they can be cancelled. It is global
because over HTTP each message, a cancellation too, is given a new `Server`."""


class _Filter(msgspec.Struct, rename="camel"):
    resource_subscriptions: list[str] | None = None


class Server:
    def __init__(
        self,
        agent: Agent,
        tools: dict[str, Tool],
        notify: Callable[[Json], None] | None = None,
        session: str = "",
    ) -> None:
        """`notify` sends a message to the host. Without it, the server offers no subscriptions."""
        self._agent, self._tools, self._notify, self._session = agent, tools, notify, session
        self._resources = {uri: it for uri, it in RESOURCES.items() if it.tool in tools}
        self._watcher = Watcher(agent, self._announce)
        self._subscriptions: dict[RequestId | None, set[str]] = {
            None: set()
        }  # by listening request

    async def answer(self, message: Any) -> Json | list[Json] | None:
        """Return the reply to a message or batch. Notifications and cancelled calls have none."""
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
            request = as_request(message)
        except ProtocolError as error:
            return error.reply()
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
        if isinstance(id, RequestId):
            self._subscriptions.pop(id, None)
            if task := _running.pop((self._agent.name, self._session, id), None):
                task.cancel()

    async def _result(self, request: RpcRequest) -> Json:
        if stateless := request.is_stateless:
            require_supported(request.stateless_revision())
        if request.method not in self._METHODS or (stateless and request.method in _HANDSHAKE_ONLY):
            raise ProtocolError(METHOD_NOT_FOUND, f"Method not found: {request.method}")
        result = await self._METHODS[request.method](self, request)
        if not stateless:
            return result
        result |= {"resultType": "complete", "_meta": {META_PREFIX + "serverInfo": _INFO}}
        return result if request.method == "tools/call" else result | _NOT_CACHED

    async def _initialize(self, request: RpcRequest) -> Json:
        asked = request.get("protocolVersion", str)
        revision = asked if asked in HANDSHAKE_REVISIONS else HANDSHAKE_REVISIONS[-1]
        return {"protocolVersion": revision, "serverInfo": _INFO, **self._introduction()}

    async def _discover(self, request: RpcRequest) -> Json:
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

    async def _ping(self, request: RpcRequest) -> Json:
        return {}

    async def _list_tools(self, request: RpcRequest) -> Json:
        return {"tools": [tool.listing() for tool in self._tools.values()]}

    async def _call_tool(self, request: RpcRequest) -> Json:
        name = request.get("name", str)
        if name not in self._tools:
            known = ", ".join(self._tools)
            raise ProtocolError(INVALID_PARAMS, f"Tool {name[:80]} not found. The tools: {known}")
        try:
            return await self._tools[name].call(self._agent, request.get("arguments", Any) or {})
        except EpigraphError as error:
            text = str(error)[:MAX_ERROR_CHARS]
            return {"content": [{"type": "text", "text": text}], "isError": True}

    async def _list_resources(self, request: RpcRequest) -> Json:
        resources = [
            {"uri": uri, "name": name, "title": title, "mimeType": _MIME_TYPE}
            | {"description": f"What {tool} returns."}
            for uri, (name, title, tool) in self._resources.items()
        ]
        return {"resources": resources}

    async def _list_templates(self, request: RpcRequest) -> Json:
        return {"resourceTemplates": []}

    async def _read_resource(self, request: RpcRequest) -> Json:
        if (uri := request.get("uri", str)) not in self._resources:
            raise ProtocolError(INVALID_PARAMS, f"Resource {uri} not found")
        result = await self._tools[self._resources[uri].tool].call(self._agent, {})
        text = result["content"][0]["text"]
        return {"contents": [{"uri": uri, "mimeType": _MIME_TYPE, "text": text}]}

    async def _subscribe(self, request: RpcRequest) -> Json:
        self._subscriptions[None] |= await self._watch([request.get("uri", str)])
        return {}

    async def _unsubscribe(self, request: RpcRequest) -> Json:
        self._subscriptions[None].discard(request.get("uri", str))
        return {}

    async def _listen(self, request: RpcRequest) -> Json:
        """Send notifications until the host cancels this request, which is never answered."""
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

    def _send(self, notification: str, params: Json, listener: RequestId | None) -> None:
        assert self._notify
        if listener is not None:
            params["_meta"] = {META_PREFIX + "subscriptionId": listener}
        self._notify(
            {"jsonrpc": "2.0", "method": f"notifications/{notification}", "params": params}
        )

    _METHODS: ClassVar[dict[str, Callable[["Server", RpcRequest], Awaitable[Json]]]] = {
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
