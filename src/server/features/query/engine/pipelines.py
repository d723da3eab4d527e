"""The outermost pipeline of a query, which chooses between the two engines each time it runs."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any

from ....runtime.memory import keep_freed_memory
from ..greenlets import in_thread
from .matching import Scan
from .operators import Operator, Pipeline, Rows, run_operators
from .values import Row

_MANY_NODES = 500  # below this, NumPy's cost for each call outweighs its speed


@cache
def _columnar() -> Any:
    """Imports the columnar engine on first use, so that NumPy does not slow the daemon's start."""
    keep_freed_memory()
    return in_thread(import_module, "..columnar.operators", __package__)


class ScanningPipeline(Pipeline):
    """A pipeline whose first operators run on columns, if it starts from many nodes."""

    def __init__(self, operators: Sequence[Operator]) -> None:
        super().__init__(operators)
        self._scan = operators[0] if operators and isinstance(operators[0], Scan) else None
        self._after_scan = operators[1:]

    def run(self, start: Row) -> Rows:
        view, scan = start[0], self._scan
        if scan is None or not view.is_unchanged:
            return super().run(start)
        if len(slots := scan.candidates(start)) >= _MANY_NODES:
            rows, done = _columnar().run(self.operators, slots, start)
            return run_operators(self.operators[done:], rows, start)
        rows = scan.fill(start, slots)
        if view.profile:
            rows = view.profile.counted(scan, rows)
        return run_operators(self._after_scan, rows, start)
