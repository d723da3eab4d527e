"""The operators that have a form on tables."""

from array import array
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile

import numpy as np

from ....graph.columns import FLOAT, INTEGER
from ..engine import operators as o
from ..engine.matching import Expand, Scan
from ..engine.values import Row
from ..engine.view import Candidates, View
from ..fibers import ticking
from .expressions import Evaluator
from .joins import expand
from .vectors import (
    EXACT,
    SORTING,
    Array,
    Coded,
    Elements,
    Nodes,
    Numbers,
    Table,
    Unsupported,
    Vector,
    compute,
    counted,
    grouped,
    marks,
    take,
)

_ORIGIN = -1  # a slot that no variable has
_FEW_ROWS = 100  # the engine is faster on so few


def run(operators: Sequence[o.Operator], slots: Candidates, start: Row) -> tuple[o.Rows, int]:
    """The rows that the first operators give, and how many operators that is."""
    scan = operators[0]
    assert isinstance(scan, Scan)
    table, done = _scan(scan, slots, start[0]), 1
    for operator in _worthwhile(operators)[1:]:
        try:
            if table.size < _FEW_ROWS:
                break
            table = _apply(operator, table, start)
        except Unsupported:
            break
        if isinstance(operator, o.Sort) and operator.slice.has_limit:
            break  # it has only been narrowed down
        done += 1
    return table.rows(start), done


def _worthwhile(operators: Sequence[o.Operator]) -> Sequence[o.Operator]:
    """The engine stops at a LIMIT, where a table would be worked out whole."""
    for operator in operators:
        if isinstance(operator, o.Group | o.Sort | o.Deduplicate):
            break
        if isinstance(operator, o.Slice) and operator.has_limit:
            return [*takewhile(lambda each: isinstance(each, Scan | o.Filter), operators)]
    return operators


def _apply(operator: o.Operator, table: Table, start: Row) -> Table:
    evaluator = Evaluator(table, start, partial(_run_inner, table, start))
    match operator:
        case o.Filter():
            return table.where(evaluator.holds(operator.condition))
        case o.Project():
            vectors = [evaluator.vector(value) for _, value in operator.outputs]
            for (slot, _), vector in zip(operator.outputs, vectors, strict=True):
                table[slot.index] = vector
            return table
        case o.Deduplicate():
            _, firsts = grouped([*map(evaluator.vector, operator.slots)], table.size)
            return table.take(compute(len(firsts) * SORTING, np.sort, firsts))
        case o.Group():
            return _group(operator, table, evaluator)
        case o.Sort():
            return _sort(operator, table, evaluator, start)
        case Expand():
            return expand(operator, table, start[0])
        case o.Optional():
            return _optional(operator, table, start)
    raise Unsupported


def _run_inner(table: Table, start: Row, operators: Sequence[o.Operator]) -> tuple[Table, Array]:
    """It keeps the order of the rows."""
    if not all(isinstance(each, o.Filter | Expand) for each in operators):
        raise Unsupported
    inner = Table(table.size, table)
    inner[_ORIGIN] = Nodes(np.arange(table.size), table.size)
    for operator in operators:
        inner = _apply(operator, inner, start)
    return inner, inner[_ORIGIN].codes()[0]


def _optional(optional: o.Optional, table: Table, start: Row) -> Table:
    inner, origins = _run_inner(table, start, optional.inner[0].operators)
    unmatched = np.flatnonzero(~marks(origins, table.size))
    work = 4 * (inner.size + table.size)
    places = compute(work, np.searchsorted, origins, unmatched)
    joined = table.take(compute(work, np.insert, origins, places, unmatched))

    def padded(slot: int) -> Vector:
        found = inner[slot]
        assert isinstance(found, Elements)
        positions = compute(work, np.insert, found.positions, places, found.bound)
        return replace(found, positions=positions, has_nulls=True)

    for slot in inner.slots - table.slots - {_ORIGIN}:
        joined[slot] = partial(padded, slot)
    return joined


def _scan(scan: Scan, slots: Candidates, view: View) -> Table:
    size = len(view.graph.ids)
    if isinstance(slots, range) and size == len(view.graph.slots):
        found = np.arange(size)
    elif isinstance(slots, range):
        found = np.flatnonzero(np.array(view.label_column().kinds))
    else:
        found = (
            np.array(slots, np.intp)
            if isinstance(slots, array)
            else np.fromiter(ticking(slots), np.intp)
        )
    table = Table(len(found))
    table[scan.slot.index] = Nodes(found, size)
    return table


def _group(group: o.Group, table: Table, evaluator: Evaluator) -> Table:
    keys = [evaluator.vector(key) for _, key in group.keys]
    groups, firsts = grouped(keys, table.size)
    result = Table(len(firsts))
    for (slot, _), key in zip(group.keys, keys, strict=True):
        result[slot.index] = partial(key.take, firsts)
    for slot, call in group.calls:
        if call.name not in ("count", "sum", "avg", "min", "max"):
            raise Unsupported
        values, members = evaluator.vector(call.operands[0]), groups
        if (present := values.present()) is not None:
            rows = compute(len(present), np.flatnonzero, present)
            values, members = values.take(rows), take(members, rows)
        if call.distinct:
            _, rows = grouped([Nodes(members, result.size), values], len(members))
            values, members = values.take(rows), take(members, rows)
        result[slot.index] = compute(
            2 * len(members), _total, call.name, values, members, result.size
        )
    return result


def _total(name: str, values: Vector, groups: Array, size: int) -> Vector:
    counts = np.bincount(groups, minlength=size)
    if name == "count":
        return counted(counts)
    if not isinstance(values, Numbers) or not len(groups):
        raise Unsupported
    numbers, kind = values.numbers, values.kinds.max()
    is_mixed = kind != values.kinds.min()
    if name in ("min", "max") and not is_mixed:
        best = np.full(size, np.inf if name == "min" else -np.inf)
        (np.minimum if name == "min" else np.maximum).at(best, groups, numbers)
        return Numbers(np.where(counts, best, 0), (counts > 0) * kind)
    if (
        name not in ("sum", "avg")
        or float(max(numbers.max(), -numbers.min())) * len(groups) >= EXACT
    ):
        raise Unsupported
    sums = np.bincount(groups, numbers, size)
    if name == "avg":
        return Numbers(sums / np.maximum(counts, 1), (counts > 0) * np.int8(FLOAT))
    floats = (
        np.bincount(groups, values.kinds == FLOAT, size) if is_mixed else counts * (kind == FLOAT)
    )
    return Numbers(sums, np.where(floats, FLOAT, INTEGER).astype(np.int8))


def _sort(sort: o.Sort, table: Table, evaluator: Evaluator, start: Row) -> Table:
    """With a limit, it only drops the rows whose first key is beyond it."""
    first, end = sort.slice.bounds(start)
    keys = []
    for expression, descends in sort.keys if end is None else sort.keys[:1]:
        key = _sort_key(evaluator.vector(expression))
        keys.append(compute(table.size, np.negative, key) if descends else key)
    if end is None:
        return table.take(
            compute(table.size * SORTING * 8 * len(keys), np.lexsort, keys[::-1])[first:]
        )
    if not 0 < end < table.size:
        return table
    return table.where(keys[0] <= compute(table.size * 2, np.partition, keys[0], end - 1)[end - 1])


def _sort_key(vector: Vector) -> Array:
    if isinstance(vector, Numbers):
        return vector.sort_key()
    if not isinstance(vector, Coded):
        raise Unsupported
    return take(vector.ranks(), vector.positions)
