"""Ranked recall, and facts that know when they were true."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from ...client.api.modes import Async
from ...client.api.user_memory import UserMemory
from ...shared.contracts import memory
from ...shared.entities.model import fold_name, query_for_name
from ...shared.errors import InvalidRequest
from .agent import Agent, note_use
from .declared import operation_tool
from .schemas import Json
from .tool import Effect, Group, NonEmpty, about, cursor_line

TOOLS = Group()
FOR_USERS = Group()
"""The further tools of a server that keeps one end user's memory."""

DEFAULT_BUDGET = 2000
_MIN_BUDGET = 80
_MAX_BUDGET = 10_000  # the text and the data each hold it, and together must fit one result
_CURSOR_TOKENS = 48  # kept back for the line that gives the cursor, of one or two shards
_FACTS_PER_PAGE = 100
_OBSERVATIONS = "observations "  # starts a cursor once the facts have all been listed

When = Annotated[str, about("ISO date or time; default now")]


class Recalled(Struct):
    text: str
    tokens: int
    cut: bool
    cursor: str | None
    notes: list[str]


class Fact(Struct, omit_defaults=True):
    """A fact, or an entity's observation, which has no id and no date."""

    text: str
    id: str | None = None
    at: datetime | None = None
    about: list[str] = []
    key: str | None = None
    until: datetime | None = None
    source: str | dict[str, str | int] | None = None


class Remembered(Struct, omit_defaults=True):
    id: str
    repeat: bool
    ended: list[Fact]
    similar: list[Fact]
    keys: list[str] = []
    undo: str | None = None


class Facts(Struct, omit_defaults=True):
    facts: list[Fact]
    cursor: str | None = None


class Retracted(Struct):
    restored: list[Fact]


class Turn(Struct):
    role: str
    content: str


class Stored(Struct):
    ids: list[str]


class Done(Struct):
    changed: bool


def _as_text(recalled: Json) -> str:
    notes = "".join(f"\n[{note}]" for note in recalled["notes"])
    more = f"\n{cursor_line(recalled['cursor'])}" if recalled["cursor"] else ""
    return f"{recalled['text'] or 'Nothing was found.'}{notes}{more}"


@TOOLS.tool(Effect.READS, _as_text)
async def recall(
    agent: Agent,
    query: NonEmpty,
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
        graphs=[agent.memory(it).name for it in named] or await agent.scope(),
        cursor=cursor or None,
        since=since or None,
        until=until or None,
    )
    return Recalled(found.text, found.tokens, found.cut, found.cursor, found.notes)


@TOOLS.tool(Effect.ADDS)
async def remember(
    agent: Agent,
    text: str,
    about: tuple[str, ...] = (),
    key: str = "",
    at: When = "",
    until: str = "",
    source: str = "",
    replaces: tuple[str, ...] = (),
    pinned: bool | None = None,
    graph: str = "",
) -> Remembered:
    """Keep a fact, or a decision and why. It ends the earlier fact with the same `about` (whom it
    concerns) and `key` (one value at a time, such as home), and the ids in `replaces`. A pinned one
    leads every recall. Returns similar facts, which may contradict it."""
    result = await agent.memory(graph).remember(
        text,
        about=about,
        key=key or None,
        at=at or None,
        until=until or None,
        source=source or None,
        replaces=replaces,
        pinned=pinned,
    )
    return _remembered(result)


@TOOLS.tool(Effect.READS)
async def facts(
    agent: Agent,
    about: str = "",
    at: When = "",
    since: str = "",
    until: str = "",
    history: bool = False,
    graph: str = "",
    cursor: str = "",
) -> Facts:
    """The facts that held at a time, in a range, or with history all."""
    graph_handle, found = agent.memory(graph), []
    if not cursor.startswith(_OBSERVATIONS):
        page = await graph_handle.facts(
            about or None,
            at=at or None,
            since=since or None,
            until=until or None,
            history=history,
            limit=_FACTS_PER_PAGE,
            cursor=cursor or None,
        )
        found, cursor = shown_facts(page), _OBSERVATIONS
        if page.cursor or at or since or until:  # observations have no dates
            return Facts(found, page.cursor)
    about = graph_handle._subject(about)
    entities = await graph_handle.entities(
        query=query_for_name(about) or None,
        facts=False,
        cursor=cursor.removeprefix(_OBSERVATIONS) or None,
    )
    stated = {(name, fact.text) for fact in found for name in fact.about}
    found += [
        Fact(text, about=[entity.name])
        for entity in entities.entities
        if not about or fold_name(entity.name) == fold_name(about)
        for text in entity.observations
        if (entity.name, text) not in stated
    ]
    return Facts(found, entities.cursor and _OBSERVATIONS + entities.cursor)


@TOOLS.tool(Effect.DELETES)
async def retract(agent: Agent, id: str, graph: str = "") -> Retracted:
    """Remove a fact that was never true."""
    return Retracted(shown_facts((await agent.memory(graph).retract(id)).restored))


operation_tool(TOOLS, memory.Restore, "restore", Effect.SETTLES)


@TOOLS.tool(Effect.DELETES)
async def erase(agent: Agent, id: NonEmpty, graph: str = "") -> Done:
    """Erase a fact, a message, or an entity with its facts, for good and from history too."""
    return Done((await agent.memory(graph).purge(id)).changed)


@FOR_USERS.tool(Effect.ADDS)
async def add_messages(
    agent: Agent, messages: list[Turn], at: When = "", conversation: str = ""
) -> Stored:
    """Keep turns of the chat for later recall. A turn that is sent again is stored once."""
    turns = [(turn.role, turn.content) for turn in messages]
    return Stored(await _user(agent).add(turns, at=at or None, conversation=conversation))


@FOR_USERS.tool(Effect.CHANGES)
async def add_alias(agent: Agent, name: str, alias: str) -> Done:
    """Say that two names mean the same person or thing, and merge what is known of them."""
    await agent.memory().add_alias(name, alias)
    return Done(True)


@FOR_USERS.tool(Effect.READS)
async def export_memory(agent: Agent) -> Json:
    """All that is stored about the user."""
    return await _user(agent).export()


@FOR_USERS.tool(Effect.DELETES)
async def erase_memory(agent: Agent) -> Done:
    """Erase all that is stored about the user, for good. Only if the user asks for that."""
    return Done((await _user(agent).erase()).changed)


def _user(agent: Agent) -> UserMemory[Async]:
    if agent.user_memory is None:
        raise InvalidRequest("this server has no user: start it with --user")
    note_use(agent.user_memory.name)
    return agent.user_memory


def _remembered(result: memory.Remembered) -> Remembered:
    ended, similar = shown_facts(result.ended), shown_facts(result.similar)
    return Remembered(result.id, result.repeat, ended, similar, result.keys, result.undo)


def shown_facts(facts: list[memory.Fact]) -> list[Fact]:
    return [Fact(it.text, it.id, it.at, it.about, it.key, it.until, it.source) for it in facts]
