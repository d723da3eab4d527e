"""What one timed call is about. Each function here makes that before the clock starts."""

import json
from collections.abc import Awaitable
from pathlib import Path
from typing import Any, NamedTuple

from ..inputs import Node
from .data import BOARD, NOTES, Context, as_note

BATCH_NODES = 100
DOCUMENT_SECTIONS = 10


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


async def stored(context: Context, number: int) -> Subject:
    return Subject(*context.inputs.random(f"subject/{number}").choice(context.nodes))


async def new(context: Context, number: int) -> Subject:
    return Subject(*as_note(*context.inputs.nodes(f"new{number}n", 1)))


async def constrained(context: Context, number: int) -> Subject:
    subject = await new(context, number)
    label = subject.properties["type"]
    constraint = f"CREATE CONSTRAINT IF NOT EXISTS FOR (n:{label}) REQUIRE n.name IS UNIQUE"
    graph = context.agent.graph(NOTES)
    await graph.query(constraint)
    # The first write after a new constraint builds its index.
    await graph.add_node(f"first {label}", {"type": label, "name": f"first {number}"})
    return subject


async def session_key(context: Context, number: int) -> str:
    return f"session{number}"


async def bulk(context: Context, number: int) -> Bulk:
    nodes = [*map(as_note, context.inputs.nodes(f"bulk{number}n", BATCH_NODES))]
    file = context.folder / "batch.json"
    file.write_text(json.dumps({"nodes": [{"id": id, **rest} for id, rest in nodes], "edges": []}))
    return Bulk(nodes, file)


async def nothing(context: Context, number: int) -> None:
    return None


def ready(context: Context, number: int) -> Awaitable[Any]:
    """Or the claims would use up the tasks that are ready."""
    return context.admin.graph(BOARD).intent.create("task", {"title": f"one more, {number}"})


async def claimed(context: Context, number: int) -> Any:
    await ready(context, number)
    return await context.agent.graph(BOARD).intent.claim()


async def numbered(context: Context, number: int) -> int:
    return number


async def written(context: Context, number: int) -> Subject:
    subject = await new(context, number)
    await context.agent.graph(NOTES).add_node(*subject)
    return subject


async def fact(context: Context, number: int) -> Subject:
    subject = await new(context, number)
    told = await context.agent.graph(NOTES).remember(subject.text, about=f"other{number}")
    return subject._replace(id=told.id)


async def document(context: Context, number: int) -> Path:
    nodes = context.inputs.nodes(f"section{number}n", DOCUMENT_SECTIONS)
    file = context.folder / f"document{number}.md"
    file.write_text("".join(f"# {id}\n\n{node['text']}\n\n" for id, node in nodes))
    return file
