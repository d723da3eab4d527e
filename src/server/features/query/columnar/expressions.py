"""Evaluates an expression for all the rows of a batch.

Numbers, labels and logic have array forms. Any other function of one vector of strings is run by
the engine, once for each distinct string.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np

from ....graph.columns import FLOAT, INTEGER, NULL, Column
from ..compiler.checks import is_random, slots_in
from ..engine import syntax as s
from ..engine.expressions import Planned, compile_expression
from ..engine.functions import OF_TEXT
from ..engine.operators import Operator
from ..engine.values import Row, Value
from ..engine.view import View
from ..errors import QueryError
from ..greenlets import tick
from .texts import text_test
from .vectors import (
    EXACT,
    FALSE,
    SORTING,
    TRUE,
    TRUTHS,
    Array,
    Batch,
    Coded,
    Edges,
    Elements,
    Lists,
    Nodes,
    Numbers,
    Unsupported,
    Vector,
    compute,
    counted,
    grouped,
    mask_of,
    of_cells,
    of_values,
    take,
    truths,
)

_COMPARISONS: dict[str, Callable[[Array, Array], Array]] = {
    "=": np.equal,
    "<>": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
_ARITHMETIC: dict[str, Callable[[Array, Array], Array]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%": np.fmod,
}
_OF_NUMBERS: dict[str, tuple[Callable[[Array], Array], int | None]] = {
    "abs": (np.abs, None),
    "unary -": (np.negative, None),
    "floor": (lambda numbers: np.floor(numbers) + 0.0, FLOAT),  # which makes -0.0 into 0.0
    "ceil": (lambda numbers: np.ceil(numbers) + 0.0, FLOAT),
    "sqrt": (np.sqrt, FLOAT),
    "tofloat": (np.positive, FLOAT),
    "tointeger": (np.trunc, INTEGER),
}
"""The functions of numbers, each with the kind of its result if that differs from its
argument's."""
_TEXT_CHANGES = {name.lower(): change for name, change in OF_TEXT.items()}
_TRUTH_RANKS = np.array([1, 0, 2], np.int8)  # false, null and true in order, and its own inverse
_NEGATIONS = np.array([0, TRUE, FALSE], np.int8)

RunInner = Callable[[Sequence[Operator]], tuple[Batch, Array]]
"""Runs operators on the batch. Gives their rows, and the batch's row that each came from."""


class Evaluator:
    """Evaluates expressions on one batch. Its methods raise `Unsupported` if they cannot."""

    def __init__(self, batch: Batch, start: Row, run_inner: RunInner) -> None:
        self._run_inner = run_inner
        self._properties: dict[s.Expression, Vector] = {}
        self._batch, self._start, self._size = batch, start, batch.size
        self._view: View = start[0]

    def holds(self, condition: s.Expression) -> Array:
        """Returns a mask of the rows for which a condition is true."""
        holds: Array = self._verdicts(condition) == TRUE
        return holds

    def vector(self, expression: s.Expression) -> Vector:
        """Returns an expression's value for each row."""
        tick()
        if self._is_constant(expression):
            return self._repeated(self._value(expression))
        match expression:
            case s.Slot(index):
                return self._batch[index]
            case s.Property(key, operands=(subject,)):
                if expression not in self._properties:
                    self._properties[expression] = self._property(self.vector(subject), key)
                return self._properties[expression]
            case Planned("exists" | "count"):
                return self._subquery(expression)
            case s.HasLabels(groups, operands=(subject,)):
                return self._has_labels(self.vector(subject), groups)
            case s.Logical("NOT", operands=(operand,)):
                return Coded(take(_NEGATIONS, self._verdicts(operand)))
            case s.Logical("AND" | "OR" as symbol):
                ranks = [take(_TRUTH_RANKS, self._verdicts(each)) for each in expression.operands]
                join = np.minimum if symbol == "AND" else np.maximum
                joined = compute(self._size * len(ranks) // 8, reduce, join, ranks)
                return Coded(take(_TRUTH_RANKS, joined))
            case s.Case(has_subject=False):
                return self._case(expression.operands)
            case s.Operation() | s.Call() | s.Case() if not is_random(expression):
                return self._apply(expression)
        raise Unsupported

    def _is_constant(self, expression: s.Expression) -> bool:
        if any(isinstance(each, Planned) for each in expression.walk()) or is_random(expression):
            return False
        return self._batch.slots.isdisjoint(slot.index for slot in slots_in(expression))

    def _value(self, expression: s.Expression) -> Value:
        try:
            return compile_expression(expression)(self._start)
        except QueryError:  # the engine may never come to evaluate it
            raise Unsupported from None

    def _repeated(self, value: Value) -> Vector:
        """Returns a vector that has one value in every row."""
        one = of_values([value])
        if isinstance(one, Numbers):
            return Numbers(*(np.broadcast_to(it, self._size) for it in (one.numbers, one.kinds)))
        return Coded(np.broadcast_to(one.positions, self._size), one.strings)

    def _verdicts(self, condition: s.Expression) -> Array:
        """Evaluate a condition, and return each row's result as an index into `TRUTHS`."""
        vector = self.vector(condition)
        if isinstance(vector, Coded) and vector.strings is None:
            return vector.positions
        if not isinstance(vector, Coded) or len(vector.distinct) > len(TRUTHS):
            raise Unsupported
        if not all(value in TRUTHS for value in vector.distinct):
            raise Unsupported
        return take(np.array([*map(TRUTHS.index, vector.distinct)], np.int8), vector.positions)

    def _property(self, subject: Vector, key: str) -> Vector:
        if isinstance(subject, Nodes):
            return _read(self._view.column(key), subject)
        if not isinstance(subject, Edges) or key == "type":
            raise Unsupported
        kinds, numbers = subject.among.column(key)
        return of_cells(subject.select(kinds), subject.select(numbers), subject.among.strings)

    def _has_labels(self, subject: Vector, groups: s.Labels) -> Vector:
        if not isinstance(subject, Nodes):
            raise Unsupported
        fits = np.ones(subject.bound, bool)
        for group in groups:
            labelled = [self._view.labelled(label) for label in group]
            if max(map(len, labelled)) < len(self._view.graph.slots):
                slots = np.concatenate([np.array(each, np.intp) for each in labelled])
                fits &= mask_of(slots, subject.bound)
        holds = np.ones(self._size, bool) if fits.all() else subject.select(fits)
        return truths(holds, subject.present())

    def _subquery(self, subquery: Planned) -> Vector:
        _, origins = self._run_inner(subquery.pipeline.operators)
        counts = compute(len(origins), np.bincount, origins, None, self._size)
        return counted(counts) if subquery.kind == "count" else truths(counts > 0)

    def _text_test(self, symbol: str, subject: s.Expression, wanted: s.Expression) -> Vector | None:
        """Evaluates a test such as `toLower(n.name) CONTAINS 'a'`. Returns None for others."""
        changes: list[Callable[[str], str]] = []
        while isinstance(subject, s.Call) and subject.name in _TEXT_CHANGES:
            changes.insert(0, _TEXT_CHANGES[subject.name])
            (subject,) = subject.operands
        texts = self.vector(subject) if isinstance(subject, s.Property | s.Slot) else None
        if not isinstance(texts, Coded):
            return None
        return text_test(symbol, texts, changes, self._value(wanted))

    def _case(self, operands: tuple[s.Expression, ...]) -> Vector:
        tests = [self.holds(each) for each in operands[:-1:2]]
        choices = [self.vector(each) for each in (*operands[1::2], operands[-1])]
        work = self._size * len(choices)
        chosen = compute(work, np.select, tests, list(range(len(tests))), len(tests))
        results = (*operands[1::2], operands[-1])
        if all(map(self._is_constant, results)):
            return of_values(map(self._value, results)).take(chosen)
        if len(numbers := [each for each in choices if isinstance(each, Numbers)]) < len(choices):
            raise Unsupported
        parts = [it.numbers for it in numbers], [it.kinds for it in numbers]
        return Numbers(*(compute(work, np.select, tests, it[:-1], it[-1]) for it in parts))

    def _apply(self, expression: s.Expression) -> Vector:
        """Evaluates an operator, a function or a CASE with a subject."""
        name = getattr(expression, "symbol", None) or getattr(expression, "name", "")
        varying = [each for each in expression.operands if not self._is_constant(each)]
        if len(varying) > 1:
            return self._of_vectors(name, *map(self.vector, expression.operands))
        is_test = isinstance(expression, s.Operation) and varying == [*expression.operands[:-1]]
        if is_test and (tested := self._text_test(name, *expression.operands)):
            return tested
        match name, vector := self.vector(varying[0]), expression.operands:
            case "IS NULL" | "IS NOT NULL", _, _:
                present = vector.present()
                present = np.ones(self._size, bool) if present is None else present
                return truths(~present if name == "IS NULL" else present)
            case "id" | "elementid", Nodes() as vector, _:
                return _read(self._view.id_column(), vector)
            case "labels", Nodes() as vector, _:
                labels = _read(self._view.label_column(), vector)
                return Lists(labels) if isinstance(labels, Coded) else labels
            case "type", Edges() as vector, _:
                return Coded(vector.select(vector.among.types), vector.among.strings)
            case _, Numbers(), _ if name in _OF_NUMBERS:
                return compute(self._size, _of_number, name, vector)
            case _, Numbers(), _ if name in _COMPARISONS or name in _ARITHMETIC:
                pair = [
                    vector if it is varying[0] else self.vector(it) for it in expression.operands
                ]
                if all(isinstance(each, Numbers) for each in pair):
                    return self._of_vectors(name, *pair)
            case "IN", Numbers() as vector, (subject, items) if subject is varying[0]:
                if isinstance(wanted := self._value(items), list) and wanted:
                    among = of_values(wanted)
                    if isinstance(among, Numbers) and among.present() is None:
                        work = (self._size + len(wanted)) * SORTING
                        holds = compute(work, np.isin, vector.numbers, among.numbers)
                        return truths(holds, vector.present())
        return self._for_each_distinct(expression, varying[0], vector)

    def _of_vectors(self, name: str, *vectors: Vector) -> Vector:
        """Applies a comparison or an arithmetic operator to two vectors."""
        is_equality = name in ("=", "<>")
        match vectors:
            case Numbers() as left, Numbers() as right if name in _COMPARISONS:
                holds = compute(self._size, _COMPARISONS[name], left.numbers, right.numbers)
                return truths(holds, np.logical_and(left.kinds, right.kinds))
            case Numbers() as left, Numbers() as right if name in _ARITHMETIC:
                return compute(4 * self._size, _arithmetic, name, left, right)
            case Elements() as left, Elements() as right if is_equality:
                if type(left) is not type(right):
                    raise Unsupported
                holds = compute(self._size, _COMPARISONS[name], left.positions, right.positions)
                return truths(
                    holds, (left.positions != left.bound) & (right.positions != left.bound)
                )
            case Coded() as left, Coded() as right if is_equality and left.strings is right.strings:
                holds = compute(self._size, _COMPARISONS[name], left.positions, right.positions)
                return truths(holds, np.logical_and(left.positions, right.positions))
        raise Unsupported

    def _for_each_distinct(self, of: s.Expression, varying: s.Expression, vector: Vector) -> Vector:
        """Has the row engine evaluate `of` once for each distinct value in `vector`.

        `vector` holds the values of `varying`, the only operand that is not constant.
        """
        if isinstance(vector, Numbers):
            if compute(2 * self._size, _has_unlike_equals, vector):
                raise Unsupported
        elif not isinstance(vector, Coded | Lists):
            raise Unsupported
        groups, firsts = grouped([vector], self._size)
        row, slot = [*self._start, None], s.Slot(len(self._start), frozenset())
        evaluate = compile_expression(of.with_operands(lambda it: slot if it is varying else it))

        def results() -> Any:
            for row[-1] in vector.take(firsts).each(len(firsts)):
                yield evaluate(row)

        try:
            return of_values(results()).take(groups)
        except QueryError:  # the engine may never evaluate it for this value
            raise Unsupported from None


def _read(column: Column, nodes: Nodes) -> Vector:
    """Returns a column's value for each of the nodes."""
    # These are copies, because an `array` cannot grow while NumPy holds a view of it.
    kinds, numbers = np.array(column.kinds), np.array(column.numbers)
    if len(nodes.positions) > len(kinds) and not nodes.has_nulls:
        # With more rows than nodes, it is less work to convert the cells before they are repeated.
        with suppress(Unsupported):  # the cells that the rows have may still be of one kind
            return of_cells(kinds, numbers, column.strings).take(nodes.positions)
    return of_cells(nodes.select(kinds), nodes.select(numbers), column.strings)


def _has_unlike_equals(vector: Numbers) -> bool:
    """Whether equal numbers may differ to a function, as 1 and 1.0 or -0.0 and 0.0 to toString."""
    if FLOAT not in vector.kinds:
        return False
    return INTEGER in vector.kinds or bool(np.signbit(vector.numbers[vector.numbers == 0]).any())


def _checked(numbers: Array, kinds: Array) -> Numbers:
    """Returns a vector, unless it would hold infinities, errors or inexact integers."""
    numbers = np.where(kinds == NULL, 0, numbers)
    np.add(numbers, 0.0, out=numbers, where=kinds == INTEGER)  # no integer is a negative zero
    largest = np.abs(numbers).max(initial=0)
    if not np.isfinite(largest) or (largest >= EXACT and INTEGER in kinds):
        raise Unsupported
    return Numbers(numbers, kinds)


def _of_number(name: str, vector: Numbers) -> Numbers:
    function, kind = _OF_NUMBERS[name]
    kinds = vector.kinds if kind is None else (vector.kinds != NULL) * np.int8(kind)
    with np.errstate(all="ignore"):
        return _checked(function(vector.numbers), kinds)


def _arithmetic(symbol: str, left: Numbers, right: Numbers) -> Numbers:
    # The result is null if either side is null, and otherwise a float if either side is one.
    kinds = np.maximum(left.kinds, right.kinds) * np.logical_and(left.kinds, right.kinds)
    with np.errstate(all="ignore"):
        numbers = _ARITHMETIC[symbol](left.numbers, right.numbers)
        if symbol == "/" and INTEGER in kinds:
            whole = (left.numbers - np.fmod(left.numbers, right.numbers)) / right.numbers
            numbers = np.where(kinds == INTEGER, whole, numbers)
    return _checked(numbers, kinds)
