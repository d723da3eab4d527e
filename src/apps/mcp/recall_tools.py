"""Ranked recall within a budget of tokens."""

from typing import Annotated

from msgspec import Struct

from ...shared.limits import MIN_CONTEXT_TOKENS
from .agent import Agent
from .tool import Effect, Toolbox, about

TOOLS = Toolbox()

DEFAULT_BUDGET = 8000  # counted as one a byte: about 2,000 of a model's tokens, in English
_CURSOR_TOKENS = 48  # kept back for the line that gives the cursor, of one or two shards
_MIN_BUDGET = MIN_CONTEXT_TOKENS + _CURSOR_TOKENS


class Recalled(Struct):
    text: Annotated[str, about("A line for each node or edge, best first, under its graph.")]
    tokens: int
    cut: Annotated[bool, about("Whether more was relevant than the budget holds.")]
    cursor: Annotated[str | None, about("Gets the next page, if there is one.")]
    notes: Annotated[list[str], about("What kept the search from being complete.")]


def _as_text(recalled: Recalled) -> str:
    more = f"[cursor: {recalled.cursor}]" if recalled.cursor else ""
    return recalled.text + more or "Nothing was found."


@TOOLS.tool(Effect.READS, _as_text)
async def recall(
    agent: Agent,
    query: Annotated[str, about("A question, or some words.", min_length=1)],
    budget: Annotated[
        int, about("The most bytes to return, and so the most tokens.", ge=_MIN_BUDGET)
    ] = DEFAULT_BUDGET,
    graphs: Annotated[
        tuple[str, ...], about("Search only these, such as agent:coder or team:core.")
    ] = (),
    cursor: Annotated[str, about("From the last page, with the same other arguments.")] = "",
) -> Recalled:
    """What is known about something, ranked by keywords and meaning and cut to a budget of
    tokens. It searches all that you may read: your memory, your teams' graphs, tasks and
    conversations. Call it before you start on something or ask someone."""
    room = budget - _CURSOR_TOKENS
    found = await agent.client.context(query, room, graphs=graphs or None, cursor=cursor or None)
    return Recalled(found.text, found.tokens, found.cut, found.cursor, found.notes)
