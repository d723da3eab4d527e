"""Mutated JSON for every route of the gateway, the console's included, and for every MCP tool."""

import json
from contextlib import ExitStack
from pathlib import Path
from random import Random
from typing import Any

from tests.support.daemons import Daemon
from tests.support.gateways import running_gateway

from ..canary import gateway
from ..canary.arguments import ArgumentMaker
from ..canary.private_data import GRAPH, OWNER, PrivateData
from .file_formats import ODD_JSON
from .mutation import mutate_file, mutate_tree
from .results import Results

_INTERNAL_ERROR = -32603  # of JSON-RPC
_FAILED = ("failed inside the daemon", "log has the cause")
_WAITS = ("wait", "seconds", "waitSeconds")
_SKIPPED = ("history.purge", "history.erase_graph", "graph.delete", "graph.clear", "agent.rotate")


class GatewayFuzzer:
    """It calls as the owner of the canary's data, which has some of everything."""

    def __init__(
        self, daemon: Daemon, folder: Path, random: Random, results: Results, stack: ExitStack
    ) -> None:
        self._random, self._results = random, results
        self._private = PrivateData(daemon, folder / "agent", random)
        running = stack.enter_context(running_gateway([daemon]))
        self._caller = running.caller(self._private.tokens[OWNER])
        self._routes = [it for it in gateway.routes() if not it[1].endswith(_SKIPPED)]
        listing = self._caller.post("/mcp?tools=all", json=_message("tools/list", {}))
        self._tools = listing.json()["result"]["tools"]

    def requests(self) -> None:
        method, path = self._random.choice(self._routes)
        url, arguments = gateway.request(method, path, self._maker(path))
        content = self._mutated(arguments["json"]) if "json" in arguments else None
        response = self._caller.request(method, url, params=arguments["params"], content=content)
        if response.status_code == 500:
            self._results.fault(f"{method} {path} gave 500", (response.text, content))
        self._results.count("HTTP requests", response.is_success)

    def tool_calls(self) -> None:
        tool = self._random.choice(self._tools)
        arguments = self._maker(tool["name"]).fill(tool["inputSchema"], tool["inputSchema"])
        call = _message("tools/call", {"name": tool["name"], "arguments": self._changed(arguments)})
        content = self._mutated(call) if self._random.random() < 0.2 else json.dumps(call).encode()
        response = self._caller.post("/mcp?tools=all", content=content)
        text = response.text
        if response.is_server_error or any(it in text for it in (*_FAILED, str(_INTERNAL_ERROR))):
            self._results.fault(f"the tool {tool['name']} failed", (text, content))
        self._results.count("MCP calls", '"structuredContent"' in text)

    def _maker(self, route: str) -> ArgumentMaker:
        graph = self._random.choice([GRAPH, self._random.choice(self._private.graphs)])
        return ArgumentMaker(self._private, graph, self._random, route)

    def _changed(self, value: Any) -> Any:
        """A call that asks to wait would only slow the run."""
        if self._random.random() < 0.3:
            return value
        changed = mutate_tree(self._random, value, ODD_JSON)
        if isinstance(changed, dict):
            changed = changed | {name: 0 for name in _WAITS if name in changed}
        return changed

    def _mutated(self, value: Any) -> bytes:
        data = json.dumps(self._changed(value)).encode()
        return mutate_file(self._random, data) if self._random.random() < 0.1 else data


def _message(method: str, params: dict[str, Any]) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
