"""The operators that write, and the actions that they apply to each row."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from .....shared.contracts.query import MAX_CONSTRAINTS, Constraint
from ..errors import QueryError, argument_error, past_limit, quoted
from ..greenlets import buffer, tick, ticking
from ..mapping import API_KEYS
from . import syntax as s
from .expressions import compile_expression, label_names
from .operators import Operator, Pipeline, Rows, copied
from .transaction import Transaction
from .values import EDGE, KEYED, LIST, MAP, NODE, PATH, Path, Row, Value, expect

Action = Callable[[Row], None]

_MAX_CONSTRAINT_CHARS = 1000


def action(
    apply: Callable[..., Value], at: int, *operands: s.Expression, into: s.Slot | None = None
) -> Action:
    """Returns an action that calls `apply` with the transaction and the operands' values."""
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


def _keep_nulls(writer: Transaction, element: Value, values: Value) -> Value:
    """Makes a `type` or `labels` that was given as null read as null, and not as the labels."""
    if nulls := {key: None for key in API_KEYS if values and values.get(key, True) is None}:
        writer.update(element, nulls)
    return element


def _names(parts: list[Value]) -> list[str]:
    return [name for part in parts for name in label_names(part)]


def create_node(merging: bool, writer: Transaction, labels: Value, values: Value) -> Value:
    return _keep_nulls(
        writer, writer.create_node(_names(labels), _initial(values, merging)), values
    )


def create_edge(
    merging: bool, writer: Transaction, types: Value, source: Value, target: Value, values: Value
) -> Value:
    if None in (expect(source, NODE, "a pattern"), expect(target, NODE, "a pattern")):
        raise QueryError("SemanticError", "MissingNode", "a relationship cannot end at null")
    if len(names := _names(types)) != 1:
        raise argument_error("a new relationship needs exactly one type")
    edge = writer.create_edge(source, target, names[0], _initial(values, merging))
    return _keep_nulls(writer, edge, values)


def set_properties(replace: bool, writer: Transaction, element: Value, values: Value) -> None:
    if expect(element, NODE | EDGE, "SET") is not None:
        given = writer.properties(expect(values, KEYED, "SET") or {})
        writer.update(element, given, replace)


def set_property(writer: Transaction, element: Value, key: Value, value: Value) -> None:
    if type(key) is not str:
        raise QueryError("TypeError", "InvalidArgumentType", "a property's key is a string")
    set_properties(False, writer, element, {key: value})


def relabel(adds: bool, writer: Transaction, node: Value, labels: Value) -> None:
    if expect(node, NODE, "a label") is not None:
        names = _names(labels)
        writer.relabel(node, names if adds else (), () if adds else names)


def create_constraint(new: Constraint, if_not_exists: bool, writer: Transaction) -> None:
    present = writer.constraints()
    if not new.name:
        new = replace(new, name="_".join((new.label, *new.keys, *new.kind.split())))
    for old in present:
        if old.name == new.name or replace(old, name=new.name) == new:
            if if_not_exists:
                return
            cause = f"the graph has the {old}: drop it, or add IF NOT EXISTS"
            raise QueryError("ConstraintVerificationFailed", "ConstraintExists", cause)
    if len(present) == MAX_CONSTRAINTS or len(str(new)) > _MAX_CONSTRAINT_CHARS:
        cause = f"a graph has {MAX_CONSTRAINTS} constraints of {_MAX_CONSTRAINT_CHARS} characters"
        raise past_limit("Constraints", f"{cause} at most")
    writer.new_constraints = [*present, new]


def drop_constraint(name: str, if_exists: bool, writer: Transaction) -> None:
    present = writer.constraints()
    writer.new_constraints = [each for each in present if each.name != name]
    if writer.new_constraints == present and not if_exists:
        cause = f"there is no constraint {quoted(name)}: SHOW CONSTRAINTS lists them"
        raise QueryError("EntityNotFound", "ConstraintNotFound", cause)


def delete(detach: bool, writer: Transaction, target: Value) -> None:
    if isinstance(expect(target, NODE | EDGE | PATH | LIST, "DELETE"), Path):
        target = [*target.edges, *target.nodes]
    if isinstance(target, list):
        for each in ticking(target):
            delete(detach, writer, each)
    elif target is not None:
        writer.delete(target, detach)


def exhaust(pipeline: Pipeline) -> Action:
    """Returns an action that runs a pipeline for its writes alone, as FOREACH does."""

    def act(row: Row) -> None:
        for _ in pipeline.run(row):
            pass

    return act


class Write(Operator):
    """Applies actions to every row, for CREATE, SET, REMOVE, DELETE and FOREACH.

    It reads all its input before it writes, and writes for all rows before it yields any. So no
    clause sees half of another's work, and a LIMIT that follows does not cut the work short.
    """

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
    """Matches a pattern for each row, or else creates it. Later rows see what was created."""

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
