"""Follows relationships from a vector of nodes. The rows keep their order."""

import numpy as np

from ..engine import syntax as s
from ..engine.matching import Expand
from ..engine.paths import ExpandTrails, RepeatPattern
from ..engine.shortest import ShortestPaths
from ..engine.view import View
from .vectors import AllEdges, Array, Batch, Edges, Nodes, Unsupported, compute, mask_of

_MOST_ROWS = 3_000_000  # each takes some tens of bytes; the engine streams more
_MOST_HOPS = 5


def expand(step: Expand, batch: Batch, view: View) -> Batch:
    """Returns a row for each relationship, or chain of them, that a step matches from each row."""
    sources = batch[step.source.index]
    if not isinstance(sources, Nodes) or not _is_supported(step):
        raise Unsupported
    edges = AllEdges(view)
    types = [edges.strings.codes.get(type, 0) for type in step.types]
    wanted = mask_of(np.array(types, np.intp), len(edges.strings.values)) if types else None
    if wanted is not None and wanted[1:].all():  # the graph has no other type
        wanted = None
    arguments = sources, edges, step.direction, wanted
    if isinstance(step, ExpandTrails):
        rows, ends = compute(_MOST_ROWS, _trails, *arguments, step.rules.least, step.rules.most)
        expanded = batch.take(rows)
    else:
        work = 4 * len(edges.sources) + batch.size * (1 + len(edges.sources) // sources.bound)
        rows, positions, ends = compute(work, _join, *arguments)
        expanded = batch.take(rows)
        expanded[step.edge.index] = Edges(positions, len(edges.sources), edges)
    keep = np.ones(len(rows), bool)
    if step.into:
        keep &= compute(len(rows), np.equal, ends, expanded[step.target.index].codes()[0])
    else:
        expanded[step.target.index] = Nodes(ends, sources.bound)
    for other in step.others:
        keep &= compute(len(rows), np.not_equal, positions, expanded[other.index].codes()[0])
    return expanded.where(keep)


def _is_supported(step: Expand) -> bool:
    """Whether the step is one relationship, or a short chain that nothing tests or reads."""
    if not isinstance(step, ExpandTrails):
        return True
    rules = step.rules
    if step.keeps_edges or step.others or isinstance(step, ShortestPaths | RepeatPattern):
        return False
    return (
        not rules.has_tests and rules.most is not None and rules.least <= rules.most <= _MOST_HOPS
    )


def _trails(
    nodes: Nodes,
    edges: AllEdges,
    direction: s.Direction,
    types: Array | None,
    least: int,
    most: int,
) -> tuple[Array, Array]:
    """Returns two arrays: the row that each trail starts from, and the node where it ends."""
    levels = [(np.arange(len(nodes.positions)), nodes.positions)]
    used: list[Array] = []
    for _ in range(most):
        origins, ends = levels[-1]
        rows, positions, ends = _join(Nodes(ends, nodes.bound), edges, direction, types)
        used = [each.take(rows) for each in used]
        fresh = np.ones(len(rows), bool)
        for each in used:
            fresh &= each != positions
        used = [each[fresh] for each in (*used, positions)]
        levels.append((origins.take(rows[fresh]), ends[fresh]))
    origins, ends = map(np.concatenate, zip(*levels[least:], strict=True))
    order = np.argsort(origins, kind="stable")
    return origins.take(order), ends.take(order)


def _join(
    nodes: Nodes, edges: AllEdges, direction: s.Direction, types: Array | None
) -> tuple[Array, Array, Array]:
    """Returns three arrays, with an item for each edge of each row: the row, edge and far end."""
    occurs = np.zeros(nodes.bound, bool)
    occurs[nodes.positions] = True
    sides = {"out": [(edges.sources, edges.targets)], "in": [(edges.targets, edges.sources)]}
    parts: list[tuple[Array, Array, Array]] = []
    for near, far in sides.get(direction) or sides["out"] + sides["in"]:
        fits = occurs.take(near) if types is None else occurs.take(near) & types.take(edges.types)
        chosen = np.flatnonzero(fits & (near != far) if parts else fits)  # a loop counts once
        is_all = len(chosen) == len(near)
        parts.append(
            (chosen, near, far) if is_all else (chosen, near.take(chosen), far.take(chosen))
        )
    positions, nears, fars = (
        parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    )
    if np.count_nonzero(occurs) == len(nodes.positions):  # each node has one row
        row_of = np.zeros(nodes.bound, np.intp)
        row_of[nodes.positions] = np.arange(len(nodes.positions))
        rows = row_of.take(nears)
        if (rows[1:] >= rows[:-1]).all():
            return rows, positions, fars
    # With the edges sorted by their near end, each row takes the run that belongs to its node.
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
