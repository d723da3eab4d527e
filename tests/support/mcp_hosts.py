"""MCP hosts, on the SDK's client."""

from contextlib import asynccontextmanager, closing

from mcp import Client, StdioServerParameters

from epigraph.apps.mcp.agent import Agent
from epigraph.apps.mcp.server import make_server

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

    async def observe(self, name, *contents):
        additions = [{"entityName": name, "contents": [*contents]}]
        (result,) = (await self("add_observations", observations=additions))["results"]
        return result["addedObservations"]

    async def observations(self, name):
        (found,) = (await self("open_nodes", names=[name]))["entities"]
        return found["observations"]


@asynccontextmanager
async def host_of_process(command, environment, **options):
    server = StdioServerParameters(command=command[0], args=command[1:], env=environment)
    async with Client(server, read_timeout_seconds=60, **options) as client:
        yield Host(client)


@asynccontextmanager
async def host_in_process(daemon, name, graph=None, **options):
    async with daemon.connect() as admin:
        if not await admin.agents.get(name):
            await admin.agents.add(name)
    async with daemon.connect(agent=name) as connection:
        with closing(Agent(connection, graph or f"agent:{name}")) as agent:
            async with Client(make_server(agent), **options) as client:
                host = Host(client)
                host.graph = agent.graph
                yield host
