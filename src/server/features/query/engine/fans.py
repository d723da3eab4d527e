"""Lets an operator pass on all the nodes that it finds from one row together, as a *fan*.

The operators after it can then read a property of all those nodes in a few calls to C, which is
several times faster than going row by row. This serves the queries that start from too few nodes
for `columnar` and still reach hundreds. An operator that knows nothing of fans just sees rows.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, islice
from operator import itemgetter
from typing import NamedTuple

from ....graph.node_indexes import property_list_reader
from ..mapping import API_KEYS, labels_in, node_reader
from . import syntax as s
from .expressions import COMPARISONS, Evaluate, compile_expression
from .values import NUMBER, PLAIN, STRING, Node, Row, Value

Fan = tuple[Row, Sequence[int]]
"""A row, and the slots of the nodes that each complete it."""
Batch = list[list[Value]]
"""For each of some expressions, its value in each of some rows."""
EvaluateFan = Callable[[Row, int, Sequence[int]], list[Value] | None]
"""Takes a fan's row, the index of its variable, and its slots. Returns a value for each node, or
None if the nodes must be evaluated one by one. It never raises."""

FEW_NODES = 12
"""A smaller fan is evaluated faster one by one."""
_BATCH_ROWS = 128
_MOST_BYTES = 256 * 1024  # of properties, decoded in one step


class Compiled(NamedTuple):
    """An expression as a function of one row and, if it has such a form, of a whole fan."""

    of_row: Evaluate
    of_fan: EvaluateFan | None = None


def compile_for_fans(expression: s.Expression) -> Compiled:
    return Compiled(compile_expression(expression), _compile(expression))


class Fans:
    """Rows that come in fans. The variable that differs within a fan is at `index`."""

    __slots__ = ("_conditions", "_fans", "_index", "_tests")

    def __init__(self, index: int, fans: Iterator[Fan]) -> None:
        self._index, self._fans = index, fans
        self._conditions: list[Compiled] = []
        self._tests: list[Evaluate] = []  # the conditions' forms for one row

    def require(self, condition: Compiled) -> None:
        """Leaves out the rows that do not meet a condition."""
        self._conditions.append(condition)
        self._tests.append(condition.of_row)

    def __iter__(self) -> Iterator[Row]:
        index = self._index
        for row, slots in self._fans:
            tests = self._tests
            if len(slots) >= FEW_NODES:
                slots, tests = self._passing(row, slots), []
            for row[index] in map(Node, slots):
                for test in tests:
                    if not test(row):
                        break
                else:
                    yield row

    def batches(self, expressions: Sequence[Compiled]) -> Iterator[Batch]:
        index, tests, of_row = self._index, self._tests, [it.of_row for it in expressions]
        single: list[Value] = []  # the values from small fans, one row after another
        for row, slots in self._fans:
            if is_small := len(slots) < FEW_NODES:
                for row[index] in map(Node, slots):
                    for test in tests:
                        if not test(row):
                            break
                    else:
                        for evaluate in of_row:
                            single.append(evaluate(row))
            if single and (not is_small or len(single) >= _BATCH_ROWS):
                yield _by_expression(single, len(expressions))
                single = []
            if not is_small and (slots := self._passing(row, slots)):
                yield [self._values(it, row, slots) for it in expressions]
        yield _by_expression(single, len(expressions))

    def _passing(self, row: Row, slots: Sequence[int]) -> Sequence[int]:
        for condition in self._conditions:
            slots = [*compress(slots, self._values(condition, row, slots))]
        return slots

    def _values(self, expression: Compiled, row: Row, slots: Sequence[int]) -> list[Value]:
        index, (of_row, of_fan) = self._index, expression
        if of_fan and len(slots) >= FEW_NODES and (values := of_fan(row, index, slots)):
            return values
        return [of_row(row) for row[index] in map(Node, slots)]


def in_batches(rows: Iterable[Row], expressions: Sequence[Compiled]) -> Iterator[Batch]:
    """Evaluates expressions for a few rows at a time."""
    if isinstance(rows, Fans):
        yield from rows.batches(expressions)
        return
    rest, of_row = iter(rows), [it.of_row for it in expressions]
    while values := [evaluate(row) for row in islice(rest, _BATCH_ROWS) for evaluate in of_row]:
        yield _by_expression(values, len(expressions))


def _by_expression(values: list[Value], count: int) -> Batch:
    return [values[first::count] for first in range(count)]


def _compile(expression: s.Expression) -> EvaluateFan | None:
    """Returns an expression's form for whole fans, if it is of a kind that has one."""
    match expression:
        case s.Constant(value):
            return lambda row, index, slots: [value] * len(slots)
        case s.Slot(at):
            return lambda row, index, slots: (
                [*map(Node, slots)] if at == index else [row[at]] * len(slots)
            )
        case s.Property(key, operands=(s.Slot(at),)):
            return _property(at, key)
        case s.HasLabels(((label,),), operands=(s.Slot(at),)):
            return _has_label(at, label)
        case s.Operation(symbol, operands=(left, right)) if symbol in COMPARISONS:
            if (left_of := _compile(left)) and (right_of := _compile(right)):
                return _comparison(COMPARISONS[symbol], left_of, right_of)
    return None


def _packed(row: Row, slots: Sequence[int]) -> Sequence[bytes] | None:
    """Returns the nodes' packed properties, unless they are large or a node has been deleted."""
    # `itemgetter` loops so tightly that the processor waits for many cache misses at once.
    packed: Sequence[bytes] = itemgetter(*slots)(row[0].packed)
    return packed if all(packed) and sum(map(len, packed)) <= _MOST_BYTES else None


def _property(at: int, key: str) -> EvaluateFan:
    read_one, read_all = node_reader(key), property_list_reader(key)

    def read(row: Row, index: int, slots: Sequence[int]) -> list[Value] | None:
        if at != index:
            node, view = row[at], row[0]
            if type(node) is not Node or not (own := view.packed[node.slot]):
                return None
            value = read_one(view.ids[node.slot], own)
            return [value] * len(slots) if type(value) in PLAIN else None
        if not (packed := _packed(row, slots)):
            return None
        if key in API_KEYS:
            values = [*map(read_one, itemgetter(*slots)(row[0].ids), packed)]
        else:
            values = [it.value for it in read_all(packed)]
        return values if PLAIN.issuperset(map(type, values)) else None

    return read


def _has_label(at: int, label: str) -> EvaluateFan:
    read_types = property_list_reader("type")

    def test(row: Row, index: int, slots: Sequence[int]) -> list[Value] | None:
        if at != index or not (packed := _packed(row, slots)):
            return None
        firsts = zip(read_types(packed), packed, strict=True)
        return [first.value == label or label in labels_in(it) for first, it in firsts]

    return test


def _comparison(
    compare: Callable[[Value, Value], Value], left_of: EvaluateFan, right_of: EvaluateFan
) -> EvaluateFan:
    def test(row: Row, index: int, slots: Sequence[int]) -> list[Value] | None:
        if (left := left_of(row, index, slots)) and (right := right_of(row, index, slots)):
            kinds = {*map(type, left), *map(type, right)}
            if kinds <= NUMBER or kinds == STRING:
                return [*map(compare, left, right)]
        return None

    return test
