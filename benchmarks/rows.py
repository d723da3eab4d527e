"""The rows of the comparison, and the target of each."""

from dataclasses import dataclass
from typing import Literal

EPIGRAPH, EPISTEMIC, FALKOR = SIDES = ("epigraph", "epistemic-graph", "falkordb")
PEERS = (EPISTEMIC, FALKOR)


@dataclass(frozen=True)
class Row:
    key: str
    scenario: str  # rows of one scenario share a daemon; see `worker.SCENARIOS`
    title: str
    unit: Literal["seconds", "per second", "bytes"]
    target: float | None  # how many times better Epigraph must be; None only informs
    against: tuple[str, ...] = PEERS  # the target is set against the best of these

    @property
    def peer(self) -> str:
        return "best peer" if self.against == PEERS else self.against[0]


# fmt: off
ROWS = [
    Row("read", "reads", "Read a node, one at a time", "seconds", 1.2),
    Row("read-blocking", "reads", "Read a node, blocking client", "seconds", 3, (EPISTEMIC,)),
    Row("write", "writes", "Write a node durably, one at a time", "seconds", 1.6, (FALKOR,)),
    Row("read-tasks", "reads", "32 tasks reading", "per second", 4),
    Row("write-tasks", "writes", "32 tasks writing", "per second", 2),
    Row("write-graphs", "writes", "32 tasks writing, a connection and a graph each",
        "per second", 1),
    Row("load", "large", "Load the large graph in batches of 2,000", "per second", 2.5),
    Row("memory-agent", "agents", "Memory per agent graph", "bytes", 2),
    Row("memory-large", "large", "Memory for the large graph", "bytes", 1),
    Row("hops", "large", "Nodes within 3 hops", "seconds", 1),
    Row("path", "large", "Shortest path", "seconds", 10),
    Row("pagerank-all", "large", "PageRank after a write, all scores", "seconds", 20, (EPISTEMIC,)),
    Row("pagerank-top", "large", "PageRank after a write, top 10", "seconds", 1, (FALKOR,)),
    Row("pagerank-warm", "large", "PageRank repeated, all scores", "seconds", None),
    Row("restart", "large", "Restart until the large graph answers", "seconds", 4, (EPISTEMIC,)),
]
# fmt: on
