"""MCP hosts, on the official SDK's client."""

from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.daemons import COMMAND

URI = "memory://knowledge-graph"


def entity(name, *observations, type="thing"):
    return {"name": name, "entityType": type, "observations": [*observations]}


def relation(source, target, type="knows"):
    return {"from": source, "to": target, "relationType": type}


class Host:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        return result.structured_content

    async def error(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text

    async def pages(self, tool, /, **arguments):
        pages = [await self(tool, **arguments)]
        while cursor := pages[-1].get("cursor"):
            pages.append(await self(tool, **arguments, cursor=cursor))
        return pages

    async def observe(self, name, *contents):
        additions = [{"entityName": name, "contents": [*contents]}]
        (result,) = (await self("add_observations", observations=additions))["results"]
        return result["addedObservations"]

    async def observations(self, name):
        pages = await self.pages("open_nodes", names=[name])
        return [text for page in pages for it in page["entities"] for text in it["observations"]]


@asynccontextmanager
async def host_of_process(command, environment, folder=None, **options):
    server = StdioServerParameters(
        command=command[0], args=command[1:], env=environment, cwd=folder
    )
    async with Client(server, read_timeout_seconds=60, **options) as client:
        yield Host(client)


@asynccontextmanager
async def host_of(daemon, name, *flags, **options):
    """Its `python` is the same agent's client, and `graph` that client's own graph."""
    command = [*COMMAND, "mcp", "--agent", name, "--endpoints", daemon.endpoint, *flags]
    async with (
        host_of_process(command, daemon.environment, **options) as host,
        daemon.connect(agent=name) as client,
    ):
        host.python, host.graph = client, client.graph(f"agent:{name}")
        yield host


@asynccontextmanager
async def remote_host(url, token, user=None, **options):
    headers = {"Authorization": f"Bearer {token}"} | ({"Epigraph-User": user} if user else {})
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield Host(client)
