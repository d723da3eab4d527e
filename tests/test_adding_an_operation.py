"""Follows the steps of the architecture page in a copy of the source, to add one operation."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.daemons import COMMAND, SECRET, Daemon

SOURCE = Path(__file__).parents[1] / "src"

# For each of the four files, the text that is added at its end.
EDITS = {
    "shared/contracts/graphs.py": '''

class CountKeys(Read[int], tag="node.count_keys"):
    """Count a node's properties."""

    id: NodeId
    """The node whose properties are counted."""
    prefix: str = ""
    """Only the keys that start with this."""
''',
    "server/features/elements/reads.py": """

@handler
def count_keys(call: Call, request: ops.CountKeys) -> int:
    from ....shared.properties import unpack

    keys = unpack(call.graph.packed[call.graph.slots[request.id]])
    return sum(key.startswith(request.prefix) for key in keys)
""",
    "client/api/graph.py": """

@either
async def count_keys(self, id: str, prefix: str = "") -> int:
    return await self._link.call(ops.CountKeys(self.name, id, prefix))


Graph.count_keys = count_keys  # as if it were written inside the class
""",
    "apps/mcp/query_tools.py": """
from ...shared.contracts.graphs import CountKeys
from .declared import operation_tool

operation_tool(TOOLS, CountKeys, "count_keys", Effect.READS)
""",
}

CLIENTS = """
import asyncio, epigraph

async def count():
    async with epigraph.connect() as client:
        return await client.graph("agent:coder").count_keys("api", "p")

with epigraph.connect_sync() as client:
    print(client.graph("agent:coder").count_keys("api", "p"), asyncio.run(count()))
"""


@pytest.fixture
def edited_daemon(tmp_path, monkeypatch, start_daemon):
    package = shutil.copytree(SOURCE, tmp_path / "edited" / "epigraph")
    for file, text in EDITS.items():
        (package / file).write_text((package / file).read_text() + text)
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    monkeypatch.setattr(Daemon, "forks", False)  # a forked one would have the original source
    daemon = start_daemon()
    monkeypatch.setenv("GRAPH_SERVICE_ENDPOINTS", daemon.endpoint)
    monkeypatch.setenv("GRAPH_SERVICE_AUTH_SECRET", SECRET)
    return daemon


def test_four_edits_add_an_operation_to_all_five_interfaces(edited_daemon):
    def output(*words):
        return subprocess.check_output(words, text=True, timeout=60).strip()

    token = output(*COMMAND, "agents", "add", "coder")
    output(*COMMAND, "nodes", "add", "agent:coder", "api", "port=1", "path=/", "host=a")
    assert output(sys.executable, "-c", CLIENTS) == "2 2"
    call = *COMMAND, "call", "node.count_keys"
    assert output(*call, "agent:coder", "api", "--prefix", "p") == "2"
    assert "Only the keys that start with this." in output(*call, "--help")

    serve = [*COMMAND, "http", "--port", "0"]
    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as gateway:
        try:
            address = re.search(r"http://[\d.:]+", gateway.stderr.readline())[0]
            headers = {"authorization": f"Bearer {token}"}
            with httpx.Client(base_url=address, headers=headers, trust_env=False) as http:
                body = {"graph": "agent:coder", "id": "api", "prefix": "p"}
                assert http.post("/ops/node.count_keys", json=body).json() == 2
                tool = {"name": "count_keys", "arguments": {"id": "api", "prefix": "p"}}
                request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": tool}
                reply = http.post("/mcp", json=request).json()
                assert reply["result"]["structuredContent"] == {"result": 2}
        finally:
            gateway.terminate()
