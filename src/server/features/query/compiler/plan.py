"""A compiled query. It holds no data of any graph or call, so all callers share it."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from .....shared.contracts.events import Edit, Mark
from .....shared.contracts.query import Answer, ProfileStep, Schema
from .....shared.properties import Properties
from ....graph.model import Graph
from ..engine import syntax as s
from ..engine.answers import RowEncoder
from ..engine.operators import Operator
from ..engine.pipelines import ScanningPipeline
from ..engine.profile import Profile
from ..engine.schema import schema
from ..engine.transaction import Transaction
from ..engine.values import Row, from_stored
from ..engine.view import RunOperation, View
from ..engine.warnings import Expectations, warnings
from ..errors import QueryError, past_limit
from ..greenlets import ticking
from .checks import unknown
from .parser import parse
from .planner import Planner

_MOST_EXPECTATIONS = 100  # checking each may take a scan of the graph


def _reportable(error: QueryError | RecursionError, text: str) -> Exception:
    if isinstance(error, RecursionError):
        error = past_limit("Nesting", "the query has too many clauses, or nests a value too deeply")
    return error.for_caller(text)


class _Statement:
    """One statement of a script, planned."""

    def __init__(self, query: s.Query, script: s.Script) -> None:
        planner = Planner(script.last_uses)
        operators, columns = planner.statement(query)
        self.writes = planner.writing_clauses > 0
        self.pipeline = ScanningPipeline(operators)
        self.columns = [*columns]
        self.slots = [slot.index for slot in columns.values()]
        self.expectations = planner.checker.names.expectations()
        self._parameters = planner.checker.parameters
        self._blank_row: Row = [None] * planner.checker.width

    def first_row(self, view: View, given: Properties) -> Row:
        """Returns the row that the pipeline starts with, which holds the view and parameters."""
        row = self._blank_row.copy()
        row[0] = view
        for parameter, slot in self._parameters.items():
            if parameter not in given:
                cause = unknown("parameter", parameter, given)
                raise QueryError("ParameterMissing", "MissingParameter", cause, slot.at)
            row[slot.index] = from_stored(given[parameter])
        return row


class Plan:
    def __init__(self, text: str) -> None:
        self.text = text
        try:
            script = parse(text)
            self._statements = [_Statement(query, script) for query in ticking(script.statements)]
        except (QueryError, RecursionError) as error:
            raise _reportable(error, text) from None
        self._mode = script.mode
        self.writes = self._mode != "EXPLAIN" and any(it.writes for it in self._statements)
        with_columns = [each for each in self._statements if each.columns]
        self._answering = (with_columns or self._statements)[-1]
        expectations = (each for it in self._statements for each in it.expectations)
        self._expectations = Expectations(
            [*dict.fromkeys(ticking(expectations))][:_MOST_EXPECTATIONS]
        )

    def run(
        self, given: Properties, graph: Graph, name: str, run_operation: RunOperation
    ) -> tuple[Answer, list[Edit], list[Mark]]:
        """Returns the answer, and the edits for the caller to apply. The graph is not changed."""
        view = (Transaction if self.writes else View)(graph, name, run_operation)
        try:
            if self._mode == "EXPLAIN":
                return self._explanation(view, given), [], []
            if self._mode == "PROFILE":
                view.profile = Profile()
            encoder = RowEncoder(view)
            for statement in self._statements:
                rows = statement.pipeline.run(statement.first_row(view, given))
                if statement is self._answering:
                    encoded: Any = encoder.encode(rows, statement.slots)
                else:
                    deque(rows, maxlen=0)
            answer = Answer(self._answering.columns, encoded, graph.version, encoder.tagged)
            edits: list[Edit] = []
            metadata: list[Mark] = []
            if isinstance(view, Transaction):
                edits, metadata, answer.changes = view.edits()
            expected = self._expectations
            still_works = encoder.has_values and name in expected.met_in
            if not still_works and graph.head not in expected.met_at and expected.each:
                # A mistaken query usually gives no rows, or a single row with a count of zero.
                may_be_mistaken = encoder.count <= 1 and not edits
                answer.warnings = warnings(view, expected, is_thorough=may_be_mistaken)
        except (QueryError, RecursionError) as error:
            raise _reportable(error, self.text) from None
        if profile := view.profile:
            answer.profile = [
                ProfileStep(
                    title,
                    it.describe(),
                    profile.rows[id(it)],
                    profile.reads[id(it)],
                    id(it) in profile.columnar,
                )
                for title, it in self._operators()
            ]
        return answer, edits, metadata

    def _operators(self) -> Iterator[tuple[str, Operator]]:
        return ticking(step for each in self._statements for step in each.pipeline.walk())

    def _explanation(self, view: View, given: Properties) -> Answer:
        for statement in self._statements:
            statement.first_row(view, given)  # which checks that no parameter is missing
        steps = [[title, operator.describe()] for title, operator in self._operators()]
        writes = any(each.writes for each in self._statements)
        found = [] if writes else warnings(view, self._expectations, is_thorough=True)
        return Answer(["operator", "details"], steps, view.graph.version, warnings=found)


def summarise(graph: Graph, name: str, run_operation: RunOperation) -> Schema:
    return schema(View(graph, name, run_operation))
