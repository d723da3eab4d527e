"""The rows of the comparison, and the target of each."""

from dataclasses import dataclass
from typing import Literal

from .queries import QUERIES

EPIGRAPH = "epigraph"
EPISTEMIC, FALKOR = GRAPH_PEERS = ("epistemic-graph", "falkordb")
SQLITE_STORE, MEMORY_SERVER = "langgraph-sqlite", "server-memory"
POSTGRES_SAVER = "langgraph-postgres"
LADYBUG = "ladybug"
LANCEDB, CHROMA = SEARCH_PEERS = ("lancedb", "chroma")
LIMIT = "limit"
"""Not a peer, but the least that a durable Python daemon must do. No ratio is taken to it."""
SIDES = (
    EPIGRAPH,
    LIMIT,
    *GRAPH_PEERS,
    LADYBUG,
    *SEARCH_PEERS,
    SQLITE_STORE,
    POSTGRES_SAVER,
    MEMORY_SERVER,
)
_WITH_LIMIT = ("read", "read-tasks", "write", "write-tasks", "write-graphs")
_OWN_PEERS = {
    "store": (SQLITE_STORE,),
    "saver": (SQLITE_STORE, POSTGRES_SAVER),
    "mcp": (MEMORY_SERVER,),
    "queries": (FALKOR, LADYBUG),
    "search": SEARCH_PEERS,
    "embedding": (CHROMA,),
}


@dataclass(frozen=True)
class Row:
    key: str
    scenario: str  # rows of one scenario share a daemon; see `worker.SCENARIOS`
    title: str
    unit: Literal["seconds", "per second", "bytes", "share"]
    target: float | None  # how many times better Epigraph must be; None only informs
    only_against: str | None = None  # by default the target is set against the best peer

    @property
    def peers(self) -> tuple[str, ...]:
        return _OWN_PEERS.get(self.scenario, GRAPH_PEERS)

    @property
    def sides(self) -> tuple[str, ...]:
        return EPIGRAPH, *self.peers, *([LIMIT] if self.key in _WITH_LIMIT else [])

    @property
    def against(self) -> tuple[str, ...]:
        return (self.only_against,) if self.only_against else self.peers

    @property
    def peer(self) -> str:
        return "best peer" if len(self.against) > 1 else self.against[0]


# fmt: off
ROWS = [
    Row("read", "reads", "Read a node, one at a time", "seconds", 1.5),
    Row("read-blocking", "reads", "Read a node, blocking client", "seconds", 3, EPISTEMIC),
    Row("write", "writes", "Write a node durably, one at a time", "seconds", 1.1, FALKOR),
    Row("read-tasks", "reads", "32 tasks reading", "per second", 5),
    Row("write-tasks", "writes", "32 tasks writing", "per second", 2, FALKOR),
    Row("write-tasks-epistemic", "writes", "The same, beside writes that are not durable",
        "per second", 1.1, EPISTEMIC),
    Row("write-graphs", "writes", "32 tasks writing, a connection and a graph each",
        "per second", 1.3, FALKOR),
    Row("load", "large", "Load the large graph in batches of 2,000", "per second", 3),
    Row("memory-agent", "agents", "Memory per agent graph", "bytes", 2),
    Row("memory-large", "large", "Memory for the large graph", "bytes", 2),
    Row("hops", "large", "Nodes within 3 hops", "seconds", 1.5),
    Row("path", "large", "Shortest path", "seconds", 30),
    Row("pagerank-all", "large", "PageRank after a write, all scores", "seconds", 20, EPISTEMIC),
    Row("pagerank-top", "large", "PageRank after a write, top 10", "seconds", 2, FALKOR),
    Row("pagerank-warm", "large", "PageRank repeated, all scores", "seconds", None),
    Row("restart", "large", "Restart until the large graph answers", "seconds", 1),
    *(Row(f"query-{query.key}{suffix}", "queries", f"Cypher: {query.title}{when}", "seconds", 2,
          FALKOR)
      for query in QUERIES for suffix, when in (("", ""), ("-written", ", after a write"))),
    Row("search-hybrid", "search", "Search: hybrid", "seconds", 2, LANCEDB),
    Row("search-keywords", "search", "Search: keywords", "seconds", 2, LANCEDB),
    Row("search-vectors", "search", "Search: vectors", "seconds", 2, LANCEDB),
    Row("search-vectors-chroma", "search", "Search: the same, beside Chroma", "seconds", 1, CHROMA),
    Row("search-recall", "search", "Search: their recall at 10, of an exact scan", "share", None),
    Row("search-load", "search", "Search: load until the first answer", "seconds", None),
    Row("search-restart", "search", "Search: restart until the first answer", "seconds", None),
    Row("search-embed", "embedding", "Search: texts embedded", "per second", 2),
    Row("store-put-tasks", "store", "LangGraph store: 32 tasks putting", "per second", 2),
    Row("store-put-untuned", "store", "LangGraph store: the same, SQLite with no WAL",
        "per second", None),
    Row("store-put-threads", "store", "LangGraph store: 32 threads putting", "per second", None),
    Row("store-get", "store", "LangGraph store: get, blocking", "seconds", None),
    Row("store-search", "store", "LangGraph store: filter a namespace of 100, blocking",
        "seconds", 1),
    Row("saver-step", "saver", "LangGraph saver: a checkpoint and its writes", "seconds", 1,
        POSTGRES_SAVER),
    Row("saver-step-tasks", "saver", "LangGraph saver: the same, 32 tasks", "per second", None),
    Row("saver-get", "saver", "LangGraph saver: a thread's latest checkpoint", "seconds", None),
    Row("saver-turn", "saver", "LangGraph saver: a turn of a 300-turn chat", "seconds", None),
    Row("saver-list", "saver", "LangGraph saver: that chat's last 10 checkpoints", "seconds", None),
    Row("saver-disk", "saver", "LangGraph saver: that chat's disk", "bytes", None),
    Row("saver-delete", "saver", "LangGraph saver: delete a thread", "seconds", None),
    Row("mcp-create", "mcp", "MCP: create_entities", "seconds", 5),
    Row("mcp-relate", "mcp", "MCP: create_relations", "seconds", 5),
    Row("mcp-observe", "mcp", "MCP: add_observations", "seconds", 5),
    Row("mcp-delete", "mcp", "MCP: delete_entities", "seconds", 5),
    Row("mcp-open", "mcp", "MCP: open_nodes", "seconds", 5),
    Row("mcp-search", "mcp", "MCP: search_nodes", "seconds", 2),
]
# fmt: on

QUICK_SIDES = (EPIGRAPH, LIMIT, *GRAPH_PEERS, LANCEDB, POSTGRES_SAVER)
QUICK_ROWS = (
    *(*_WITH_LIMIT, "write-tasks-epistemic", "load", "hops", "pagerank-top"),
    *("query-lookup", "query-two-hops", "query-callers", "query-reach"),
    *("query-nodes", "query-edges", "query-siblings"),
    *("search-hybrid", "search-keywords", "search-vectors", "saver-step", "saver-delete"),
)
"""The rows that are nearest to their targets."""
