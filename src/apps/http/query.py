"""openCypher, with rows as plain JSON objects."""

from typing import Any

from msgspec import Struct

from ...client.api.query import as_json
from ...shared.contracts.base import Cause, Name, Version
from ...shared.contracts.query import DEFAULT_QUERY_SECS, Cypher, ProfileStep, QuerySecs
from ...shared.properties import Properties
from ..forms import Body
from .endpoints import endpoint
from .pool import Caller


class CypherQuery(Body, kw_only=True):
    graph: Name
    query: Cypher
    """The query, or several with semicolons between them."""
    parameters: Properties | None = None
    """The value of each `$name` in the query."""
    read_only: bool = False
    """Whether to refuse a query that writes."""
    as_of: Version | None = None
    """Read the graph as it was at this version."""
    deadline: QuerySecs = DEFAULT_QUERY_SECS
    """The seconds after which the query is stopped."""
    cause: Cause | None = None


class CypherRows(Struct, omit_defaults=True):
    columns: list[str]
    """The names of the columns, in order."""
    rows: list[dict[str, Any]]
    """Each row's values, by column."""
    version: int
    """The version that was read, or that the query made."""
    changes: dict[str, int]
    """How many nodes, edges and constraints were added, updated and removed."""
    warnings: list[str] = []
    """What the query names and the graph lacks, with the nearest match. Left out if empty."""
    profile: list[ProfileStep] = []
    """What each operator did, for a query that starts with PROFILE."""


@endpoint("POST", "/query", slow=True)
async def query(caller: Caller, body: CypherQuery) -> CypherRows:
    """Run a query that reads or writes. Only one that writes needs write access."""
    graph = caller.client.graph(body.graph)
    rows = await (graph if body.as_of is None else await graph.as_of(body.as_of)).query(
        body.query,
        body.parameters,
        read_only=body.read_only,
        deadline=body.deadline,
        cause=body.cause,
    )
    return CypherRows(
        rows.columns, as_json(rows), rows.version, rows.changes, rows.warnings, rows.profile
    )
