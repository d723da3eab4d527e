"""The tools that run openCypher, and that show a graph's schema."""

from typing import Any

from msgspec import Struct

from ...client.api.query import as_json
from ...shared.limits import KIB
from .agent import Agent
from .tool import Effect, Group

TOOLS = Group()

_MAX_ANSWER_BYTES = 256 * KIB  # more than a model can read; decoded, it takes far more


class QueryResult(Struct, omit_defaults=True):
    rows: list[dict[str, Any]]
    changes: dict[str, int] = {}
    warnings: list[str] = []
    profile: list[str] = []


class Schema(Struct):
    text: str


@TOOLS.tool(Effect.CHANGES)
async def query(
    agent: Agent, query: str, parameters: dict[str, Any] | None = None, graph: str = ""
) -> QueryResult:
    """Read or write a graph in openCypher. A node's type is its label, and id(n) its name. See
    schema first."""
    rows = await agent.memory(graph).query(query, parameters, max_bytes=_MAX_ANSWER_BYTES)
    profile = [f"{it.operator} {it.details}: {it.rows} rows" for it in rows.profile]
    return QueryResult(as_json(rows), rows.changes, rows.warnings, profile)


@TOOLS.tool(Effect.READS, lambda schema: str(schema["text"]))
async def schema(agent: Agent, graph: str = "") -> Schema:
    """A graph's labels, edge types, keys and counts."""
    return Schema(str(await agent.memory(graph).schema()))
