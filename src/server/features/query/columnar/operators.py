"""The operators that have a form on tables."""

from array import array
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile

import numpy as np

from ....graph.indexes import FLOAT, INTEGER
from .. import syntax as s
from ..engine import operators as o
from ..engine.matching import Expand, Scan
from ..engine.values import Row
from ..engine.view import Candidates, View
from ..fibers import ticking
from .expressions import Evaluator
from .vectors import (
    EXACT,
    SORTING,
    AllEdges,
    Array,
    Coded,
    Edges,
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

_MOST_ROWS = 3_000_000  # each takes some tens of bytes; the engine streams more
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
            return _where(table, evaluator.holds(operator.condition))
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
        case Expand() if type(operator) is Expand:
            return _expand(operator, table, start[0])
        case o.Optional():
            return _optional(operator, table, start)
    raise Unsupported


def _run_inner(table: Table, start: Row, operators: Sequence[o.Operator]) -> tuple[Table, Array]:
    """It keeps the order of the rows."""
    if not all(type(each) in (o.Filter, Expand) for each in operators):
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


def _where(table: Table, holds: Array) -> Table:
    return table if holds.all() else table.take(compute(table.size, np.flatnonzero, holds))


def _scan(scan: Scan, slots: Candidates, view: View) -> Table:
    size = len(view.graph.ids)
    if isinstance(slots, range) and size == len(view.graph.slots):
        found = np.arange(size)
    elif isinstance(slots, range):
        found = np.flatnonzero(np.array(view.occupied().kinds))
    else:
        found = (
            np.array(slots, np.intp)
            if isinstance(slots, array)
            else np.fromiter(ticking(slots), np.intp)
        )
    table = Table(len(found))
    table[scan.slot.index] = Nodes(found, size)
    return table


def _expand(step: Expand, table: Table, view: View) -> Table:
    sources, edges = table[step.source.index], AllEdges(view)
    if not isinstance(sources, Nodes):
        raise Unsupported
    types = [edges.strings.codes.get(type, 0) for type in step.types]
    wanted = marks(np.array(types, np.intp), len(edges.strings.values)) if types else None
    work = len(edges.sources) * 4
    rows, positions, ends = compute(
        work + table.size, _join, sources, edges, step.direction, wanted
    )
    expanded = table.take(rows)
    expanded[step.edge.index] = Edges(positions, len(edges.sources), edges)
    keep = np.ones(len(rows), bool)
    if step.into:
        keep &= compute(len(rows), np.equal, ends, expanded[step.target.index].codes()[0])
    else:
        expanded[step.target.index] = Nodes(ends, sources.bound)
    for other in step.others:
        keep &= compute(len(rows), np.not_equal, positions, expanded[other.index].codes()[0])
    return _where(expanded, keep)


def _join(
    nodes: Nodes, edges: AllEdges, direction: s.Direction, types: Array | None
) -> tuple[Array, Array, Array]:
    """For each edge of each row's node: the row, the edge, and its other end."""
    occurs = np.zeros(nodes.bound, bool)
    occurs[nodes.positions] = True
    sides = {"out": [(edges.sources, edges.targets)], "in": [(edges.targets, edges.sources)]}
    parts: list[tuple[Array, Array, Array]] = []
    for near, far in sides.get(direction) or sides["out"] + sides["in"]:
        fits = occurs.take(near) if types is None else occurs.take(near) & types.take(edges.types)
        chosen = np.flatnonzero(fits & (near != far) if parts else fits)  # a loop counts once
        parts.append((chosen, near.take(chosen), far.take(chosen)))
    positions, nears, fars = (
        parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    )
    if np.count_nonzero(occurs) == len(nodes.positions):  # each node has one row
        row_of = np.zeros(nodes.bound, np.intp)
        row_of[nodes.positions] = np.arange(len(nodes.positions))
        rows = row_of.take(nears)
        if (rows[1:] >= rows[:-1]).all():
            return rows, positions, fars
    degrees = np.bincount(nears, minlength=nodes.bound)
    counts = degrees.take(nodes.positions)
    if (total := counts.sum()) > _MOST_ROWS:
        raise Unsupported
    rows = np.repeat(np.arange(len(counts)), counts)
    shifts = (np.cumsum(degrees) - degrees).take(nodes.positions) - (np.cumsum(counts) - counts)
    picks = np.arange(total) + shifts.take(rows)
    if direction != "out":
        picks = np.argsort(nears).take(picks)
    return rows, positions.take(picks), fars.take(picks)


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
    return _where(
        table, keys[0] <= compute(table.size * 2, np.partition, keys[0], end - 1)[end - 1]
    )


def _sort_key(vector: Vector) -> Array:
    if isinstance(vector, Numbers):
        return vector.sort_key()
    if not isinstance(vector, Coded):
        raise Unsupported
    return take(vector.ranks(), vector.positions)
