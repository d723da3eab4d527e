"""The intent graph's boards."""

import asyncio
from datetime import UTC, datetime, timedelta
from typing import Annotated

from msgspec import Meta, Struct

from ...shared.contracts import intent as ops
from ...shared.contracts.base import Name
from ...shared.contracts.graphs import HasNode
from ...shared.contracts.intent_records import PREFIX, Attempt, Projection
from ...shared.limits import MAX_PAGE_ITEMS
from ..http.endpoints import endpoint
from ..http.forms import Body
from ..http.pool import Caller
from .pages import API
from .survey import survey

MAX_CARDS = 1000  # in one column or queue: a browser lays out no more without a pause

Cards = Annotated[int, Meta(ge=1, le=MAX_CARDS)]


@endpoint("POST", API + "boards", slow=True)
async def boards(caller: Caller) -> list[str]:
    """The graphs that hold intent."""

    async def ask(graph: str) -> list[str]:
        # The first intent write leaves it, and finding an intent node could take a scan.
        return [graph] if await caller.router.call(HasNode(graph, f"{PREFIX}receipt/1")) else []

    return await survey(caller, ask, MAX_PAGE_ITEMS)


class ReadBoard(Body, kw_only=True):
    graph: str
    root: Name
    limit: Cards
    hours_ahead: Annotated[int, Meta(ge=0, le=24)] = 0


class Board(Struct):
    columns: Projection
    attempts: list[Attempt]


@endpoint("POST", API + "board", slow=True)
async def board(caller: Caller, body: ReadBoard) -> Board:
    """Now, next and later, with the latest claims on the tasks of now."""
    call = caller.router.call
    clock = datetime.now(UTC) + timedelta(hours=body.hours_ahead) if body.hours_ahead else None
    columns = await call(ops.Project(body.graph, body.root, clock, body.limit))
    tasks = [node.node_id for node in columns.now.nodes if node.node_type == "task"]
    attempts = await asyncio.gather(*(call(ops.GetAttempt(body.graph, id)) for id in tasks))
    return Board(columns, [attempt for attempt in attempts if attempt])
