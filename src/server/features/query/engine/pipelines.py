"""A pipeline whose first operators run on columns, if they start from many nodes."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any

from ..fibers import in_thread
from .matching import Scan
from .operators import Operator, Pipeline, Rows
from .values import Row

_MANY_NODES = 500  # below this, NumPy's cost for each call outweighs its speed


@cache
def _columnar() -> Any:
    return in_thread(import_module, "..columnar.operators", __package__)


class ScanningPipeline(Pipeline):
    def __init__(self, operators: Sequence[Operator]) -> None:
        super().__init__(operators)
        self._scan = operators[0] if operators and isinstance(operators[0], Scan) else None

    def run(self, start: Row) -> Rows:
        if self._scan is None:
            return super().run(start)
        slots = self._scan.candidates(start)
        rows, done = self._scan.fill(start, slots), 1
        if len(slots) >= _MANY_NODES and start[0].is_unchanged:
            rows, done = _columnar().run(self.operators, slots, start)
        for operator in self.operators[done:]:
            rows = operator.run(rows, start)
        return rows
