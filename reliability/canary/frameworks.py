"""Every tool and resource of the MCP server, and the LangGraph store, on each of the places."""

import asyncio
from collections.abc import Awaitable

from epigraph import EpigraphError
from epigraph.apps.langgraph import EpigraphStore
from tests.support.mcp_hosts import host_of

from .arguments import ArgumentMaker
from .private_data import KEYWORD, OWNER, PrivateData
from .protocols import Outputs


def mcp(private: PrivateData, agent: str, makers: list[ArgumentMaker]) -> Outputs:
    async def call_all() -> list[tuple[str, object]]:
        outputs = []
        async with host_of(private.daemon, agent, "--tools", "all") as host:
            for resource in (await host.client.list_resources()).resources:
                read = await _outcome(host.client.read_resource(resource.uri))
                outputs.append((resource.uri, read))
            tools = (await host.client.list_tools()).tools
            for maker in makers:
                for tool in tools:
                    if agent != OWNER or tool.annotations.read_only_hint:
                        arguments = maker.fill(tool.input_schema, tool.input_schema)
                        if "graph" in tool.input_schema["properties"]:
                            arguments["graph"] = maker.graph
                        outputs.append(
                            (tool.name, await host.client.call_tool(tool.name, arguments))
                        )
        return outputs

    return iter(asyncio.run(call_all()))


def langgraph(private: PrivateData, agent: str, makers: list[ArgumentMaker]) -> Outputs:
    for graph in private.graphs:
        with EpigraphStore(
            graph=graph, **private.daemon.options(token=private.tokens[agent])
        ) as store:
            reads = {
                "get": lambda: store.get(("a",), "a"),
                "search": lambda: store.search(()),
                "search by query": lambda: store.search(("a",), query=KEYWORD),
                "list_namespaces": store.list_namespaces,
                "aget": lambda: asyncio.run(store.aget(("a",), "a")),
                "asearch": lambda: asyncio.run(store.asearch((), query=KEYWORD)),
            }
            for name, read in reads.items():
                try:
                    yield name, read()
                except EpigraphError as error:
                    yield name, error


async def _outcome(call: Awaitable[object]) -> object:
    [outcome] = await asyncio.gather(call, return_exceptions=True)
    return outcome
