"""The private graphs, with a canary in each kind of place, and the means to spot one."""

import base64
from random import Random
from string import ascii_lowercase
from typing import Any

from msgspec.msgpack import encode

from epigraph.apps.langgraph import EpigraphStore
from epigraph.client.api.modes import run_now
from epigraph.shared.contracts.events import PutNode
from epigraph.shared.contracts.graphs import StageEdits
from epigraph.shared.contracts.search import Gather, Query
from tests.support.daemons import Daemon

OWNER, OUTSIDER = "owner", "spy"
GRAPH = f"agent:{OWNER}"
KEYWORD = "harbour"
"""It stands beside the canaries, so that the spy can search for them without knowing them."""
TASK = "00000000-0000-0000-0000-000000000001"
VECTOR = [1.0, 0.0, 0.5]
LAST_TOPIC = "the.last"

KINDS = (
    *("id", "property", "edge", "neighbour", "cause", "history", "deleted"),
    *("message", "record", "task", "taxonomy", "item"),
)


class PrivateData:
    """The spy is in the owner's team, reports to the owner, and once had a grant on its graph."""

    def __init__(self, daemon: Daemon, random: Random) -> None:
        self.daemon = daemon
        self.canaries = {kind: "".join(random.choices(ascii_lowercase, k=14)) for kind in KINDS}
        with daemon.connect_sync() as admin:
            admin.teams.add("crew")
            self.tokens = {OWNER: admin.agents.add(OWNER, teams=["crew"])}
            self.tokens[OUTSIDER] = admin.agents.add(OUTSIDER, manager=OWNER, teams=["crew"])
            admin.agents.add("friend")
        with daemon.connect_sync(token=self.tokens[OWNER]) as owner:
            self._fill_graph(owner)
            self.graphs = [GRAPH, *self._talk(owner), f"agent:{OUTSIDER}"]
            self.words = self._words(owner)
        with daemon.connect_sync(token=self.tokens[OUTSIDER]) as outsider:
            outsider.graph(f"agent:{OUTSIDER}").add_node("a", {"text": KEYWORD})
        with EpigraphStore(**daemon.options(token=self.tokens[OWNER])) as store:
            store.put(("a",), "a", {"text": self._text("item")})
        self._forms = {kind: _forms_of(word.encode()) for kind, word in self.canaries.items()}

    def found_in(self, output: object) -> set[str]:
        text = repr(output)
        return {kind for kind, forms in self._forms.items() if any(f in text for f in forms)}

    def _text(self, kind: str) -> str:
        return f"{KEYWORD} {self.canaries[kind]}"

    def _fill_graph(self, owner: Any) -> None:
        graph, canaries = owner.graph(GRAPH), self.canaries
        graph.add_node("a", {"text": self._text("history")})
        graph.grant("write", agent=OUTSIDER)
        graph.revoke(agent=OUTSIDER)
        graph.add_node("gone", {"text": self._text("deleted")})
        graph.remove_node("gone")
        with graph.batch(cause=canaries["cause"]) as batch:
            batch.add_node("a", {"type": "Note", "text": self._text("property")})
            for id in ("b", canaries["id"], canaries["neighbour"]):
                batch.add_node(id, {"type": "Note"})
            for source, target in (("a", canaries["id"]), (canaries["id"], "b"), ("b", "a")):
                batch.add_edge(source, target)
            batch.add_edge("a", "b", {"type": canaries["edge"]})
            batch.set_vector(canaries["neighbour"], VECTOR)
        graph.intent.create("task", {"title": self._text("task")}, node_id=TASK)
        graph.intent.add_note(TASK, self._text("task"))
        graph.reserve("**", shared=True, reason=self._text("task"))
        taxonomy = owner.taxonomy(GRAPH)
        taxonomy.init("two-level", approval="strict", open_to=["*"])
        taxonomy.teach([(f"{self._text('taxonomy')} taught", ["code", "fix"])])
        taxonomy.propose(self._text("taxonomy"), ["code", "review"])

    def _talk(self, owner: Any) -> list[str]:
        direct, group = owner.channels.direct("friend"), owner.channels.group(["friend"])
        direct.send(self._text("message"))
        direct.close(self._text("record"))
        with self.daemon.connect_sync(agent="friend") as friend:
            friend.channels.get(group.name).send(self._text("message"))
        owner.bus.publish(LAST_TOPIC, {})
        return [direct.name, group.name]

    def _words(self, owner: Any) -> dict[str, list[Any]]:
        """Values by the names of fields, the likeliest first. Some are the owner's own handles."""
        call = owner.router.call
        staged = PutNode("staged", encode({"text": self._text("property")}))
        run_now(call(StageEdits(GRAPH, "upload", 0, [staged])))
        gathered = run_now(call(Gather([GRAPH], Query(KEYWORD), [], 1, 1)))
        past_read = encode(["node.get", GRAPH, "a"])
        return {
            "ids?|nodes?|names?|source(_id)?|old|namespace|node_ids|entityName": ["a", "gone", 1],
            "target(_id)?|new": ["b", "a", 6],
            "(root_|from_|to_)?node_id|taskId": [TASK, "a"],
            "text": [KEYWORD],
            "query": [
                KEYWORD,
                "MATCH (n) RETURN n",
                f"CALL search({KEYWORD!r})",
                "CALL pagerank()",
            ],
            "vector|embedding|query_embedding": [VECTOR],
            "agent|other|actor|sender|creator|grantee|guest|members|to": [
                OWNER,
                OUTSIDER,
                "friend",
            ],
            "agent_id": ["a", OWNER, OUTSIDER],
            "version|moment": [4, 1, 6],
            "after|part|position|first_call|call|wait|seconds|waitSeconds": [0],
            "k|limit|top|max_nodes|budget|token_budget|max_tokens|n_results": [1000],
            "depth|max_depth|hops|parts|conversation|fence": [1, 2],
            "operation": ["node.get", "history.read"],
            "request": [_base64(past_read), {"id": "a"}],
            "session": [_base64(owner.graph(GRAPH).events()[0].session)],
            "upload": ["upload"],
            "ranking": [gathered.ranking],
            "fingerprint": [next(iter(owner.taxonomy(GRAPH).pending())).entry.fingerprint],
            "path": ["code", "fix"],
            "pattern": ['{"nodes": {"x": {}}, "edges": []}'],
        }


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _forms_of(word: bytes) -> list[str]:
    """As text, in hex, as a list of byte values, and in Base64 at each alignment."""
    aligned = [_base64(word[start : start + 12]) for start in range(3)]
    return [word.decode(), word.hex(), repr(list(word))[1:-1], *aligned]
