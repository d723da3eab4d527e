"""The knowledge graph as a resource, with subscriptions in both of the protocol's eras."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.subscriptions import ResourceUpdated

from ...shared.entities.view import MemoryView
from ...shared.errors import EpigraphError
from .agent import Agent
from .tool import indented

URI = "memory://knowledge-graph"
_MIME_TYPE = "application/json"

Context = ServerRequestContext[Any]


class GraphResource:
    """It follows the graph from the first subscription on. Until then the server is silent
    between calls, and so does not start a daemon that someone has stopped."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._bus = InMemorySubscriptionBus()
        self._listen = ListenHandler(self._bus)
        self._subscriber: ServerSession | None = None

    async def list(self, context: Context, params: object) -> types.ListResourcesResult:
        resource = types.Resource(
            uri=URI,
            name="knowledge-graph",
            title="Knowledge Graph",
            description="Every entity and relation, as read_graph gives them.",
            mime_type=_MIME_TYPE,
        )
        return types.ListResourcesResult(resources=[resource])

    async def list_templates(
        self, context: Context, params: object
    ) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def read(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        if params.uri != URI:
            raise MCPError(types.INVALID_PARAMS, f"Resource {params.uri} not found")
        with _naming_the_cause():
            text = indented(await self._agent.read(MemoryView.everything))
        contents = types.TextResourceContents(uri=URI, mime_type=_MIME_TYPE, text=text)
        return types.ReadResourceResult(contents=[contents])

    async def subscribe(
        self, context: Context, params: types.SubscribeRequestParams
    ) -> types.EmptyResult:
        if params.uri == URI:
            self._subscriber = context.session
            await self._watch()
        return types.EmptyResult()

    async def unsubscribe(
        self, context: Context, params: types.UnsubscribeRequestParams
    ) -> types.EmptyResult:
        if params.uri == URI:
            self._subscriber = None
        return types.EmptyResult()

    async def listen(
        self, context: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        if URI in (params.notifications.resource_subscriptions or ()):
            await self._watch()
        return await self._listen(context, params)

    async def _watch(self) -> None:
        with _naming_the_cause():
            await self._agent.watch(self._announce)

    async def _announce(self) -> None:
        await self._bus.publish(ResourceUpdated(uri=URI))
        if self._subscriber:
            await self._subscriber.send_resource_updated(URI)


@contextmanager
def _naming_the_cause() -> Iterator[None]:
    try:
        yield
    except EpigraphError as error:
        raise MCPError(types.INTERNAL_ERROR, str(error)) from None
