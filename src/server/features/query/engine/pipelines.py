"""A query's own pipeline, which may have a quicker way through its first operators."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from ..fibers import in_thread
from . import syntax as s
from .matching import Expand, Scan
from .operators import Filter, Group, Operator, Pipeline, Rows
from .totals import with_totals
from .values import Row
from .view import View

_MANY_NODES = 500  # below this, NumPy's cost for each call outweighs its speed


@cache
def _columnar() -> Any:
    return in_thread(import_module, "..columnar.operators", __package__)


def _known_count(operators: Sequence[Operator]) -> tuple[Callable[[View], int], Group] | None:
    """If they begin by counting all nodes or edges, or those of a label or type, indexes tell."""
    count: Callable[[View], int]
    match operators:
        case [Scan(slot=node), Group() as group, *_]:
            count, slots = lambda view: len(view.graph.slots), [node]
        case [
            Scan(slot=node),
            Filter(condition=s.HasLabels(((label,),), operands=(subject,))),
            Group() as group,
            *_,
        ] if subject == node:
            count, slots = lambda view: len(view.labelled(label)), [node]
        case [Scan(), Expand(into=False, direction="out" | "in") as step, Group() as group, *_] if (
            type(step) is Expand
        ):
            count, slots = lambda view: view.count_edges(step.types), [step.edge, step.target]
        case _:
            return None
    counts_rows = all(
        call.name == "count"
        and not call.distinct
        and call.operands[0] in (*slots, s.constant(True))
        for _, call in group.calls
    )
    return (count, group) if counts_rows and not group.keys else None


class ScanningPipeline(Pipeline):
    """If it starts from many nodes, its first operators run on columns."""

    def __init__(self, operators: Sequence[Operator]) -> None:
        super().__init__(operators)
        self._scan = operators[0] if operators and isinstance(operators[0], Scan) else None
        self._count = _known_count(operators)
        self._from_few = with_totals(operators)[1:]

    def run(self, start: Row) -> Rows:
        if self._scan is None or not start[0].is_unchanged:
            return super().run(start)
        rows: Rows
        rest: Sequence[Operator]
        if self._count:
            count, group = self._count
            for slot, _ in group.calls:
                start[slot.index] = count(start[0])
            rows, rest = (start,), self.operators[self.operators.index(group) + 1 :]
        elif len(slots := self._scan.candidates(start)) >= _MANY_NODES:
            rows, done = _columnar().run(self.operators, slots, start)
            rest = self.operators[done:]
        else:
            rows, rest = self._scan.fill(start, slots), self._from_few
        for operator in rest:
            rows = operator.run(rows, start)
        return rows
