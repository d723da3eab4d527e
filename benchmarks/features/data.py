"""What the features are timed on. Each data set is loaded into a daemon of its own."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import epigraph
from epigraph.shared.contracts.memory import Remember

from ..inputs import Inputs, Node
from ..solo import AGENT, GRAPH, in_tasks, load
from ..solo.intent import plan

Client = epigraph.Client[epigraph.Async]

PEER = "peer"
USER = "jane@example.com"
NOTES, WEB, BOARD, TAXONOMY = GRAPH, "global:web", "team:work", "global:taxonomy"
CHAT = f"channel:p2p:{AGENT}:{PEER}"
UNREAD = 10
TOPICS = 20
HELD_PATTERN = "docs/**"
FACTS_PER_SUBJECT = 10
TURNS_PER_CONVERSATION = 100


@dataclass
class Context:
    folder: Path
    inputs: Inputs
    admin: Client
    agent: Client
    peer: Client
    nodes: list[Node] = field(default_factory=list)


class DataSet(NamedTuple):
    unit: str
    usual: int
    fill: Callable[[Context, int], Awaitable[None]]


def as_note(node: Node) -> Node:
    """With a word that no other has, and in the shape of an MCP entity."""
    id, properties = node
    observations = [f"{properties['text']} tag{id}x"]
    return id, {"type": properties["type"], "name": id, "observations": observations}


async def _notes(context: Context, size: int) -> None:
    nodes, edges = context.inputs.chain("n", size)
    context.nodes = [*map(as_note, nodes)]
    await load(context.agent.graph(NOTES), context.nodes, edges)


async def _web(context: Context, size: int) -> None:
    nodes, edges = replace(context.inputs, scale=size / WEB_DATA.usual).large_graph()
    await load(context.admin.graph(WEB), nodes, edges)
    sources = {source for source, _ in edges[:1000]}
    context.nodes = [node for node in nodes if node[0] in sources]


async def _messages(context: Context, size: int) -> None:
    chat = await context.peer.channels.direct(AGENT)
    await in_tasks(lambda number: chat.send(f"an old message, number {number}"), size - UNREAD - 1)
    await context.agent.channels.get(CHAT).acknowledge(await chat.send("the last that was read"))
    await in_tasks(lambda _: chat.send("an unread message"), UNREAD)


async def _tasks(context: Context, size: int) -> None:
    await context.admin.teams.add("work", members_write=True)
    await context.admin.agents.set_teams(AGENT, ["work"])
    await plan(context.admin.graph(BOARD), size)
    await context.admin.agents.set_teams(PEER, ["work"])
    held = [f"src/package{number}/**" for number in range(min(size // 200, 500))]
    await context.peer.graph(BOARD).reserve([HELD_PATTERN])
    for at in range(0, len(held), 250):
        await context.peer.graph(BOARD).reserve(held[at : at + 250])


async def _facts(context: Context, size: int) -> None:
    context.nodes = notes = [*map(as_note, context.inputs.nodes("f", size))]
    call = context.agent.router.call  # `remember` would also search for similar facts

    def tell(number: int) -> Awaitable[object]:
        id, note = notes[number]
        return call(Remember(NOTES, note["observations"][0], (subject_of(id),), id))

    await in_tasks(tell, size)


def subject_of(fact: str) -> str:
    return f"person{int(fact[1:]) // FACTS_PER_SUBJECT}"


async def _turns(context: Context, size: int) -> None:
    context.nodes = [*map(as_note, context.inputs.nodes("m", size))]
    texts = [note["observations"][0] for _, note in context.nodes]
    for at in range(0, size, TURNS_PER_CONVERSATION):
        turns = texts[at : at + TURNS_PER_CONVERSATION]
        await context.agent.memory(USER).add(turns, conversation=f"chat{at}")


async def _examples(context: Context, size: int) -> None:
    context.nodes = [*map(as_note, context.inputs.nodes("e", size))]
    examples: list[dict[str, Any]] = [
        {"text": note["observations"][0], "path": [f"topic{number % TOPICS}"]}
        for number, (_, note) in enumerate(context.nodes)
    ]
    taxonomy = context.admin.taxonomy(TAXONOMY)
    await taxonomy.init({"levels": [{"id": "topic"}]})
    await taxonomy.teach(examples)


NOTES_DATA = DataSet("nodes", 10_000, _notes)
WEB_DATA = DataSet("nodes", 100_000, _web)
MESSAGES_DATA = DataSet("messages", 10_000, _messages)
TASKS_DATA = DataSet("tasks", 10_000, _tasks)
FACTS_DATA = DataSet("facts", 5000, _facts)
TURNS_DATA = DataSet("messages", 5000, _turns)
EXAMPLES_DATA = DataSet("examples", 1000, _examples)
