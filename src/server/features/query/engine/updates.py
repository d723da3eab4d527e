"""The operators that write, and the actions that they apply to each row."""

from collections.abc import Callable, Sequence

from ..errors import QueryError, quoted
from ..fibers import buffer, tick, ticking
from . import syntax as s
from .expressions import compile_expression
from .operators import Operator, Pipeline, Rows, copied
from .transaction import Transaction
from .values import EDGE, KEYED, LIST, MAP, NODE, PATH, Path, Row, Value, expect

Action = Callable[[Row], None]


def action(
    apply: Callable[..., Value], at: int, *operands: s.Expression, into: s.Slot | None = None
) -> Action:
    """`apply` is given the transaction and the operands' values."""
    evaluators = [compile_expression(each) for each in operands]

    def act(row: Row) -> None:
        tick()
        try:
            result = apply(row[0], *[each(row) for each in evaluators])
        except QueryError as error:
            raise error.near(at) from None
        if into:
            row[into.index] = result

    return act


def _initial(values: Value, merging: bool) -> dict[str, Value]:
    given: dict[str, Value] = expect(values, MAP, "a pattern") or {}
    for key, value in given.items():
        if merging and value is None:
            cause = f"MERGE cannot match the null value of {quoted(key)}"
            raise QueryError("SemanticError", "MergeReadOwnWrites", cause)
    return {key: value for key, value in ticking(given.items()) if value is not None}


def create_node(labels: list[str], merging: bool, writer: Transaction, values: Value) -> Value:
    return writer.create_node(labels, _initial(values, merging))


def create_edge(
    type: str, merging: bool, writer: Transaction, source: Value, target: Value, values: Value
) -> Value:
    if None in (expect(source, NODE, "a pattern"), expect(target, NODE, "a pattern")):
        raise QueryError("SemanticError", "MissingNode", "a relationship cannot end at null")
    return writer.create_edge(source, target, type, _initial(values, merging))


def set_properties(replace: bool, writer: Transaction, element: Value, values: Value) -> None:
    if expect(element, NODE | EDGE, "SET") is not None:
        given = writer.properties(expect(values, KEYED, "SET") or {})
        writer.update(element, given, replace)


def set_property(writer: Transaction, element: Value, key: Value, value: Value) -> None:
    if type(key) is not str:
        raise QueryError("TypeError", "InvalidArgumentType", "a property's key is a string")
    set_properties(False, writer, element, {key: value})


def relabel(added: list[str], removed: list[str], writer: Transaction, node: Value) -> None:
    if expect(node, NODE, "a label") is not None:
        writer.relabel(node, added, removed)


def delete(detach: bool, writer: Transaction, target: Value) -> None:
    if isinstance(expect(target, NODE | EDGE | PATH | LIST, "DELETE"), Path):
        target = [*target.edges, *target.nodes]
    if isinstance(target, list):
        for each in ticking(target):
            delete(detach, writer, each)
    elif target is not None:
        writer.delete(target, detach)


def exhaust(pipeline: Pipeline) -> Action:
    """For FOREACH, and a subquery that returns nothing."""

    def act(row: Row) -> None:
        for _ in pipeline.run(row):
            pass

    return act


class Write(Operator):
    """It takes all its rows before it writes, and writes for all before it gives any. So no
    clause sees half of another's work, and a LIMIT that follows does not cut the work short."""

    def __init__(self, text: str, actions: Sequence[Action]) -> None:
        self._text, self._actions = text, actions

    def run(self, rows: Rows, start: Row) -> Rows:
        rows = copied(rows)
        for row in rows:
            for act in self._actions:
                act(row)
        return ticking(rows)

    def describe(self) -> str:
        return self._text


class Merge(Operator):
    """Each row sees what the rows before it have made."""

    def __init__(self, match: Pipeline, on_match: list[Action], on_create: list[Action]) -> None:
        self.inner, self._on_match, self._on_create = (match,), on_match, on_create

    def run(self, rows: Rows, start: Row) -> Rows:
        merged: list[Row] = buffer([])
        for row in ticking(copied(rows)):
            first = len(merged)
            merged += map(list.copy, self.inner[0].run(row))
            actions = self._on_match
            if len(merged) == first:
                merged.append(row)
                actions = self._on_create
            for each in merged[first:]:
                for act in actions:
                    act(each)
        return ticking(merged)
