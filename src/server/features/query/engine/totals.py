"""Totals over the nodes that a pattern's last step reaches, worked out a run of nodes at a time.

Columns pay only from many nodes, and a row for each node costs several calls. In between, as when
a query counts within one node's neighbourhood, Python's built-in loops do the work on plain lists.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress, repeat
from operator import attrgetter, eq, is_, ne

from ....graph.node_indexes import property_reader
from ..errors import QueryError
from ..fibers import tick
from . import syntax as s
from .aggregates import Aggregate
from .expressions import compile_expression, truth
from .matching import Expand, Reach, Scan
from .operators import Filter, Group, Operator, Rows
from .symbols import ORDERINGS, SYMBOLS
from .values import NUMBER, PLAIN, STRING, Node, Row, Value
from .view import View

ForEach = Callable[[Row, list[int]], list[Value]]
"""An expression's value for each of some slots of the graph, as the step's target."""

_RUN_BYTES = 256 * 1024  # of the nodes that are read without a look at the clock
_COMPARISONS: dict[str, Callable[..., Value]] = {"=": eq, "<>": ne, **ORDERINGS}
_value_of = attrgetter("value")


def with_totals(operators: Sequence[Operator]) -> Sequence[Operator]:
    """If they match a pattern and then total its last nodes, a `Totals` does the last part."""
    end = next(
        (at for at, it in enumerate(operators) if not isinstance(it, Scan | Expand | Filter)), 0
    )
    start = next((at for at in reversed(range(end)) if not isinstance(operators[at], Filter)), 0)
    match operators[start : end + 1]:
        case [Expand(into=False) as step, *filters, Group(keys=[]) as group]:
            conditions = [it.condition for it in filters if isinstance(it, Filter)]
            if (
                type(step) in (Expand, Reach)
                and all(len(call.operands) == 1 for _, call in group.calls)
                and all(_is_simple(it, step) for it in (*conditions, *_operands(group)))
            ):
                return [*operators[:start], Totals(step, conditions, group), *operators[end + 1 :]]
    return operators


def _operands(group: Group) -> list[s.Expression]:
    return [call.operands[0] for _, call in group.calls]


def _is_simple(expression: s.Expression, step: Expand) -> bool:
    """Whether it needs no relationship, and makes no value larger than those that it reads."""
    return all(
        isinstance(each, s.Constant | s.Property | s.HasLabels | s.Logical)
        or (isinstance(each, s.Slot) and each != step.edge)
        or (isinstance(each, s.Operation) and each.symbol in _COMPARISONS)
        for each in expression.walk()
    )


class Totals(Operator):
    """Stands for a step, the filters after it, and a `Group` with no keys."""

    def __init__(self, step: Expand, conditions: Sequence[s.Expression], group: Group) -> None:
        self._step, self._group = step, group
        self._tests = [(_for_each(it, step.target), it.at) for it in conditions]
        self._operands = [_for_each(it, step.target) for it in _operands(group)]

    def run(self, rows: Rows, start: Row) -> Rows:
        aggregates = self._group.aggregates()
        for row in rows:
            tick()
            for slots in self._step.target_runs(row):
                for some in _bounded(start[0], slots):
                    self._add(aggregates, row, some)
                    tick()
        row = start.copy()
        for (slot, _), aggregate in zip(self._group.calls, aggregates, strict=True):
            row[slot.index] = aggregate.result()
        yield row

    def _add(self, aggregates: list[Aggregate], row: Row, slots: list[int]) -> None:
        for test, at in self._tests:
            verdicts = test(row, slots)
            if {*map(type, verdicts)} != {bool}:
                verdicts = [truth(each, at) for each in verdicts]
            if not (slots := [*compress(slots, verdicts)]):
                return
        for position, operand in enumerate(self._operands):
            values = operand(row, slots)
            if any(map(is_, values, repeat(None))):
                values = [each for each in values if each is not None]
            try:
                aggregates[position].add_all(values)
            except QueryError as error:
                raise error.near(self._group.calls[position][1].at) from None


def _bounded(view: View, slots: list[int]) -> Iterator[list[int]]:
    if sum(map(len, map(view.packed.__getitem__, slots))) > _RUN_BYTES:
        yield from ([slot] for slot in slots)
    elif slots:
        yield slots


def _for_each(expression: s.Expression, target: s.Slot) -> ForEach:
    evaluate = compile_expression(expression)

    def one_by_one(row: Row, slots: list[int]) -> list[Value]:
        return [evaluate(row) for row[target.index] in map(Node, slots)]

    match expression:
        case _ if target not in expression.walk():
            return lambda row, slots: [evaluate(row)] * len(slots)
        case s.Slot():
            return lambda row, slots: [*map(Node, slots)]
        case s.Property(key, operands=(subject,)) if subject == target and key != "id":
            return _property(key, one_by_one)
        case s.Operation(symbol, operands=(left, right)):
            return _comparison(symbol, _for_each(left, target), _for_each(right, target))
    return one_by_one


def _property(key: str, one_by_one: ForEach) -> ForEach:
    read = property_reader(key)

    def get(row: Row, slots: list[int]) -> list[Value]:
        values = [*map(_value_of, map(read, map(row[0].packed.__getitem__, slots)))]
        return values if PLAIN.issuperset(map(type, values)) else one_by_one(row, slots)

    return get


def _comparison(symbol: str, left_of: ForEach, right_of: ForEach) -> ForEach:
    def compare(row: Row, slots: list[int]) -> list[Value]:
        left, right = left_of(row, slots), right_of(row, slots)
        kinds = {*map(type, left), *map(type, right)}
        holds = _COMPARISONS if kinds <= NUMBER or kinds == STRING else SYMBOLS
        return [*map(holds[symbol], left, right)]

    return compare
