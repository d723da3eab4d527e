"""A compiled query. It holds nothing of any graph or call, so all callers share it."""

from typing import Any

from .....shared.contracts.events import Edit
from .....shared.contracts.query import Answer, Schema
from .....shared.properties import Properties
from ....graph.model import Graph
from ..engine.answers import RowEncoder
from ..engine.pipelines import ScanningPipeline
from ..engine.schema import schema
from ..engine.transaction import Transaction
from ..engine.values import Row, from_stored
from ..engine.view import Ask, View
from ..errors import QueryError, past_limit
from .checks import unknown
from .parser import parse
from .planner import Planner


def _reportable(error: QueryError | RecursionError, text: str) -> Exception:
    if isinstance(error, RecursionError):
        error = past_limit("Nesting", "the query has too many clauses, or nests a value too deeply")
    return error.for_caller(text)


class Plan:
    def __init__(self, text: str) -> None:
        self.text = text
        planner = Planner()
        try:
            query = parse(text)
            operators, columns = planner.statement(query)
        except (QueryError, RecursionError) as error:
            raise _reportable(error, text) from None
        self.writes = planner.writing_clauses > 0 and not query.explain
        self._explains = query.explain
        self._pipeline = ScanningPipeline(operators)
        self._columns = [*columns]
        self._slots = [slot.index for slot in columns.values()]
        self._parameters = planner.checker.parameters
        self._blank_row: Row = [None] * planner.checker.width

    def run(
        self, given: Properties, graph: Graph, name: str, ask: Ask
    ) -> tuple[Answer, list[Edit]]:
        """The graph is left as it is: the edits are for the caller to apply."""
        start = self._blank_row.copy()
        start[0] = view = (Transaction if self.writes else View)(graph, name, ask)
        encoder = RowEncoder(view)
        try:
            for parameter, slot in self._parameters.items():
                if parameter not in given:
                    cause = unknown("parameter", parameter, given)
                    raise QueryError("ParameterMissing", "MissingParameter", cause, slot.at)
                start[slot.index] = from_stored(given[parameter])
            if self._explains:
                steps = [[*step] for step in self._pipeline.explain()]
                return Answer(["operator", "details"], steps, graph.version), []
            rows: Any = encoder.encode(self._pipeline.run(start), self._slots)
            edits, changes = view.edits() if isinstance(view, Transaction) else ([], {})
        except (QueryError, RecursionError) as error:
            raise _reportable(error, self.text) from None
        return Answer(self._columns, rows, graph.version, encoder.tagged, changes), edits


def summarise(graph: Graph, name: str, ask: Ask) -> Schema:
    return schema(View(graph, name, ask))
