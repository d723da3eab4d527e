"""Ranked recall, and facts that know when they were true."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from ...shared.contracts import memory
from ...shared.times import parse_time
from .agent import Agent
from .schemas import Json
from .tool import Effect, Group, about, cursor_line

TOOLS = Group()

DEFAULT_BUDGET = 2000
_MIN_BUDGET = 80
_MAX_BUDGET = 10_000  # the text and the data each hold it, and together must fit one result
_CURSOR_TOKENS = 48  # kept back for the line that gives the cursor, of one or two shards
_FACTS_PER_PAGE = 100

When = Annotated[str, about("ISO date or time; default now")]


class Recalled(Struct):
    text: str
    tokens: int
    cut: bool
    cursor: str | None
    notes: list[str]


class Fact(Struct, omit_defaults=True):
    id: str
    text: str
    at: datetime
    about: list[str] = []
    key: str | None = None
    until: datetime | None = None
    source: str | dict[str, str | int] | None = None


class Remembered(Struct):
    id: str
    repeat: bool
    ended: list[Fact]
    similar: list[Fact]


class Facts(Struct, omit_defaults=True):
    facts: list[Fact]
    cursor: str | None = None


class Retracted(Struct):
    restored: list[Fact]


def _as_text(recalled: Json) -> str:
    notes = "".join(f"\n[{note}]" for note in recalled["notes"])
    more = f"\n{cursor_line(recalled['cursor'])}" if recalled["cursor"] else ""
    return f"{recalled['text'] or 'Nothing was found.'}{notes}{more}"


@TOOLS.tool(Effect.READS, _as_text)
async def recall(
    agent: Agent,
    query: Annotated[str, Meta(min_length=1)],
    budget: Annotated[int, Meta(ge=_MIN_BUDGET), about("Tokens")] = DEFAULT_BUDGET,
    graphs: tuple[str, ...] = (),
    graph: str = "",
    since: str = "",
    until: str = "",
    cursor: str = "",
) -> Recalled:
    """Search your memory, your team's graph, tasks and conversations, by words and meaning. The
    best comes first, with dates. since and until (excluded) are ISO dates."""
    room, named = min(budget, _MAX_BUDGET) - _CURSOR_TOKENS, [*graphs, *filter(None, [graph])]
    found = await agent.client.context(
        query,
        room,
        graphs=named or await agent.scope(),
        cursor=cursor or None,
        since=parse_time(since or None),
        until=parse_time(until or None),
    )
    return Recalled(found.text, found.tokens, found.cut, found.cursor, found.notes)


@TOOLS.tool(Effect.ADDS)
async def remember(
    agent: Agent,
    text: str,
    about: tuple[str, ...] = (),
    key: str = "",
    at: When = "",
    source: str = "",
    replaces: tuple[str, ...] = (),
    pinned: bool | None = None,
    graph: str = "",
) -> Remembered:
    """Keep a fact, or a decision and why. It ends the earlier fact with the same `about` (whom it
    concerns) and `key` (such as home), and the ids in `replaces`. Returns similar facts, which may
    contradict it."""
    told = await agent.memory(graph).remember(
        text,
        about=about,
        key=key or None,
        at=at or None,
        source=source or None,
        replaces=replaces,
        pinned=pinned,
    )
    return Remembered(told.id, told.repeat, shown_facts(told.ended), shown_facts(told.similar))


@TOOLS.tool(Effect.READS)
async def facts(
    agent: Agent,
    about: str = "",
    at: When = "",
    history: bool = False,
    graph: str = "",
    cursor: str = "",
) -> Facts:
    """The facts that held at a time, or with history all."""
    page = await agent.memory(graph).facts(
        about or None, at=at or None, history=history, limit=_FACTS_PER_PAGE, cursor=cursor or None
    )
    return Facts(shown_facts(page), page.cursor)


@TOOLS.tool(Effect.DELETES)
async def retract(agent: Agent, id: str, graph: str = "") -> Retracted:
    """Remove a fact that was never true."""
    return Retracted(shown_facts((await agent.memory(graph).retract(id)).restored))


def shown_facts(facts: list[memory.Fact]) -> list[Fact]:
    return [Fact(it.id, it.text, it.at, it.about, it.key, it.until, it.source) for it in facts]
