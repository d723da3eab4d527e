"""Requests in epistemic-graph's protocol, with good tokens, made from its table of methods."""

import json
from functools import cache
from itertools import count
from random import Random
from typing import Any

from msgspec import inspect
from msgspec.msgpack import encode

from epigraph.server.epistemic.connection import METHODS
from epigraph.shared.wire.framing import frame
from tests.server.epistemic.peer import Wire, token
from tests.support.daemons import Daemon

from .fixture import NODES, Fixture
from .mutation import mutate_bytes, mutate_text, mutate_tree
from .results import Results
from .values import Values

FUZZED_METHODS = [name for name in METHODS if name != "Shutdown"]

_AHEAD = 16
_RUNS_PER_REFILL = 4
_RUNS_PER_FIXTURE = 100
_MAX_ITERATIONS = 1000  # more may run to the deadline, and this protocol cannot cancel
_DAEMONS_FAULTS = ("failed inside the daemon", "is damaged", "cannot encode")


class _Params(Values):
    """Knows what this protocol nests in its strings and blobs."""

    def of(self, kind: inspect.Type, name: str) -> Any:
        if name == "transactions":
            return [self._line() for _ in range(self.random.randrange(4))]
        if name == "json_str" and self.random.random() < 0.5:
            nodes = [{"id": id, "properties": {"score": 1}} for id in NODES]
            text = json.dumps({"nodes": nodes, "edges": [{"source": "a", "target": "b"}]})
            return self.random.choice((text, mutate_text(self.random, text)))
        if not name.endswith("msgpack"):
            return super().of(kind, name)
        content = {"msgpack": self._snapshot, "operations_msgpack": self._steps}
        value = content.get(name, self.properties)()
        packed = encode(mutate_tree(self.random, value) if self.random.random() < 0.3 else value)
        return self.random.choice((packed, list(packed)))

    def _ends(self) -> list[str]:
        return self.random.choices(NODES, k=2)

    def _snapshot(self) -> dict[str, Any]:
        return {
            "nodes": [[id, list(encode(self.properties()))] for id in NODES],
            "edges": [[*self._ends(), list(b'{"weight": 2}')] for _ in NODES],
            "semantic_store": {"embeddings": {"a": [1.0, 0.0, 0.5]}},
        }

    def _steps(self) -> list[dict[str, Any]]:
        source, target = self._ends()
        node, edge = {"id": source}, {"source": source, "target": target}
        steps = [
            {"op": "add_node", **node, "properties": self.properties()},
            {"op": "add_edge", **edge, "properties": self.properties()},
            {"op": "remove_node", **node},
            {"op": "remove_edge", **edge},
        ]
        return self.random.choices(steps, k=3)

    def _line(self) -> str:
        ends, digits = "|".join(self._ends()), encode(self.properties()).hex()
        lines = (f"ADD_NODE|a|{digits}", f"ADD_EDGE|{ends}|{digits}", f"REMOVE_EDGE|{ends}")
        return self.random.choice(lines)


class EpistemicFuzzer:
    def __init__(self, daemon: Daemon, random: Random, results: Results) -> None:
        self._daemon, self._random, self._results = daemon, random, results
        self._runs = count()
        self._wire: Wire | None = None

    def requests(self) -> None:
        self._run("epistemic requests", damaged=False)

    def frames(self) -> None:
        self._run("epistemic frames", damaged=True)

    def close(self) -> None:
        if self._wire:
            self._wire.close()
            self._wire = None

    def _run(self, target: str, damaged: bool) -> None:
        wire, random = self._set_up(), self._random
        methods = random.choices(FUZZED_METHODS, k=_AHEAD)
        bodies = [encode(self._request(method, wire.next_id())) for method in methods]
        if damaged:
            bodies = [mutate_bytes(random, body) for body in bodies]
        wire.socket.sendall(b"".join(map(frame, bodies)))
        for method, body in zip(methods, bodies, strict=True):
            try:
                reply = wire.reply()
            except (OSError, ValueError, TypeError, RecursionError) as error:
                reply = repr(error)
            if not isinstance(reply, dict):
                self._results.fault(f"{method} got no readable reply", (reply, body))
                self.close()
                return
            if any(fault in reply.get("error", "") for fault in _DAEMONS_FAULTS):
                self._results.fault(f"{method} failed", (reply["error"], body))
            self._results.count(target, "result" in reply)
            if "result" in reply:
                self._results.succeeded.add(method)

    def _set_up(self) -> Wire:
        run = next(self._runs)
        if run % _RUNS_PER_FIXTURE == 0 or not self._wire:
            self.close()
            self._wire, self._fixture = Wire(self._daemon), Fixture(f"e{run}")
            self._params = _Params(self._random, self._fixture.words())
            for agent in self._fixture.agents:
                self._wire.call("RegisterIdentity", agent_id=agent, role="Agent")
        if run % _RUNS_PER_REFILL == 0:
            for graph in self._fixture.plain:
                nodes, edges = [{"id": id} for id in NODES], [{"source": "a", "target": "b"}]
                text = json.dumps({"nodes": nodes, "edges": edges})
                self._wire.call("Reconcile", graph_name=graph, json_str=text)
            self._wire.call(
                "CreateChannel", channel_id="chat", initial_members=self._fixture.agents
            )
        return self._wire

    def _request(self, method: str, id: int) -> dict[str, Any]:
        random, fixture = self._random, self._fixture
        fields = {
            "method": method,
            "graph": random.choice(fixture.plain if random.random() < 0.85 else fixture.graphs),
            "agent_id": random.choice(fixture.agents) if random.random() < 0.2 else None,
            "params": (params := self._params.fields(_params_of(method))),
        }
        if "iterations" in params:
            params["iterations"] = min(params["iterations"], _MAX_ITERATIONS)
        if random.random() < 0.3:
            fields["params"] = mutate_tree(random, params)
        elif random.random() < 0.05 and isinstance(mutated := mutate_tree(random, fields), dict):
            fields = mutated
        return {"id": id, "auth_token": token(id), **fields}


@cache
def _params_of(method: str) -> Any:
    return inspect.type_info(METHODS[method].decode.__self__.type)
