"""Agents and graphs for calls to act on, so that many get past the gate and find something."""

import struct
from typing import Any
from uuid import UUID

from msgspec.msgpack import encode

from epigraph.shared.names import BUS, DIRECTORY, TOPICS

NODES = ["a", "b", "c", "d"]
TASKS = [str(UUID(int=number)) for number in range(1, 5)]
PATHS = [["code", "fix"], ["code", "review"], ["mail", "reply"], ["code"]]

SHARDS = [["s=unix:///s"], ["t=unix:///t"], ["s=unix:///s", "t=unix:///t"]]
"""Only names in a map: daemons never call each other."""

Request = list[Any]


class Scene:
    """Its names are its own, so that a new one is untouched by what was done to the last."""

    def __init__(self, number: object) -> None:
        self.owner, self.boss, self.peer, self.stranger = self.agents = [
            f"{name}{number}" for name in ("owner", "boss", "peer", "stranger")
        ]
        self.team = f"team{number}"
        self.plain = [f"agent:{self.owner}", f"team:{self.team}", f"global:{number}"]
        self.planned, self.classified = f"plans {number}", f"agent:{self.boss}"
        self.direct = f"channel:p2p:{self.owner}:{self.peer}"
        self.group = f"channel:group:{number}"
        self.graphs = [*self.plain, self.planned, self.classified, self.direct, self.group]
        self.graphs += [BUS, TOPICS, DIRECTORY, f"{self.group}.new", f"new {number}"]

    def home_of(self, operation: str) -> str | None:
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
            "id|node_id|root_node_id|from_node_id|to_node_id": NODES,
            "graphs?|seen|name|roots|graph_name|pattern_graph_name": self.graphs,
            "channel_id": [self.direct, self.group, "chat", "chat/2"],
            "agent|agent_id|manager|owner|actor|sender|creator": self.agents,
            "(initial_)?members|verifiers|subordinates": self.agents,
            "spare": spare,
            "teams": [self.team],
            "grantee|open_to|reviewers": grantees,
            "text|query|payload": ["the port is 8443", "a slow query", "fix it"],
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

    def cast(self) -> list[Request]:
        """For the operator."""
        return [
            ["agent.add", self.boss],
            ["team.add", self.team, self.boss],
            ["agent.add", self.owner, self.boss, [self.team]],
            ["agent.add", self.peer, None, [self.team]],
            ["agent.add", self.stranger],
            *(["grant.set", self.planned, f"agent:{id}", "write"] for id in self.agents[:3]),
        ]

    def furniture(self) -> list[Request]:
        """For the operator, again and again, as calls remove it."""
        edits = [["node", id, encode({"text": f"port {id}", "score": 0.5})] for id in NODES]
        edits += [["edge", *ends, encode({"type": "calls"})] for ends in ("ab", "bc", "ca", "cd")]
        edits += [["vector", id, struct.pack("<3f", 1, 0, 0.5)] for id in NODES[:2]]
        schema = {"levels": [{"id": "area"}, {"id": "verb"}]}
        examples = [{"text": " ".join(path), "path": path} for path in PATHS[:3]]
        return [
            *(["batch.apply", graph, edits] for graph in (*self.plain, BUS)),
            *(
                ["intent.create", self.planned, "task", {}, 0, None, [], None, id, ["tested"]]
                for id in TASKS
            ),
            ["taxonomy.init", self.classified, schema, {"approval": "strict"}],
            ["taxonomy.teach", self.classified, examples],
        ]

    def talk(self) -> list[Request]:
        """For the owner, again and again."""
        return [
            ["intent.create", self.planned, "task", {}, 0, None, [], None, None, ["tested"]],
            ["task.claim", self.planned],
            ["reservation.take", self.planned, ["src/**/*.py", "a"], 60, True],
            ["channel.direct", self.direct],
            ["channel.group", self.group, [self.boss, self.peer]],
            *(["channel.send", name, "the port is 8443"] for name in (self.direct, self.group)),
        ]
