"""A segment of a log that is kept in memory, with an index of the nodes that its changes name."""

from array import array
from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterator

from ....shared.contracts.events import Change, Clear, DropEdge, DropNode, PutEdge, PutNode
from ...store import chain, packing

_RUN_BYTES = 600  # what an opened run takes besides its bytes
_NO_NAME = 0


class OpenedSegment:
    """The runs of one segment. Finding a node's changes in them takes no scan of their bytes."""

    def __init__(self, runs: list[chain.Run]) -> None:
        self.runs = runs
        self._hashes: bytes | None = None
        """Two hashes for each change, in order, as `_hashes_of` gives them."""
        self._starts: list[int] = []
        """How many changes come before each run."""

    @property
    def estimated_bytes(self) -> int:
        """Its size with the index, which takes at most about half as much as the runs' bytes."""
        return sum([len(run.entry) * 3 // 2 + _RUN_BYTES for run in self.runs])

    @property
    def is_indexed(self) -> bool:
        return self._hashes is not None

    def index(self) -> None:
        """Build the index. It decodes every change, so a large segment needs a thread."""
        hashes, starts = array("q"), []
        for run in self.runs:
            starts.append(len(hashes) // 2)
            for change in run.changes():
                hashes.extend(_hashes_of(change))
        self._starts, self._hashes = starts, hashes.tobytes()

    def changes_about(
        self, ids: Collection[str], *, with_edges: bool
    ) -> list[tuple[chain.Run, list[int]]]:
        """Return the runs that may put or drop one of the nodes, or clear the graph, in order.

        Each run comes with the numbers of those changes, counted from 0 over all its events.
        `with_edges` adds the changes to the nodes' edges. The segment must have been indexed.
        """
        wanted = [hash(name) for name in (*ids, packing.CLEAR)]
        if with_edges:
            wanted += [~hash(id) for id in ids]
        by_run: defaultdict[int, list[int]] = defaultdict(list)
        for number in sorted({number for each in wanted for number in self._changes_with(each)}):
            run = bisect(self._starts, number) - 1
            by_run[run].append(number - self._starts[run])
        return [(self.runs[run], numbers) for run, numbers in by_run.items()]

    def _changes_with(self, hashed: int) -> Iterator[int]:
        assert self._hashes is not None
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
