"""Every tool and resource of the MCP server, local and remote, and LangGraph's store and saver."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from epigraph.apps.langgraph import EpigraphSaver, EpigraphStore
from tests.support.mcp_hosts import Host, host_of, remote_host

from .arguments import ArgumentMaker
from .private_data import KEYWORD, OWNER, THREAD, Canaries
from .protocols import Outputs, outcome_of

_READS_HERE = {"query"}  # it can write, but is given queries that only read


def mcp(private: Canaries, agent: str, makers: list[ArgumentMaker]) -> Outputs:
    host = host_of(private.daemon, agent, "--tools", "all")
    return call_tools(host, private, agent, makers)


def remote_mcp(url: str, private: Canaries, agent: str, makers: list[ArgumentMaker]) -> Outputs:
    host = remote_host(f"{url}/mcp?tools=all", private.tokens[agent])
    return call_tools(host, private, agent, makers)


def call_tools(
    host: AbstractAsyncContextManager[Host],
    private: Canaries,
    agent: str,
    makers: list[ArgumentMaker],
) -> Outputs:
    return iter(asyncio.run(_call_tools(host, private, agent, makers)))


async def _call_tools(
    connecting: AbstractAsyncContextManager[Host],
    private: Canaries,
    agent: str,
    makers: list[ArgumentMaker],
) -> list[tuple[str, object, bool]]:
    outputs = []
    async with connecting as host:
        has_resources = host.client.server_capabilities.resources is not None
        for resource in (await host.client.list_resources()).resources if has_resources else ():
            outputs.append((str(resource.uri), await host.client.read_resource(resource.uri), True))
        tools = (await host.client.list_tools()).tools
        for tool in tools:
            if agent == OWNER and not (tool.annotations.read_only_hint or tool.name in _READS_HERE):
                continue
            for maker in makers:
                if tool.name == "read_more" and agent == OWNER:
                    await _leave_a_cursor(host, private)
                arguments = maker.at(tool.name).fill(tool.input_schema, tool.input_schema)
                result = await host.client.call_tool(tool.name, arguments)
                outputs.append((tool.name, result, not result.is_error))
        if agent == OWNER:
            await _leave_a_cursor(host, private)
    return outputs


async def _leave_a_cursor(host: Host, private: Canaries) -> None:
    """The server keeps the rest of a long result, which the outsider then asks for."""
    query = "MATCH (n {id: 'a'}) UNWIND range(1, 3000) AS i RETURN n.text"
    private.route_words["read_more:cursor"] = [(await host("query", query=query))["cursor"]]


def langgraph(private: Canaries, agent: str, makers: list[ArgumentMaker]) -> Outputs:
    options = private.daemon.options(token=private.tokens[agent])
    for graph in private.graphs:
        with (
            EpigraphStore(graph=graph, **options) as store,
            EpigraphSaver(graph=graph, **options) as saver,
        ):
            reads: dict[str, Callable[[], object]] = {
                "get": lambda: store.get(("a",), "a"),
                "search": lambda: store.search(()),
                "search by query": lambda: store.search(("a",), query=KEYWORD),
                "list_namespaces": store.list_namespaces,
                "aget": lambda: asyncio.run(store.aget(("a",), "a")),
                "asearch": lambda: asyncio.run(store.asearch((), query=KEYWORD)),
                "get_tuple": lambda: saver.get_tuple(THREAD),
                "list": lambda: list(saver.list(None)),
                "aget_tuple": lambda: asyncio.run(saver.aget_tuple(THREAD)),
            }
            for name, read in reads.items():
                yield name, *outcome_of(read)
