"""The benchmarks' data: a function of the seed and the scale alone."""

import random
from dataclasses import dataclass
from typing import Any

Properties = dict[str, Any]
Node = tuple[str, Properties]
Edge = tuple[str, str]

EDGE_TYPE = "links"
EDGES_PER_NODE = 5
AGENT_GRAPH_NODES = 40
_TYPES = ["Fact", "Task", "Service", "Person"]
_WORDS = ["agent", "build", "cache", "deploy", "error", "graph", "index", "merge", "port", "queue"]


@dataclass(frozen=True)
class Inputs:
    seed: int
    scale: float

    def random(self, purpose: str) -> random.Random:
        """A stream for each purpose, so that leaving a workload out changes no other's data."""
        return random.Random(f"{self.seed}/{purpose}")

    def scaled(self, size: int, *, least: int) -> int:
        return max(least, round(size * self.scale))

    def nodes(self, prefix: str, count: int) -> list[Node]:
        """Nodes of about 100 bytes: a type, a sentence, a number and two tags."""
        rng = self.random(f"nodes/{prefix}")
        return [(f"{prefix}{index}", _properties(rng)) for index in range(count)]

    def large_graph(self) -> tuple[list[Node], list[Edge]]:
        """Distinct edges without loops, from uniform sources to skewed targets."""
        nodes = self.nodes("n", self.scaled(100_000, least=500))
        ids = [node_id for node_id, _ in nodes]
        rng = self.random("edges")
        edges: dict[Edge, None] = {}  # a set would have another order in each process
        while len(edges) < EDGES_PER_NODE * len(ids):
            source, target = rng.choice(ids), ids[int(len(ids) * rng.random() ** 3)]
            if source != target:
                edges[source, target] = None
        return nodes, list(edges)

    def chain(self, prefix: str, length: int = AGENT_GRAPH_NODES) -> tuple[list[Node], list[Edge]]:
        nodes = self.nodes(prefix, length)
        return nodes, [(nodes[index][0], nodes[index + 1][0]) for index in range(length - 1)]


def _properties(rng: random.Random) -> Properties:
    return {
        "type": rng.choice(_TYPES),
        "text": " ".join(rng.choices(_WORDS, k=8)),
        "number": rng.randrange(1_000_000),
        "tags": rng.sample(_WORDS, 2),
    }
