"""Every tool and resource of the MCP server, and the LangGraph store, on each of the places."""

import asyncio
from collections.abc import Awaitable

from epigraph import EpigraphError
from epigraph.apps.langgraph import EpigraphStore
from tests.support.mcp_hosts import host_of

from .guessing import Guesser
from .nest import BAIT, OWNER, Nest
from .protocols import Outputs


def mcp(nest: Nest, agent: str, guessers: list[Guesser]) -> Outputs:
    async def call_all() -> list[tuple[str, object]]:
        outputs = []
        async with host_of(nest.daemon, agent, "--tools", "all") as host:
            for resource in (await host.client.list_resources()).resources:
                read = await _outcome(host.client.read_resource(resource.uri))
                outputs.append((resource.uri, read))
            tools = (await host.client.list_tools()).tools
            for guesser in guessers:
                for tool in tools:
                    if agent != OWNER or tool.annotations.read_only_hint:
                        arguments = guesser.fill(tool.input_schema, tool.input_schema)
                        if "graph" in tool.input_schema["properties"]:
                            arguments["graph"] = guesser.place
                        outputs.append(
                            (tool.name, await host.client.call_tool(tool.name, arguments))
                        )
        return outputs

    return iter(asyncio.run(call_all()))


def langgraph(nest: Nest, agent: str, guessers: list[Guesser]) -> Outputs:
    for place in nest.places:
        with EpigraphStore(graph=place, **nest.daemon.options(token=nest.tokens[agent])) as store:
            reads = {
                "get": lambda: store.get(("a",), "a"),
                "search": lambda: store.search(()),
                "search by query": lambda: store.search(("a",), query=BAIT),
                "list_namespaces": store.list_namespaces,
                "aget": lambda: asyncio.run(store.aget(("a",), "a")),
                "asearch": lambda: asyncio.run(store.asearch((), query=BAIT)),
            }
            for name, read in reads.items():
                try:
                    yield name, read()
                except EpigraphError as error:
                    yield name, error


async def _outcome(call: Awaitable[object]) -> object:
    [outcome] = await asyncio.gather(call, return_exceptions=True)
    return outcome
