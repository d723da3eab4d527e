"""The features, and how each interface asks for them."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..inputs import Node
from ..solo import AGENT
from . import data
from .data import BOARD, CHAT, NOTES, PEER, TAXONOMY, WEB, Context, as_note

BATCH_NODES = 100
PAGE = 100
TEXT = "Move the API to 9443?"


class Subject(NamedTuple):
    id: str
    properties: dict[str, Any]

    @property
    def text(self) -> str:
        return self.properties["observations"][0]

    @property
    def word(self) -> str:
        return self.text.rpartition(" ")[2]


class Bulk(NamedTuple):
    nodes: list[Node]
    file: Path


async def _stored(context: Context, number: int) -> Subject:
    return Subject(*context.inputs.random(f"subject/{number}").choice(context.nodes))


async def _new(context: Context, number: int) -> Subject:
    return Subject(*as_note(*context.inputs.nodes(f"new{number}n", 1)))


async def _bulk(context: Context, number: int) -> Bulk:
    nodes = [*map(as_note, context.inputs.nodes(f"bulk{number}n", BATCH_NODES))]
    file = context.folder / "batch.json"
    file.write_text(json.dumps({"nodes": [{"id": id, **rest} for id, rest in nodes], "edges": []}))
    return Bulk(nodes, file)


async def _nothing(context: Context, number: int) -> None:
    return None


def _ready(context: Context, number: int) -> Awaitable[Any]:
    """Or the claims would use up the tasks that are ready."""
    return context.admin.graph(BOARD).intent.create("task", {"title": f"one more, {number}"})


def _claimed(context: Context, number: int) -> Awaitable[Any]:
    return context.agent.graph(BOARD).intent.claim()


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


Request = Callable[[Any], tuple[str, dict[str, Any]]]


@dataclass(frozen=True, kw_only=True)
class Feature:
    title: str
    on: data.DataSet
    given: Callable[[Context, int], Awaitable[Any]] = _stored
    """Makes one call's subject, before the clock starts. Each function below gets it."""
    client: Callable[[Any, Any], Any]
    cli: Callable[[Any], list[object]]
    http: Request
    mcp: Request | None = None
    answer: Callable[[Any], str]
    """A pattern that each interface's answer must hold."""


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
        title=f"List {PAGE} nodes", on=data.NOTES_DATA, given=_nothing,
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
        title="Write a node", on=data.NOTES_DATA, given=_new,
        client=lambda c, x: c.graph(NOTES).add_node(*x),
        cli=lambda x: ["nodes", "add", NOTES, x.id, json.dumps(x.properties)],
        http=lambda x: ("node.add", {"graph": NOTES, **x._asdict()}),
        mcp=lambda x: ("create_entities", _entities(x)),
        answer=lambda _: _WRITTEN,
    ),
    Feature(
        title=f"Write a batch of {BATCH_NODES}", on=data.NOTES_DATA, given=_bulk,
        client=_write_batch,
        cli=lambda x: ["import", NOTES, x.file],
        http=lambda x: ("batch.apply", {"graph": NOTES, "edits": [
            {"op": "node", "id": id, "properties": properties} for id, properties in x.nodes
        ]}),
        mcp=lambda x: ("create_entities", _entities(*x.nodes)),
        answer=lambda _: _WRITTEN,
    ),
    Feature(
        title="Nodes within 3 hops", on=data.WEB_DATA,
        client=lambda c, x: c.graph(WEB).neighbourhood(x.id, 3),
        cli=lambda x: ["compute", "neighbourhood", WEB, x.id, "--hops", 3],
        http=lambda x: ("algorithm.neighbourhood", {"graph": WEB, "id": x.id, "hops": 3}),
        answer=lambda _: r"n\d",
    ),
    Feature(
        title="PageRank's top 10", on=data.WEB_DATA, given=_nothing,
        client=lambda c, _: c.graph(WEB).pagerank(top=10),
        cli=lambda _: ["compute", "pagerank", WEB, "--top", 10],
        http=lambda _: ("algorithm.pagerank", {"graph": WEB, "top": 10}),
        answer=lambda _: r"\bn0\b",
    ),
    Feature(
        title=f"An inbox of {data.UNREAD}", on=data.MESSAGES_DATA, given=_nothing,
        client=lambda c, _: c.inbox.unread(),
        cli=lambda _: ["inbox"],
        http=lambda _: ("inbox.read", {}),
        mcp=lambda _: ("read_inbox", {}),
        answer=lambda _: f"(an unread message.*?){{{data.UNREAD}}}",
    ),
    Feature(
        title="Send a message", on=data.MESSAGES_DATA, given=_nothing,
        client=lambda c, _: c.channels.get(CHAT).send(TEXT),
        cli=lambda _: ["channels", "send", PEER, TEXT],
        http=lambda _: ("channel.send", {"graph": CHAT, "text": TEXT}),
        mcp=lambda _: ("send_message", {"channel": CHAT, "text": TEXT}),
        answer=lambda _: r"\d{3}",  # its id
    ),
    Feature(
        title="Complete a task", on=data.TASKS_DATA, given=_claimed,
        client=lambda c, x: c.graph(BOARD).intent.report(x),
        cli=lambda x: ["intent", "report", BOARD, x.node_id, x.fence],
        http=lambda x: ("task.report", {"graph": BOARD, "node_id": x.node_id, "fence": x.fence}),
        mcp=lambda x: ("complete_task", {"graph": BOARD, "taskId": x.node_id, "fence": x.fence}),
        answer=lambda _: "completed",
    ),
    Feature(
        title="Claim a task", on=data.TASKS_DATA, given=_ready,
        client=lambda c, _: c.graph(BOARD).intent.claim(),
        cli=lambda _: ["intent", "claim", BOARD],
        http=lambda _: ("task.claim", {"graph": BOARD}),
        mcp=lambda _: ("claim_task", {"graph": BOARD}),
        answer=lambda _: "fence",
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
