"""Runs a query for the console, and returns its rows with a drawing of them."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from ...client.api.query import Path, as_json
from ...shared.contracts.query import Cypher
from ...shared.contracts.records import Edge, Node
from ..forms import Body
from ..http.endpoints import endpoint
from ..http.pool import Caller
from .drawings import Drawing, draw_exactly
from .pages import API
from .scan import CardLimit


class RunQuery(Body, kw_only=True):
    graph: str
    query: Cypher
    limit: CardLimit


class Cell(Struct, omit_defaults=True):
    """One value of a row. `kind` tells a node or an edge from a map that looks like one."""

    value: Any
    kind: Literal["node", "edge"] | None = None


class QueryRows(Struct):
    columns: list[str]
    rows: list[list[Cell]]
    row_count: int
    version: int
    warnings: list[str]
    drawing: Drawing


@endpoint("POST", API + "query", slow=True)
async def query(caller: Caller, body: RunQuery) -> QueryRows:
    """Returns the first rows of a query that only reads, and draws their nodes and edges."""
    result = await caller.client.graph(body.graph).query(body.query, read_only=True)
    rows = [[*row.values()] for row in result[: body.limit]]
    drawing = await draw_exactly(caller, body.graph, [*_elements_in(rows)])
    cells = [[_cell(value) for value in row] for row in rows]
    return QueryRows(result.columns, cells, len(result), result.version, result.warnings, drawing)


def _cell(value: object) -> Cell:
    if isinstance(value, Node):
        return Cell(as_json(value), "node")
    return Cell(as_json(value), "edge" if isinstance(value, Edge) else None)


def _elements_in(value: object) -> Iterator[Node | Edge]:
    match value:
        case Node() | Edge():
            yield value
        case Path():
            yield from _elements_in([value.nodes, value.edges])
        case list() | dict():
            for item in value.values() if isinstance(value, dict) else value:
                yield from _elements_in(item)
