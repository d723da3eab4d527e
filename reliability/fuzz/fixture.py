"""Agents and graphs for calls to act on, so that many get past the gate and find something."""

import struct
from typing import Any
from uuid import UUID

from msgspec.msgpack import encode

from epigraph.shared.names import BUS, DIRECTORY, KEYS, TOPICS
from epigraph.shared.parts import part_id

NODES = ["a", "b", "c", "d"]
TASKS = [str(UUID(int=number)) for number in range(1, 5)]
_PART = part_id("a", "page")
PATHS = [["code", "fix"], ["code", "review"], ["mail", "reply"], ["code"]]

SHARDS = [["s=unix:///s"], ["t=unix:///t"], ["s=unix:///s", "t=unix:///t"]]
"""Nothing listens at these addresses."""

Request = list[Any]


class Fixture:
    """Each has its own names, so that a new one starts clean."""

    def __init__(self, number: object) -> None:
        self.owner, self.manager, self.peer, self.outsider = self.agents = [
            f"{name}{number}" for name in ("owner", "manager", "peer", "outsider")
        ]
        self.team = f"team{number}"
        self.plain = [f"agent:{self.owner}", f"team:{self.team}", f"global:{number}"]
        self.planned, self.classified = f"plans {number}", f"agent:{self.manager}"
        self.direct = f"channel:p2p:{self.owner}:{self.peer}"
        self.group = f"channel:group:{number}"
        self.graphs = [*self.plain, self.planned, self.classified, self.direct, self.group]
        self.graphs += [BUS, TOPICS, DIRECTORY, KEYS, f"{self.group}.new", f"new {number}"]
        self.graphs += [f"agent:{self.owner}/sub", f"team:{self.team}/sub"]

    def graph_for(self, operation: str) -> str | None:
        """The graph that has what a family of operations needs."""
        family = operation.partition(".")[0]
        if family in ("intent", "task", "receipt", "reservation"):
            return self.planned
        return self.classified if family == "taxonomy" else None

    def words(self) -> dict[str, list[Any]]:
        grantees = [f"agent:{self.peer}", f"team:{self.team}"]
        spare = [f"spare{self.owner}{number}" for number in range(3)]
        past_reads = [
            ["node.get", "", "a"],
            ["edge.list", ""],
            ["algorithm.neighbourhood", "", "a"],
        ]
        return {
            "id|node_id|root_node_id|from_node_id|to_node_id": [*NODES, *NODES, _PART],
            "graphs?|seen|name|roots|graph_name|pattern_graph_name": self.graphs,
            "channel_id": [self.direct, self.group, "chat", "chat/2"],
            "agent|agent_id|manager|owner|actor|sender|creator": self.agents,
            "(initial_)?members|verifiers|subordinates": self.agents,
            "old|new": [*NODES, *self.agents],
            "spare": spare,
            "teams": [self.team],
            "grantee|open_to|reviewers": grantees,
            "query": ["port", "MATCH (n)-[r]->() RETURN n, r", "MERGE (n {id: 'a'}) SET n.x = 1"],
            "parameters": [encode({})],
            "text|payload": ["the port is 8443", "a slow query", "fix it"],
            "key": ["", "k", "home"],
            "about|mentions|names|entity_name": NODES,
            "patterns|paths": ["src/**/*.py", "src/{a,b}.py", "a"],
            "type|weight|property|unset": ["calls", "weight", "embedding", "text"],
            "criterion|criteria": ["tested"],
            "topic": ["*", "news", "ne*"],
            "prefix": ["", "a", "agent:"],
            "cursor": ["0", "1", "1:1", "0:0:0"],
            "embedding|query_embedding": [[1, 0, 0.5], [0, 0, 0], [1e38, 1e38, 1e-45], [1]],
            "path": PATHS,
            "level|ref_level": ["area", "verb"],
            "shards": SHARDS,
            "request": list(map(encode, past_reads)),
        }

    def agent_requests(self) -> list[Request]:
        """The operator sends these once."""
        return [
            ["agent.add", self.manager],
            ["team.add", self.team, self.manager],
            ["agent.add", self.owner, self.manager, [self.team]],
            ["agent.add", self.peer, None, [self.team]],
            ["agent.add", self.outsider],
            *(["grant.set", self.planned, f"agent:{id}", "write"] for id in self.agents[:3]),
        ]

    def graph_requests(self) -> list[Request]:
        """The operator repeats these, since the fuzzed calls remove what they make."""
        edits = [["node", id, encode({"text": f"port {id}", "score": 0.5})] for id in NODES]
        edits += [["edge", *ends, encode({"type": "calls"})] for ends in ("ab", "bc", "ca", "cd")]
        edits += [["edge", "a", "b", encode({"type": "calls"}), "k"], ["node", _PART, encode({})]]
        edits += [["vector", id, struct.pack("<3f", 1, 0, 0.5)] for id in NODES[:2]]
        schema = {"levels": [{"id": "area"}, {"id": "verb"}]}
        examples = [{"text": " ".join(path), "path": path} for path in PATHS[:3]]
        return [
            *(["batch.apply", graph, edits] for graph in (*self.plain, BUS)),
            *(
                ["intent.create", self.planned, "task", {}, 0, None, [], None, id, ["tested"]]
                for id in TASKS
            ),
            *(["fact.remember", graph, "the port is 8443", ["a"], "home"] for graph in self.plain),
            ["taxonomy.init", self.classified, schema, {"approval": "strict"}],
            ["taxonomy.teach", self.classified, examples],
        ]

    def owner_requests(self) -> list[Request]:
        """The owner repeats these."""
        return [
            ["intent.create", self.planned, "task", {}, 0, None, [], None, None, ["tested"]],
            ["task.claim", self.planned],
            ["reservation.take", self.planned, ["src/**/*.py", "a"], 60, True],
            ["team.open_session", f"team:{self.team}", "k"],
            ["channel.direct", self.direct],
            ["channel.group", self.group, [self.manager, self.peer]],
            *(["channel.send", name, "the port is 8443"] for name in (self.direct, self.group)),
        ]
