"""The columnar forms of the operators. Each takes a batch of rows and returns another."""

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
from ..greenlets import ticking
from .expressions import Evaluator
from .joins import expand
from .vectors import (
    EXACT,
    SORTING,
    Array,
    Batch,
    Coded,
    Elements,
    Nodes,
    Numbers,
    Unsupported,
    Vector,
    compute,
    counted,
    grouped,
    mask_of,
    take,
)

_ORIGIN = -1  # the slot in which a subquery's row keeps the number of its outer row
_FEW_ROWS = 100  # the engine is faster on so few


def run(operators: Sequence[o.Operator], slots: Candidates, start: Row) -> tuple[o.Rows, int]:
    """Runs as many of the first operators as it can. Returns their rows, and how many it ran."""
    scan = operators[0]
    assert isinstance(scan, Scan)
    batch, done = _scan(scan, slots, start[0]), 1
    if profile := start[0].profile:
        profile.ran_on_columns(scan, batch.size)
    for operator in _worthwhile(operators)[1:]:
        try:
            if batch.size < _FEW_ROWS:
                break
            batch = _apply(operator, batch, start)
        except Unsupported:
            break
        if isinstance(operator, o.Sort) and operator.slice.has_limit:
            break  # the rows were only narrowed down, and the row engine sorts those that are left
        if profile:
            profile.ran_on_columns(operator, batch.size)
        done += 1
    return batch.rows(start), done


def _worthwhile(operators: Sequence[o.Operator]) -> Sequence[o.Operator]:
    """Leaves out joins that a LIMIT follows, as the row engine can stop early and this cannot."""
    for operator in operators:
        if isinstance(operator, o.Group | o.Sort | o.Deduplicate):
            break
        if isinstance(operator, o.Slice) and operator.has_limit:
            return [*takewhile(lambda each: isinstance(each, Scan | o.Filter), operators)]
    return operators


def _apply(operator: o.Operator, batch: Batch, start: Row) -> Batch:
    evaluator = Evaluator(batch, start, partial(_run_inner, batch, start))
    match operator:
        case o.Filter():
            return batch.where(evaluator.holds(operator.condition))
        case o.Project():
            vectors = [evaluator.vector(value) for _, value in operator.outputs]
            for (slot, _), vector in zip(operator.outputs, vectors, strict=True):
                batch[slot.index] = vector
            return batch
        case o.Deduplicate():
            _, firsts = grouped([*map(evaluator.vector, operator.slots)], batch.size)
            return batch.take(compute(len(firsts) * SORTING, np.sort, firsts))
        case o.Group():
            return _group(operator, batch, evaluator)
        case o.Sort():
            return _sort(operator, batch, evaluator, start)
        case Expand():
            return expand(operator, batch, start[0])
        case o.Optional():
            return _optional(operator, batch, start)
    raise Unsupported


def _run_inner(batch: Batch, start: Row, operators: Sequence[o.Operator]) -> tuple[Batch, Array]:
    """Runs a subquery. Returns its rows in order, and the outer row that each came from."""
    if not all(isinstance(each, o.Filter | Expand) for each in operators):
        raise Unsupported
    inner = Batch(batch.size, batch)
    inner[_ORIGIN] = Nodes(np.arange(batch.size), batch.size)
    for operator in operators:
        inner = _apply(operator, inner, start)
    return inner, inner[_ORIGIN].codes()[0]


def _optional(optional: o.Optional, batch: Batch, start: Row) -> Batch:
    """Runs an OPTIONAL MATCH. A row with no match keeps its place, with nulls in the new slots."""
    inner, origins = _run_inner(batch, start, optional.inner[0].operators)
    unmatched = np.flatnonzero(~mask_of(origins, batch.size))
    work = 4 * (inner.size + batch.size)
    offsets = compute(work, np.searchsorted, origins, unmatched)
    joined = batch.take(compute(work, np.insert, origins, offsets, unmatched))

    def padded(slot: int) -> Vector:
        found = inner[slot]
        assert isinstance(found, Elements)
        positions = compute(work, np.insert, found.positions, offsets, found.bound)
        return replace(found, positions=positions, has_nulls=True)

    for slot in inner.slots - batch.slots - {_ORIGIN}:
        joined[slot] = partial(padded, slot)
    return joined


def _scan(scan: Scan, slots: Candidates, view: View) -> Batch:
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
    batch = Batch(len(found))
    batch[scan.slot.index] = Nodes(found, size)
    return batch


def _group(group: o.Group, batch: Batch, evaluator: Evaluator) -> Batch:
    keys = [evaluator.vector(key) for _, key in group.keys]
    groups, firsts = grouped(keys, batch.size)
    result = Batch(len(firsts))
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
    """Returns the aggregate `name` of each of `size` groups. `groups` has each value's group."""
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


def _sort(sort: o.Sort, batch: Batch, evaluator: Evaluator, start: Row) -> Batch:
    """Sorts the rows. With a limit, it only drops those whose first key puts them beyond it."""
    first, end = sort.slice.bounds(start)
    keys = []
    for expression, descends in sort.keys if end is None else sort.keys[:1]:
        key = _sort_key(evaluator.vector(expression))
        keys.append(compute(batch.size, np.negative, key) if descends else key)
    if end is None:
        return batch.take(
            compute(batch.size * SORTING * 8 * len(keys), np.lexsort, keys[::-1])[first:]
        )
    if not 0 < end < batch.size:
        return batch
    return batch.where(keys[0] <= compute(batch.size * 2, np.partition, keys[0], end - 1)[end - 1])


def _sort_key(vector: Vector) -> Array:
    if isinstance(vector, Numbers):
        return vector.sort_key()
    if not isinstance(vector, Coded):
        raise Unsupported
    return take(vector.ranks(), vector.positions)
