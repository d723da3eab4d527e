"""Puts the tools and the resource on the SDK's server."""

from contextlib import closing
from typing import Any, Unpack

from mcp import types
from mcp.server import Server

from ...client.api.client import Options, connect
from ...shared.errors import EpigraphError, NotFound
from ...shared.version import VERSION
from . import channel_tools, memory_tools, recall_tools, task_tools
from .agent import Agent
from .resource import Context, GraphResource
from .stdio import run_on_stdio

_TOOLS = {
    tool.name: tool
    for module in (memory_tools, recall_tools, channel_tools, task_tools)
    for tool in module.TOOLS
}


def make_server(agent: Agent) -> Server[Any]:
    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        listings = [tool.listing() for tool in _TOOLS.values()]
        return types.ListToolsResult(tools=[*map(types.Tool.model_validate, listings)])

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            if params.name not in _TOOLS:
                raise NotFound(f"Tool {params.name} not found")
            text, data = await _TOOLS[params.name].call(agent, params.arguments or {})
        except EpigraphError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=data)

    resource = GraphResource(agent)
    return Server(
        "epigraph",
        version=VERSION,
        instructions=(
            f"You are the agent {agent.client.agent}. Your knowledge graph is {agent.graph.name}:"
            " it outlasts this conversation, and others may be writing to it too. Use recall to"
            " find what is known, and keep what you learn as entities and observations."
        ),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=resource.list,
        on_list_resource_templates=resource.list_templates,
        on_read_resource=resource.read,
        on_subscribe_resource=resource.subscribe,
        on_unsubscribe_resource=resource.unsubscribe,
        on_subscriptions_listen=resource.listen,
    )


async def serve(graph: str, **options: Unpack[Options]) -> None:
    """Until the host closes the input."""
    async with connect(**options) as client:
        with closing(Agent(client, graph)) as agent:
            await run_on_stdio(make_server(agent))
