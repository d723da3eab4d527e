"""Finds the changes in a segment of a log that name a node, without decoding the others."""

from array import array
from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from ....shared.contracts.events import Change, Clear, DropEdge, DropNode, PutEdge, PutNode
from ...store import chain, packing

_NO_NAME = 0
_ENTRY_BYTES = 600
_RUN_BYTES = 8


class ChangeIndex:
    """The hashes of the ids in each change of one segment. It is far smaller than the segment."""

    def __init__(self, runs: Iterable[chain.Run]) -> None:
        """This decodes every change, so a large segment needs a thread."""
        hashes = array("q")
        self._starts = array("q")  # how many changes come before each run
        for run in runs:
            self._starts.append(len(hashes) // 2)
            for change in run.changes():
                hashes.extend(_hashes_of(change))
        self._hashes = hashes.tobytes()

    @property
    def estimated_bytes(self) -> int:
        return _ENTRY_BYTES + len(self._hashes) + _RUN_BYTES * len(self._starts)

    def find(self, ids: Collection[str], *, with_edges: bool) -> dict[int, list[int]]:
        """Return the changes that may put or drop one of the nodes, or clear the graph, in order.

        For the position of each run that has any, it gives their positions among the run's changes.
        `with_edges` adds the changes to the nodes' edges.
        """
        wanted = [hash(name) for name in (*ids, packing.CLEAR)]
        if with_edges:
            wanted += [~hash(id) for id in ids]
        by_run: defaultdict[int, list[int]] = defaultdict(list)
        for number in sorted({number for each in wanted for number in self._changes_with(each)}):
            run = bisect(self._starts, number) - 1
            by_run[run].append(number - self._starts[run])
        return by_run

    def _changes_with(self, hashed: int) -> Iterator[int]:
        pattern, at = array("q", [hashed]).tobytes(), -1
        while (at := self._hashes.find(pattern, at + 1)) >= 0:
            yield at // (2 * len(pattern))


def _hashes_of(change: Change) -> tuple[int, int]:
    """Return the hashes of the ids in a change. Those of an edge's ends are inverted."""
    if type(change) is PutEdge or type(change) is DropEdge:
        return ~hash(change.source), ~hash(change.target)
    if type(change) is PutNode or type(change) is DropNode:
        return hash(change.id), _NO_NAME
    return hash(packing.CLEAR) if type(change) is Clear else _NO_NAME, _NO_NAME
