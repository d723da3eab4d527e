"""The two MCP memory servers, each over stdio through the official SDK's client."""

import sys
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import Any, ClassVar

from mcp import Client, StdioServerParameters

from .. import peers
from ..daemons import EpigraphDaemon
from ..rows import EPIGRAPH, MEMORY_SERVER
from ..solo import as_agent
from . import McpSide, Tools

CALL_TIMEOUT_SECONDS = 300


@asynccontextmanager
async def _tools(command: list[str], environment: dict[str, str]) -> AsyncIterator[Tools]:
    server = StdioServerParameters(command=command[0], args=command[1:], env=environment)
    async with Client(server, read_timeout_seconds=CALL_TIMEOUT_SECONDS) as client:

        async def call(tool: str, /, **arguments: object) -> Any:
            result = await client.call_tool(tool, arguments)
            if result.is_error:
                raise RuntimeError(f"{tool} failed: {result.content}")
            return result.structured_content or result.content[0].text

        yield call


def epigraph_tools(
    daemon: EpigraphDaemon, token: str, *flags: str
) -> AbstractAsyncContextManager[Tools]:
    return _tools(
        [sys.executable, "-m", "epigraph", "mcp", *flags], daemon.client_environment(token)
    )


class Ours(McpSide):
    packages: ClassVar = ["epigraph", "mcp"]
    daemon: EpigraphDaemon

    def __init__(self, folder: Path) -> None:
        self.daemon = EpigraphDaemon(folder)

    def connect(self) -> AbstractAsyncContextManager[Tools]:
        return epigraph_tools(self.daemon, as_agent(self.daemon)["token"])


class Reference(McpSide):
    packages: ClassVar = ["mcp"]
    other_versions: ClassVar = {peers.MEMORY_PACKAGE: peers.MEMORY_VERSION}

    def __init__(self, folder: Path) -> None:
        self._file = folder / "memory.jsonl"

    def connect(self) -> AbstractAsyncContextManager[Tools]:
        return _tools(peers.memory_server(), {"MEMORY_FILE_PATH": str(self._file)})


DRIVERS = {EPIGRAPH: Ours, MEMORY_SERVER: Reference}
