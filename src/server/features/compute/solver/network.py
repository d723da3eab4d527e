"""A job's graph as numpy arrays, and the way back from node numbers to ids.

Nodes are numbered from 0, oldest first, with no gaps. Edges are in the order of their sources, and
each parallel edge has its own entry.
"""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from itertools import chain, compress, pairwise
from typing import Any

import msgspec
import numpy as np
import rustworkx
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .....shared.contracts.algorithms import Groups, Scores
from ..job import PIECE_SLOTS, Job, Piece
from ..weights import bad_weight

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]

_decode_piece = msgspec.msgpack.Decoder(Piece).decode
_decode_ids = msgspec.msgpack.Decoder(list[str]).decode
_decode_payloads = msgspec.msgpack.Decoder(list[bytes]).decode


class Network:
    def __init__(self, job: Job, attachments: Sequence[bytes]) -> None:
        self._job = job
        self._pieces = pieces = list(map(_decode_piece, attachments[: job.pieces]))
        self._payloads = list(chain.from_iterable(map(_decode_payloads, attachments[job.pieces :])))
        self.out_degrees = _ints(piece.degrees for piece in pieces)
        self.targets = _ints(piece.targets for piece in pieces)
        self._slots: Ints = np.arange(len(self.out_degrees))
        self._kept: NDArray[np.bool] | slice = slice(None)
        if any(piece.counts for piece in pieces):
            self._expand_parallel_edges()
        if vacant := list(chain.from_iterable(piece.vacant for piece in pieces)):
            self._close_gaps(vacant)
        self.size = len(self._slots)

    @cached_property
    def sources(self) -> Ints:
        """The source of each edge, parallel to `targets`."""
        # An edge's source is the number of rows that end before it. `repeat` takes twice as long.
        return np.cumsum(np.bincount(np.cumsum(self.out_degrees))[:-1], dtype=np.intc)

    def weights(self, name: str | None, *, signed: bool = False) -> Floats | None:
        """Return each edge's weight, or None if all weigh 1. Raises for an unusable weight."""
        if name is None or not any(piece.weights for piece in self._pieces):
            return None
        weights: Floats = np.concatenate(list(map(_weights, self._pieces)))[self._kept]
        if (bad := np.flatnonzero(np.isnan(weights) if signed else ~(weights >= 0))).size:
            source, target = self.ids([self.sources[bad[0]], self.targets[bad[0]]])
            raise bad_weight(source, target, name, weights[bad[0]])
        return weights

    def seeds(self) -> Floats | None:
        if not self._job.seeds:
            return None
        shares = np.zeros(self.size)
        shares[np.searchsorted(self._slots, list(self._job.seeds))] = list(self._job.seeds.values())
        return shares

    def node_payloads(self) -> Iterable[bytes]:
        return filter(None, self._payloads[: self._job.nodes])  # a vacant slot's is empty

    def edge_payloads(self) -> Iterable[bytes]:
        return self._payloads[self._job.nodes :]

    def vectors(self) -> Iterable[bytes]:
        """Return each node's vector, or empty bytes. They are sent instead of edges' properties."""
        return self.edge_payloads()

    def matrix(self, values: Floats | None = None) -> csr_array:
        """Return the adjacency matrix, with a row for each source. Parallel edges add up."""
        starts = np.zeros(self.size + 1, np.intc)
        np.cumsum(self.out_degrees, out=starts[1:])
        values = np.ones(len(self.targets)) if values is None else values
        return csr_array((values, self.targets, starts), shape=(self.size, self.size))

    def pairs(self, *, directed: bool = True) -> tuple[Ints, Ints]:
        """Return the two ends of each distinct pair of linked nodes, sorted, without loops."""
        ends = self.sources.astype(np.int64), self.targets
        first, second = ends if directed else (np.minimum(*ends), np.maximum(*ends))
        return np.divmod(np.unique((first * self.size + second)[first != second]), self.size or 1)

    def fill(self, graph: rustworkx.PyGraph | rustworkx.PyDiGraph, ends: tuple[Ints, Ints]) -> None:
        graph.add_nodes_from(range(self.size))
        graph.extend_from_edge_list(list(zip(ends[0].tolist(), ends[1].tolist(), strict=True)))

    @cached_property
    def all_ids(self) -> list[str]:
        ids = list(chain.from_iterable(_decode_ids(piece.ids) for piece in self._pieces))
        return list(compress(ids, ids))

    def ids(self, nodes: Ints | Sequence[int]) -> list[str]:
        numbers = np.asarray(nodes, np.intp)
        if len(numbers) >= len(self._pieces):
            return list(map(self.all_ids.__getitem__, numbers.tolist()))
        ids_in = cache(lambda index: _decode_ids(self._pieces[index].ids))
        slots = self._slots[numbers].tolist()
        return [ids_in(slot // PIECE_SLOTS)[slot % PIECE_SLOTS] for slot in slots]

    def scores(self, values: Floats, top: int | None) -> Scores:
        """Return scores by node id: all of them, or the `top` highest with the best first."""
        if top is None:
            return dict(zip(self.all_ids, values.tolist(), strict=True))
        least = np.partition(values, -top)[-top] if 0 < top < self.size else -np.inf
        contenders = np.flatnonzero(values >= least)
        best = contenders[np.argsort(-values[contenders], kind="stable")[:top]]
        return dict(zip(self.ids(best), values[best].tolist(), strict=True))

    def groups(self, labels: Ints) -> Groups:
        """Return the ids that share each label, with the largest group first."""
        _, oldest, labels, sizes = np.unique(
            labels, return_index=True, return_inverse=True, return_counts=True
        )
        ids = self.ids(np.lexsort((oldest[labels], -sizes[labels])))
        bounds = [0, *np.cumsum(np.sort(sizes)[::-1]).tolist()]
        return [ids[start:end] for start, end in pairwise(bounds)]

    def _expand_parallel_edges(self) -> None:
        counts = np.concatenate(list(map(_counts, self._pieces)))
        self._count_edges_anew(counts)
        self.targets = np.repeat(self.targets, counts)

    def _close_gaps(self, vacant: list[int]) -> None:
        """Remove vacant slots and the edges to them, and renumber the other nodes."""
        occupied = np.ones(len(self._slots), bool)
        occupied[vacant] = False
        self._kept = kept = occupied[self.targets]
        self._count_edges_anew(kept)
        self.out_degrees, self._slots = self.out_degrees[occupied], self._slots[occupied]
        self.targets = (np.cumsum(occupied, dtype=np.intc) - 1)[self.targets[kept]]

    def _count_edges_anew(self, counts: Ints | NDArray[np.bool]) -> None:
        """Update the degrees, given how many entries each entry of `targets` will expand to."""
        before = np.concatenate(([0], np.cumsum(counts)))
        self.out_degrees = np.diff(before[np.cumsum(self.out_degrees)], prepend=0)


def _ints(parts: Iterable[memoryview]) -> Ints:
    return np.frombuffer(bytearray().join(parts), np.intc)


def _counts(piece: Piece) -> Ints:
    return _ints([piece.counts]) if piece.counts else np.ones_like(_ints([piece.targets]))


def _weights(piece: Piece) -> Floats:
    return np.frombuffer(piece.weights) if piece.weights else np.ones(_counts(piece).sum())
