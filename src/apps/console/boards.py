"""The intent graph's boards."""

import asyncio
from datetime import UTC, datetime, timedelta
from typing import Annotated

from msgspec import Meta, Struct

from ...client.api.streams import read_page
from ...shared.contracts import intent as ops
from ...shared.contracts.base import Name
from ...shared.contracts.graphs import HasNode
from ...shared.contracts.intent_records import PREFIX, Attempt, IntentNode, NodeType, Projection
from ..http.endpoints import endpoint
from ..http.forms import Body
from ..http.pool import Caller
from .pages import API
from .scan import Cards, Findings, Survey, survey

MAX_ROOTS = 200  # of one type, from one graph


class Root(Struct):
    graph: str
    node: IntentNode


@endpoint("POST", API + "boards", slow=True)
async def boards(caller: Caller, body: Survey) -> Findings[Root]:
    """Each graph's goals and intents. If it has none, any open node can be the root."""

    async def find(graph: str, node_type: NodeType | None) -> list[Root]:
        request = ops.FindIntents(graph, node_type, status="active")
        nodes = await read_page(caller.router.route(graph), request, MAX_ROOTS)
        return [Root(graph, node) for node in nodes]

    async def ask(graph: str) -> list[Root]:
        # The first intent write leaves it, and finding an intent node could take a scan.
        if not await caller.router.call(HasNode(graph, f"{PREFIX}receipt/1")):
            return []
        return await find(graph, "goal") + await find(graph, "intent") or await find(graph, None)

    return await survey(caller, body, ask)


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
