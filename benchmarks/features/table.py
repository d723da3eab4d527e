"""The features, and how each interface asks for them."""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from ..inputs import Node
from ..solo import AGENT
from . import data, subjects
from .data import BOARD, CHAT, NOTES, PEER, TAXONOMY, USER, WEB, Context
from .subjects import BATCH_NODES, Bulk

PAGE = 100
TEXT = "Move the API to 9443?"
ONE_NODE = "MATCH (n {id: $id}) RETURN n.observations"
BY_TYPE = "MATCH (n) RETURN n.type, count(*) ORDER BY n.type"
SET_ONE = "MATCH (n {id: $id}) SET n.seen = rand() RETURN n.observations"


async def _write_batch(client: Any, bulk: Bulk) -> object:
    async with client.graph(NOTES).batch() as batch:  # which a blocking client takes too
        for node in bulk.nodes:
            batch.add_node(*node)
    return batch.written


def _entities(*nodes: Node) -> dict[str, Any]:
    return {
        "entities": [
            {"name": id, "entityType": note["type"], "observations": note["observations"]}
            for id, note in nodes
        ]
    }


def _query(title: str, query: str, answer: Callable[[Any], str]) -> "Feature":
    return Feature(
        title=title,
        on=data.NOTES_DATA,
        client=lambda c, x: c.graph(NOTES).query(query, {"id": x.id}),
        cli=lambda x: ["query", NOTES, query, "-p", f"id={x.id}"],
        http=lambda x: ("/query", {"graph": NOTES, "query": query, "parameters": {"id": x.id}}),
        mcp=lambda x: ("query", {"query": query, "parameters": {"id": x.id}}),
        answer=answer,
    )


Request = Callable[[Any], tuple[str, dict[str, Any]]]


@dataclass(frozen=True, kw_only=True)
class Feature:
    title: str
    on: data.DataSet
    given: Callable[[Context, int], Awaitable[Any]] = subjects.stored
    """Makes one call's subject, before the clock starts. Each function below gets it."""
    client: Callable[[Any, Any], Any]
    cli: Callable[[Any], list[object]]
    http: Request
    """An operation's name or a path, and the body."""
    mcp: Request | None = None
    mcp_flags: tuple[str, ...] = ("--tools", "all")
    answer: Callable[[Any], str]
    """A pattern that each interface's answer must hold."""


_HOME = {"about": ["person0"], "key": "home"}
_WRITTEN = r"changed\W+True|entityType|nodes\W+100"

# On each data set the reads come first, since the writes add to its size.
# fmt: off
FEATURES = [
    Feature(
        title="Read a node", on=data.NOTES_DATA,
        client=lambda c, x: c.graph(NOTES).get_node(x.id),
        cli=lambda x: ["nodes", "get", NOTES, x.id],
        http=lambda x: ("node.get", {"graph": NOTES, "id": x.id}),
        mcp=lambda x: ("open_nodes", {"names": [x.id]}),
        answer=lambda x: x.word,
    ),
    Feature(
        title=f"List {PAGE} nodes", on=data.NOTES_DATA, given=subjects.nothing,
        client=lambda c, _: c.graph(NOTES).nodes(limit=PAGE),
        cli=lambda _: ["nodes", "list", NOTES, "--limit", PAGE],
        http=lambda _: ("node.list", {"graph": NOTES, "limit": PAGE}),
        answer=lambda _: f"tagn{PAGE - 1}x",
    ),
    Feature(
        title="Search by keywords", on=data.NOTES_DATA,
        client=lambda c, x: c.search(x.word),
        cli=lambda x: ["search", x.word],
        http=lambda x: ("search.query", {"query": x.word}),
        mcp=lambda x: ("search_nodes", {"query": x.word}),
        answer=lambda x: x.text,
    ),
    Feature(
        title="Context of 2,000 tokens", on=data.NOTES_DATA,
        client=lambda c, x: c.context(x.text),
        cli=lambda x: ["context", x.text],
        http=lambda x: ("context.gather", {"query": x.text}),
        mcp=lambda x: ("recall", {"query": x.text}),
        answer=lambda x: x.text,
    ),
    Feature(
        title="A node's history", on=data.NOTES_DATA,
        client=lambda c, x: c.graph(NOTES).history(x.id),
        cli=lambda x: ["history", "show", NOTES, x.id],
        http=lambda x: ("history.read", {"graph": NOTES, "id": x.id}),
        answer=lambda x: f"{x.word}.*{AGENT}",
    ),
    Feature(
        title="Find nodes by a filter", on=data.NOTES_DATA,
        client=lambda c, x: c.graph(NOTES).find(where={"name": x.id}),
        cli=lambda x: ["nodes", "list", NOTES, f"name={x.id}"],
        http=lambda x: ("node.list", {"graph": NOTES, "where": {"name": x.id}}),
        answer=lambda x: x.word,
    ),
    _query("Query one node", ONE_NODE, lambda x: x.word),
    _query("Query a count by type", BY_TYPE, lambda _: "Service"),
    Feature(
        title="A graph's schema", on=data.NOTES_DATA, given=subjects.nothing,
        client=lambda c, _: c.graph(NOTES).schema(),
        cli=lambda _: ["schema", NOTES],
        http=lambda _: ("query.schema", {"graph": NOTES}),
        mcp=lambda _: ("schema", {}),
        answer=lambda _: "observations",
    ),
    Feature(
        title="Disk and memory in use", on=data.NOTES_DATA, given=subjects.nothing,
        client=lambda c, _: c.storage.usage(),
        cli=lambda _: ["du"],
        http=lambda _: ("store.usage", {}),
        answer=lambda _: NOTES,
    ),
    _query("Write by a query", SET_ONE, lambda x: x.word),
    Feature(
        title="Write an edge with a key", on=data.NOTES_DATA, given=subjects.numbered,
        client=lambda c, x: c.graph(NOTES).add_edge("n0", "n1", key=str(x)),
        cli=lambda x: ["edges", "add", NOTES, "n0", "n1", "--key", x],
        http=lambda x: ("edge.add", {
            "graph": NOTES, "source": "n0", "target": "n1", "key": str(x)
        }),
        answer=lambda _: _WRITTEN,
    ),
    Feature(
        title="Ingest a document", on=data.NOTES_DATA, given=subjects.document,
        client=lambda c, x: c.graph(NOTES).ingest(x),
        cli=lambda x: ["ingest", NOTES, x],
        http=lambda x: ("/memory/ingest", {"graph": NOTES, "documents": {x.name: x.read_text()}}),
        mcp=lambda x: ("ingest", {"path": x.name, "text": x.read_text()}),
        answer=lambda _: r"added\W+1",
    ),
    Feature(
        title="Purge a node", on=data.NOTES_DATA, given=subjects.written,
        client=lambda c, x: c.graph(NOTES).purge(x.id),
        cli=lambda x: ["purge", NOTES, x.id],
        http=lambda x: ("history.purge", {"graph": NOTES, "node": x.id}),
        answer=lambda _: _WRITTEN,
    ),
    Feature(
        title="Write a node", on=data.NOTES_DATA, given=subjects.new,
        client=lambda c, x: c.graph(NOTES).add_node(*x),
        cli=lambda x: ["nodes", "add", NOTES, x.id, json.dumps(x.properties)],
        http=lambda x: ("node.add", {"graph": NOTES, **x._asdict()}),
        mcp=lambda x: ("create_entities", _entities(x)),
        answer=lambda _: _WRITTEN,
    ),
    Feature(
        title=f"Write a batch of {BATCH_NODES}", on=data.NOTES_DATA, given=subjects.bulk,
        client=_write_batch,
        cli=lambda x: ["import", NOTES, x.file],
        http=lambda x: ("batch.apply", {"graph": NOTES, "edits": [
            {"op": "node", "id": id, "properties": properties} for id, properties in x.nodes
        ]}),
        mcp=lambda x: ("create_entities", _entities(*x.nodes)),
        answer=lambda _: _WRITTEN,
    ),
    Feature(
        title="Write under a uniqueness constraint", on=data.NOTES_DATA, given=subjects.constrained,
        client=lambda c, x: c.graph(NOTES).add_node(*x),
        cli=lambda x: ["nodes", "add", NOTES, x.id, json.dumps(x.properties)],
        http=lambda x: ("node.add", {"graph": NOTES, **x._asdict()}),
        mcp=lambda x: ("create_entities", _entities(x)),
        answer=lambda _: _WRITTEN,
    ),
    Feature(
        title="The facts about a subject", on=data.FACTS_DATA,
        client=lambda c, x: c.graph(NOTES).facts(data.subject_of(x.id)),
        cli=lambda x: ["facts", NOTES, "--about", data.subject_of(x.id)],
        http=lambda x: ("fact.list", {"graph": NOTES, "about": data.subject_of(x.id)}),
        mcp=lambda x: ("facts", {"about": data.subject_of(x.id)}),
        answer=lambda x: x.word,
    ),
    Feature(
        title="A subject's fact by its key", on=data.FACTS_DATA,
        client=lambda c, x: c.graph(NOTES).facts(data.subject_of(x.id), key=x.id),
        cli=lambda x: ["facts", NOTES, "--about", data.subject_of(x.id), "--key", x.id],
        http=lambda x: ("fact.list", {"graph": NOTES, "about": data.subject_of(x.id), "key": x.id}),
        answer=lambda x: x.word,
    ),
    Feature(
        title="Correct a fact", on=data.FACTS_DATA, given=subjects.fact,
        client=lambda c, x: c.graph(NOTES).correct(x.id, TEXT),
        cli=lambda x: ["correct", NOTES, x.id, TEXT],
        http=lambda x: ("fact.correct", {"graph": NOTES, "id": x.id, "text": TEXT}),
        answer=lambda x: x.id,
    ),
    Feature(
        title="Retract a fact", on=data.FACTS_DATA, given=subjects.fact,
        client=lambda c, x: c.graph(NOTES).retract(x.id),
        cli=lambda x: ["retract", NOTES, x.id],
        http=lambda x: ("fact.retract", {"graph": NOTES, "id": x.id}),
        mcp=lambda x: ("retract", {"id": x.id}),
        answer=lambda _: "restored",
    ),
    Feature(
        title="Remember a fact", on=data.FACTS_DATA, given=subjects.new,
        client=lambda c, x: c.graph(NOTES).remember(x.text, about="person0", key="home"),
        cli=lambda x: ["remember", NOTES, x.text, "--about", "person0", "--key", "home"],
        http=lambda x: ("fact.remember", {"graph": NOTES, "text": x.text, **_HOME}),
        mcp=lambda x: ("remember", {"text": x.text, **_HOME}),
        answer=lambda _: "fact:",
    ),
    Feature(
        title="A user's context", on=data.TURNS_DATA,
        client=lambda c, x: c.memory(USER).context(x.text),
        cli=lambda x: ["memory", "context", USER, x.text],
        http=lambda x: ("/memory/context", {"user": USER, "query": x.text}),
        mcp=lambda x: ("recall", {"query": x.text}), mcp_flags=("--user", USER),
        answer=lambda x: x.text,
    ),
    Feature(
        title="Add a turn to a user's memory", on=data.TURNS_DATA, given=subjects.new,
        client=lambda c, x: c.memory(USER).add([x.text]),
        cli=lambda x: ["memory", "add", USER, x.text],
        http=lambda x: ("/memory/add", {"user": USER, "messages": [x.text]}),
        mcp=lambda x: ("add_messages", {"messages": [{"role": "user", "content": x.text}]}),
        mcp_flags=("--user", USER),
        answer=lambda _: r"\['[^']+'\]",  # its id
    ),
    Feature(
        title="Nodes within 3 hops", on=data.WEB_DATA,
        client=lambda c, x: c.graph(WEB).neighbourhood(x.id, 3),
        cli=lambda x: ["compute", "neighbourhood", WEB, x.id, "--hops", 3],
        http=lambda x: ("algorithm.neighbourhood", {"graph": WEB, "id": x.id, "hops": 3}),
        answer=lambda _: r"n\d",
    ),
    Feature(
        title="PageRank's top 10", on=data.WEB_DATA, given=subjects.nothing,
        client=lambda c, _: c.graph(WEB).pagerank(top=10),
        cli=lambda _: ["compute", "pagerank", WEB, "--top", 10],
        http=lambda _: ("algorithm.pagerank", {"graph": WEB, "top": 10}),
        answer=lambda _: r"\bn0\b",
    ),
    Feature(
        title=f"An inbox of {data.UNREAD}", on=data.MESSAGES_DATA, given=subjects.nothing,
        client=lambda c, _: c.inbox.unread(),
        cli=lambda _: ["inbox"],
        http=lambda _: ("inbox.read", {}),
        mcp=lambda _: ("read_inbox", {}),
        answer=lambda _: f"(an unread message.*?){{{data.UNREAD}}}",
    ),
    Feature(
        title="Send a message", on=data.MESSAGES_DATA, given=subjects.nothing,
        client=lambda c, _: c.channels.get(CHAT).send(TEXT),
        cli=lambda _: ["channels", "send", PEER, TEXT],
        http=lambda _: ("channel.send", {"graph": CHAT, "text": TEXT}),
        mcp=lambda _: ("send_message", {"channel": CHAT, "text": TEXT}),
        answer=lambda _: r"\d{3}",  # its id
    ),
    Feature(
        title="List 20 ready tasks", on=data.TASKS_DATA, given=subjects.nothing,
        client=lambda c, _: c.graph(BOARD).intent.tasks(["ready"], limit=20),
        cli=lambda _: ["intent", "tasks", BOARD, "--state", "ready", "--limit", 20],
        http=lambda _: ("task.list", {"graph": BOARD, "states": ["ready"], "limit": 20}),
        mcp=lambda _: ("list_tasks", {"graph": BOARD, "status": "ready", "limit": 20}),
        answer=lambda _: r"(task \d+.*?){20}",
    ),
    Feature(
        title="A task's events", on=data.TASKS_DATA, given=subjects.claimed,
        client=lambda c, x: c.graph(BOARD).intent.events(x.node_id),
        cli=lambda x: ["intent", "events", BOARD, x.node_id],
        http=lambda x: ("intent.events", {"graph": BOARD, "node_id": x.node_id}),
        answer=lambda _: "claim",
    ),
    Feature(
        title="Who is present", on=data.TASKS_DATA, given=subjects.nothing,
        client=lambda c, _: c.agents.presence(),
        cli=lambda _: ["agents", "presence"],
        http=lambda _: ("presence.list", {}),
        mcp=lambda _: ("list_agents", {}),
        # With hundreds of files, MCP gives the holder on a later page than the one that is timed.
        answer=lambda _: re.escape(data.HELD_PATTERN) + "|'cursor': 'page-",
    ),
    Feature(
        title="Who has reserved a file", on=data.TASKS_DATA, given=subjects.nothing,
        client=lambda c, _: c.graph(BOARD).reservations(["docs/a.md"]),
        cli=lambda _: ["reservations", "list", BOARD, "docs/a.md"],
        http=lambda _: ("reservation.list", {"graph": BOARD, "paths": ["docs/a.md"]}),
        answer=lambda _: PEER,
    ),
    Feature(
        title="Reserve a file", on=data.TASKS_DATA, given=subjects.numbered,
        client=lambda c, x: c.graph(BOARD).reserve(f"new/{x}"),
        cli=lambda x: ["reservations", "add", BOARD, f"new/{x}"],
        http=lambda x: ("reservation.take", {"graph": BOARD, "patterns": [f"new/{x}"]}),
        mcp=lambda x: ("reserve_files", {"graph": BOARD, "patterns": [f"new/{x}"]}),
        answer=lambda _: r"20\d\d",  # the year of its expiry
    ),
    Feature(
        title="Create a task", on=data.TASKS_DATA, given=subjects.nothing,
        client=lambda c, _: c.graph(BOARD).intent.create("task", {"title": TEXT}),
        cli=lambda _: ["intent", "add", BOARD, "task", f"title={TEXT}"],
        http=lambda _: ("intent.create", {
            "graph": BOARD, "node_type": "task", "attributes": {"title": TEXT}
        }),
        mcp=lambda _: ("create_task", {"graph": BOARD, "title": TEXT}),
        answer=lambda _: r"\bt-\w{7}",
    ),
    Feature(
        title="Renew a claim", on=data.TASKS_DATA, given=subjects.claimed,
        client=lambda c, x: c.graph(BOARD).intent.heartbeat(x),
        cli=lambda x: ["intent", "heartbeat", BOARD, x.node_id, x.fence],
        http=lambda x: ("task.heartbeat", {"graph": BOARD, "node_id": x.node_id, "fence": x.fence}),
        mcp=lambda x: ("renew_task", {"graph": BOARD, "taskId": x.node_id, "fence": x.fence}),
        answer=lambda _: "(?i)expires",
    ),
    Feature(
        title="Complete a task", on=data.TASKS_DATA, given=subjects.claimed,
        client=lambda c, x: c.graph(BOARD).intent.report(x),
        cli=lambda x: ["intent", "report", BOARD, x.node_id, x.fence],
        http=lambda x: ("task.report", {"graph": BOARD, "node_id": x.node_id, "fence": x.fence}),
        mcp=lambda x: ("complete_task", {"graph": BOARD, "taskId": x.node_id, "fence": x.fence}),
        answer=lambda _: "completed",
    ),
    Feature(
        title="Claim a task", on=data.TASKS_DATA, given=subjects.ready,
        client=lambda c, _: c.graph(BOARD).intent.claim(),
        cli=lambda _: ["intent", "claim", BOARD],
        http=lambda _: ("task.claim", {"graph": BOARD}),
        mcp=lambda _: ("claim_task", {"graph": BOARD}),
        answer=lambda _: "fence",
    ),
    Feature(
        title="Open a session", on=data.TASKS_DATA, given=subjects.session_key,
        client=lambda c, x: c.sessions.open(BOARD.removeprefix("team:"), x),
        cli=lambda x: ["call", "team.open_session", BOARD, x],
        http=lambda x: ("team.open_session", {"graph": BOARD, "key": x}),
        answer=lambda _: AGENT,
    ),
    Feature(
        title="Classify a known message", on=data.EXAMPLES_DATA,
        client=lambda c, x: c.taxonomy(TAXONOMY).classify(x.text),
        cli=lambda x: ["taxonomy", "classify", "--graph", TAXONOMY, x.text],
        http=lambda x: ("taxonomy.classify", {"graph": TAXONOMY, "text": x.text}),
        answer=lambda x: rf"topic{int(x.id[1:]) % data.TOPICS}\b",
    ),
]
# fmt: on
