"""Answers a count of all the nodes or edges, or of those with a label or a type, from an index."""

from collections.abc import Callable, Sequence

from ...engine import syntax as s
from ...engine.matching import Expand, Scan
from ...engine.operators import Filter, Group, Operator, Pipeline, Rows
from ...engine.values import Row
from ...engine.view import View


class CountFromIndex(Operator):
    """Stands for some operators that end in a `Group` that only counts rows."""

    def __init__(self, count: Callable[[View], int], replaced: Sequence[Operator]) -> None:
        *_, group = replaced
        assert isinstance(group, Group)
        self._count, self._group, self._replaced = count, group, Pipeline(replaced)

    def run(self, rows: Rows, start: Row) -> Rows:
        if not start[0].is_unchanged:  # the indexes do not cover the query's own writes
            return self._replaced.run(start)
        for slot, _ in self._group.calls:
            start[slot.index] = self._count(start[0])
        return (start,)

    def describe(self) -> str:
        return self._group.describe()


def count_from_indexes(operators: Sequence[Operator]) -> Sequence[Operator]:
    count: Callable[[View], int]
    match operators:
        case [Scan(slot=node), Group() as group, *rest]:
            count, slots = lambda view: len(view.graph.slots), [node]
        case [
            Scan(slot=node),
            Filter(condition=s.HasLabels(((label,),), operands=(subject,))),
            Group() as group,
            *rest,
        ] if subject == node:
            count, slots = lambda view: len(view.labelled(label)), [node]
        case [
            Scan(),
            Expand(into=False, direction="out" | "in") as step,
            Group() as group,
            *rest,
        ] if type(step) is Expand:
            count, slots = lambda view: view.count_edges(step.types), [step.edge, step.target]
        case _:
            return operators
    only_counts_rows = not group.keys and all(
        call.name == "count"
        and not call.distinct
        and call.operands[0] in (*slots, s.constant(True))
        for _, call in group.calls
    )
    if not only_counts_rows:
        return operators
    return [CountFromIndex(count, operators[: len(operators) - len(rest)]), *rest]
