"""One agent's private data, with a canary (a unique word) in each kind of place."""

import base64
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from random import Random
from string import ascii_lowercase
from typing import Any

from langgraph.checkpoint.base import empty_checkpoint
from msgspec.msgpack import encode

from epigraph import part_id
from epigraph.apps.langgraph import EpigraphSaver, EpigraphStore
from epigraph.apps.workspace import Workspace
from epigraph.client.api.modes import run_now
from epigraph.shared.contracts.entities import Entity
from epigraph.shared.contracts.events import PutNode
from epigraph.shared.contracts.graphs import StageEdits
from epigraph.shared.contracts.search import Gather, Query
from epigraph.shared.names import KEYS, OPERATOR, TOPICS, reusable_group_prefix
from tests.support.daemons import Daemon

OWNER, OUTSIDER, FRIEND = "owner", "outsider", "friend"
GRAPH = f"agent:{OWNER}"
TAXONOMY = f"{GRAPH}/taxonomy"
TEAM_GRAPH = "team:inner/work"
OWN_GRAPH = f"agent:{OUTSIDER}"
KEYWORD = "harbour"
"""It stands beside the canaries, so that the outsider can search without knowing them."""
TASK = "00000000-0000-0000-0000-000000000001"
VECTOR = [1.0, 0.0, 0.5]
THREAD = {"configurable": {"thread_id": "a", "checkpoint_ns": ""}}
DOCUMENT = "notes.md"
LAST_TOPIC = "the.last"
FOLLOW_SECS = 10
"""How long to follow a feed that shows no canary."""
USER = "jane@example.com"

KINDS = (
    *("id", "property", "edge", "edge key", "part", "neighbour", "cause", "history", "deleted"),
    *("fact", "ended fact", "document", "observation", "query answer", "graph name", "team node"),
    *("task", "note", "proposal", "reservation", "status", "taxonomy", "item", "workspace"),
    *("thread", "message", "record", "team message", "after leaving", "after removal"),
    *("constraint", "user fact", "user message", "session", "question", "answer"),
)

COMMON_WORDS: dict[str, list[Any]] = {
    "ids?|nodes?|names?|source(_id)?|old|namespace|node_ids|entityName": ["a", "gone", 1],
    "target(_id)?|new": ["b", "a", 6],
    "(root_|from_|to_)?node_id|taskId|task|root": [TASK, "a"],
    "about": ["a"],
    "text|query|question": [KEYWORD],
    "patterns|paths": ["**", "src/a.py"],
    "vector|embedding|query_embedding": [VECTOR],
    "version|moment|as_of": [4, 1, 6],
    "after|part|position|first_call|call|wait|seconds|waitSeconds": [0],
    "k|limit|top|max_nodes|budget|token_budget|max_tokens|n_results": [1000],
    "depth|max_depth|hops|parts|conversation|fence": [1, 2],
    "path": ["code", "fix"],
    "pattern": ['{"nodes": {"x": {}}, "edges": []}'],
}
QUERIES = {
    r"(.*/)?query(\.read|\.write)?:(query|text)": [
        *("MATCH (n) RETURN n", f"CALL search({KEYWORD!r})", "CALL pagerank()", "SHOW CONSTRAINTS")
    ]
}


class Canaries:
    """The words to look for, and what the interfaces need in order to ask for them."""

    tokens: dict[str, str]
    """The tokens of `OWNER` and `OUTSIDER`."""
    graphs: list[str]
    """The graphs that calls name. The last is the outsider's own."""
    words: dict[str, list[Any]]
    """Values for arguments, by a pattern of their names, the likeliest first."""
    route_words: dict[str, list[Any]]
    """Values by `route:field`, where a route needs others. These are always given."""

    def __init__(self, daemon: Daemon, kinds: Iterable[str], random: Random) -> None:
        self.daemon = daemon
        self.canaries = {kind: "".join(random.choices(ascii_lowercase, k=14)) for kind in kinds}
        self._forms = {kind: _forms_of(word.encode()) for kind, word in self.canaries.items()}

    def found_in(self, output: object) -> set[str]:
        """Return the kinds of canary that an output shows."""
        text = repr(output)
        return {kind for kind, forms in self._forms.items() if any(f in text for f in forms)}

    def _text(self, kind: str) -> str:
        return f"{KEYWORD} {self.canaries[kind]}"


class PrivateData(Canaries):
    """The outsider is in one of the owner's teams, reports to the owner, once had a grant on its
    graph, and has been in its other team and in two of its groups."""

    def __init__(self, daemon: Daemon, workspace: Path, random: Random) -> None:
        super().__init__(daemon, KINDS, random)
        with ExitStack() as stack:
            admin = stack.enter_context(daemon.connect_sync())
            admin.teams.add("crew")
            admin.teams.add("inner", members_write=True)
            teams = ["crew", "inner"]
            self.tokens = {OWNER: admin.agents.add(OWNER, teams=teams)}
            self.tokens[OUTSIDER] = admin.agents.add(OUTSIDER, manager=OWNER, teams=teams)
            self.tokens[FRIEND] = admin.agents.add(FRIEND, teams=["inner"])
            owner, outsider, friend = (
                stack.enter_context(daemon.connect_sync(token=it)) for it in self.tokens.values()
            )
            owner.channels.team("inner")
            outsider.channels.team("inner")
            admin.agents.set_teams(OUTSIDER, ["crew"])
            self._fill_graph(owner.graph(GRAPH))
            self._fill_others(owner, friend)
            channels = self._fill_channels(owner, outsider, friend)
            added = [self._fill_memory(owner), self._fill_sessions(owner), self._ask(owner, admin)]
            self.graphs = [GRAPH, TAXONOMY, TEAM_GRAPH, *added, *channels, OWN_GRAPH]
            self.words = self._words(owner, self._fill_board(owner.graph(GRAPH)))
            self.route_words = self._route_words(owner.graph(GRAPH), channels[-1])
            outsider.graph(OWN_GRAPH).add_node("a", {"text": KEYWORD})
            owner.search(KEYWORD, wait=True)  # so that the model's vectors are there
            self._versions = {name: admin.graph(name).version() for name in self.graphs}
        self._fill_langgraph()
        Workspace(workspace).init(self.canaries["workspace"])

    def changed_by_outsider(self) -> list[str]:
        """The taxonomy is left out, since it is open to everyone's proposals."""
        with self.daemon.connect_sync() as admin:
            return [
                name
                for name, version in self._versions.items()
                if name not in (TAXONOMY, OWN_GRAPH)
                and any(event.actor == OUTSIDER for event in admin.graph(name).events(version))
            ]

    def _fill_graph(self, graph: Any) -> None:
        canaries = self.canaries
        graph.add_node("a", {"text": self._text("history")})
        graph.grant("write", agent=OUTSIDER)
        graph.revoke(agent=OUTSIDER)
        graph.add_node("gone", {"text": self._text("deleted")})
        graph.remove_node("gone")
        with graph.batch(cause=canaries["cause"]) as batch:
            batch.add_node("a", {"type": "Note", "text": self._text("property")})
            batch.add_node(part_id("a", "page"), {"text": self._text("part")})
            for id in ("b", canaries["id"], canaries["neighbour"]):
                batch.add_node(id, {"type": "Note"})
            for source, target in (("a", canaries["id"]), (canaries["id"], "b"), ("b", "a")):
                batch.add_edge(source, target)
            batch.add_edge("a", "b", {"type": canaries["edge"]}, key=canaries["edge key"])
            batch.set_vector(canaries["neighbour"], VECTOR)
        graph.remember(self._text("ended fact"), about="a", key="port", at="2020-01-01")
        graph.remember(self._text("fact"), about="a", key="port")
        graph.ingest({DOCUMENT: f"# Notes\n\n{self._text('document')}"})
        graph.add_entities([Entity("e", "thing", [self._text("observation")])])
        graph.query(f"CREATE CONSTRAINT {canaries['constraint']} FOR (n:U) REQUIRE n.u IS UNIQUE")

    def _fill_memory(self, owner: Any) -> str:
        """Return the name of an end user's graph. The outsider asks for a user with the same id."""
        memory = owner.memory(USER)
        self._user_fact = memory.remember(self._text("user fact"), pinned=True).id
        memory.add([{"role": "user", "content": self._text("user message")}])
        return memory.name

    def _fill_sessions(self, owner: Any) -> str:
        """Return the name of the graph that lists a session."""
        owner.sessions.open("inner", "a", host=self.canaries["session"], lease_secs=3600)
        owner.graph("team:inner").add_node("a", {"text": self._text("team node")})
        return "team:inner"

    def _ask(self, owner: Any, admin: Any) -> str:
        """Return the name of a channel in which the operator has an open question."""
        channel = owner.channels.direct(OPERATOR)
        channel.ask(self._text("question"), ["yes", "no"])
        admin.channels.get(channel.name).send(self._text("answer"))
        return channel.name

    def _fill_board(self, graph: Any) -> str:
        """Returns a proposal's id."""
        board = graph.intent
        board.create("task", {"title": self._text("task")}, node_id=TASK)
        board.add_note(TASK, self._text("note"))
        board.claim(TASK, lease_secs=3600)
        graph.reserve(f"{self.canaries['reservation']}/**", reason=self._text("reservation"))
        return board.create("goal", {"title": self._text("proposal")}, propose=True).proposal_id

    def _fill_others(self, owner: Any, friend: Any) -> None:
        owner.graph(f"{GRAPH}/{self.canaries['graph name']}").reserve("src/**")
        friend.graph(TEAM_GRAPH).add_node("a", {"text": self._text("team node")})
        friend.agents.set_status(self._text("status"))
        taxonomy = owner.taxonomy(TAXONOMY)
        taxonomy.init("two-level", approval="strict", open_to=["*"])
        taxonomy.teach([(f"{self._text('taxonomy')} taught", ["code", "fix"])])
        taxonomy.propose(self._text("taxonomy"), ["code", "review"])

    def _fill_channels(self, owner: Any, outsider: Any, friend: Any) -> list[str]:
        direct, team = owner.channels.direct(FRIEND), friend.channels.team("inner")
        direct.send(self._text("message"))
        direct.close(self._text("record"))
        team.send(self._text("team message"))
        left, removed_from = (owner.channels.group([FRIEND, OUTSIDER]) for _ in range(2))
        for group in left, removed_from:
            group.send(KEYWORD)
        outsider.channels.get(left.name).leave()
        removed_from.remove_member(OUTSIDER)
        friend.channels.get(left.name).send(self._text("after leaving"))
        friend.channels.get(removed_from.name).send(self._text("after removal"))
        owner.bus.publish(LAST_TOPIC, {})
        return [direct.name, team.name, left.name, removed_from.name]

    def _fill_langgraph(self) -> None:
        options = self.daemon.options(token=self.tokens[OWNER])
        with EpigraphStore(graph=GRAPH, **options) as store:
            store.put(("a",), "a", {"text": self._text("item")})
        state = {"channel_values": {"a": self._text("thread")}, "channel_versions": {"a": 1}}
        with EpigraphSaver(graph=GRAPH, **options) as saver:
            saver.put(THREAD, empty_checkpoint() | state, {}, {"a": 1})

    def _words(self, owner: Any, proposal: str) -> dict[str, list[Any]]:
        """Some of these are the owner's own handles, such as an upload and a cursor."""
        call, graph = owner.router.call, owner.graph(GRAPH)
        staged = PutNode("staged", encode({"text": self._text("property")}))
        run_now(call(StageEdits(GRAPH, "upload", 0, [staged])))
        gathered = run_now(call(Gather([GRAPH], Query(KEYWORD), [], 1, 1)))
        past_read = encode(["node.get", GRAPH, "a"])
        return {
            **COMMON_WORDS,
            "proposal(_id|Id)": [proposal],
            "agent|other|actor|sender|creator|guest|members?|to|holder": [OWNER, OUTSIDER, FRIEND],
            "grantee": [OWN_GRAPH],
            "agent_id": ["a", OWNER, OUTSIDER],
            "user": [USER],
            "operation": ["node.get", "history.read"],
            "request": [_base64(past_read), {"id": "a"}],
            "session": [_base64(graph.events()[0].session)],
            "upload": ["upload"],
            "ranking": [gathered.ranking],
            "fingerprint": [next(iter(owner.taxonomy(TAXONOMY).pending())).entry.fingerprint],
        }

    def _route_words(self, graph: Any, group: str) -> dict[str, list[Any]]:
        written = graph.query("CREATE () RETURN $word", {"word": self.canaries["query answer"]})
        return {
            **QUERIES,
            r".*query\.recall:version": [written.version],
            r".*history[. ]diff:old": [1],
            r".*history[. ]diff:new": [6],
            r".*subgraph_matches:nodes": [{"x": {}}],
            r".*subgraph_matches:edges": [[]],
            r".*context.gather:roots": [[], [[GRAPH, "a"]]],
            r".*bus\.read:graph": [TOPICS],
            r".*channel\.group:graph": [group],
            r".*channel\.reuse:graph": [reusable_group_prefix([OUTSIDER], "") + "1", group],
            r".*taxonomy\.affinity:id": ["code"],
            r"/workspaces/.*:agent|graphs (grant|revoke):grantee|agents token:id": [OWNER],
            r"/edges:to_node_id": [graph.intent.create("goal").id],
            r"/console/api/contract:name": ["WrittenV1"],
            r"/console/api/operation:name": ["node.get"],
            r"bus purge:version|forget prune:max_age_secs|update_task:priority": [1],
            r"/?memory[/ ](correct|retract|restore):id": [self._user_fact],
            r"memory add:messages": [KEYWORD],
            r".*memory\.user_key:graph": [KEYS],
            r"remember:about|add_alias:name": ["kept"],
            r"intent verify:words": ["pass"],
            r"/console/api/task:id": [TASK],
            r"/console/api/start-conversation:agent": [FRIEND],
            r"purge:nodes": ["a"],
            r"learn:messages": ["a", [{"role": "user", "content": KEYWORD}]],
            r"ingest:path": [DOCUMENT],
            r"send_message:channel": [group],
        }


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _forms_of(word: bytes) -> list[str]:
    """As text, in hex, as a list of byte values, and in Base64 at each alignment."""
    aligned = [_base64(word[start : start + 12]) for start in range(3)]
    return [word.decode(), word.hex(), repr(list(word))[1:-1], *aligned]
