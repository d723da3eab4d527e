"""Ranks the nodes and edges for a context: best first, outwards from hits or roots.

An edge follows the later of its two ends. Each step outwards halves a score, and among a node's
neighbours, as among its parts, each counts for a little less than the one before: so neither a
hub's edges nor one long node can crowd out all else.

Nodes are taken in the order of their scores, and none brings an entry that scores more than it
does. So the work can stop at any node, and what scores as much as that node is in its final place.
"""

import heapq
from bisect import insort
from collections.abc import Iterator
from itertools import count, islice

from msgspec import Struct

from .....shared.contracts.search import Gather
from .....shared.limits import MAX_CONTEXT_ITEMS
from ....graph.adjacency import edges_of
from .corpus import Corpus
from .keywords import Selection
from .ordering import Filter
from .parts import parts_of
from .replica import Replica
from .table import Array
from .terms import query_terms

_STEP = 0.5
_HALVED_AT = 8  # the ninth neighbour or part counts for half of the first
_MAX_VISITS = 20 * MAX_CONTEXT_ITEMS  # neighbours looked at, which bounds the time


class Entry(Struct, gc=False):
    graph: str
    id: str
    target: str | None
    score: float
    packed: bytes
    version: int
    partial: bool

    @property
    def element(self) -> tuple[str, str, str | None]:
        """The same for all parts of a node, and for all edges from one node to another."""
        return self.graph, self.id, self.target


def by_rank(entry: Entry) -> float:
    return -entry.score


class Gathering:
    """Goes on until the first `wanted` entries are settled."""

    def __init__(
        self, corpus: Corpus, request: Gather, selection: Selection, scores: Array, wanted: int
    ) -> None:
        self.complete = True
        self.next_score = 0.0
        """The most that an entry could score if more were wanted. Zero if there would be none."""
        self._corpus = corpus
        self._request = request
        self._selection = selection
        self._scores = scores
        self._wanted = wanted
        self._filter = Filter(corpus, request.query)
        self._terms = {*query_terms(request.query.text)}
        self._entries: list[Entry] = []
        self._frontier: list[tuple[float, int, Replica, int, int]] = []
        self._arrivals = count()
        self._depths: dict[tuple[int, int], int] = {}  # of each node taken: its steps from a seed
        self._visits = 0

    def rank(self, scope: set[str]) -> list[Entry]:
        """Best first, with all the entries of each element that it has reached."""
        self._seed(scope)
        entries = self._entries
        while self._frontier:
            negated, _, replica, slot, depth = heapq.heappop(self._frontier)
            known = self._depths.get((replica.number, slot))
            if known is not None and known <= depth:
                continue
            if len(entries) >= 2 * MAX_CONTEXT_ITEMS or self._visits > _MAX_VISITS:
                self.complete = False
                break
            if len(entries) >= self._wanted and entries[self._wanted - 1].score >= -negated:
                self.complete, self.next_score = False, -negated
                break
            self._depths[replica.number, slot] = depth
            neighbours = self._neighbours(replica, slot)
            if known is None:
                for entry in self._entries_of(replica, slot, -negated, neighbours):
                    insort(entries, entry, key=by_rank)
            if depth < self._request.depth:
                self._expand(replica, neighbours, -negated, depth + 1)
        return entries

    def _seed(self, scope: set[str]) -> None:
        for name, id in self._request.roots:
            if name in scope and id in (replica := self._corpus.replicas[name]).graph.slots:
                self._offer(replica, replica.graph.slots[id], 1.0, 0)
        if not self._request.roots:
            most = self._wanted + 1  # one more shows that there are more
            hits = self._filter.hits(self._selection, self._scores, most)
            for replica, slot, score in islice(hits, most):
                self._offer(replica, slot, score, 0)

    def _offer(self, replica: Replica, slot: int, score: float, depth: int) -> None:
        heapq.heappush(self._frontier, (-score, next(self._arrivals), replica, slot, depth))

    def _neighbours(self, replica: Replica, slot: int) -> list[int]:
        degree = replica.degree(slot)
        self._visits += min(degree, _MAX_VISITS + 1)
        self.complete &= degree <= _MAX_VISITS
        return [*dict.fromkeys(islice(replica.neighbours(slot), _MAX_VISITS))]

    def _entries_of(
        self, replica: Replica, slot: int, score: float, neighbours: list[int]
    ) -> Iterator[Entry]:
        """A node's parts, then its edges to the nodes that have been taken."""
        graph, name = replica.graph, replica.name
        parts = parts_of(graph.packed[slot], self._terms)
        id, version, partial = graph.ids[slot], graph.versions[slot], len(parts) > 1
        for rank, part in enumerate(parts):
            yield Entry(name, id, None, _faded(score, rank), part, version, partial)
        for other in neighbours:
            if (replica.number, other) in self._depths:
                yield from self._edges(replica, other, slot, score)
                if other != slot:
                    yield from self._edges(replica, slot, other, score)

    def _edges(self, replica: Replica, source: int, target: int, score: float) -> Iterator[Entry]:
        ids = replica.graph.ids
        for packed in edges_of(replica.graph.edges.link(source, target)):
            first, *rest = parts_of(packed, self._terms)
            yield Entry(replica.name, ids[source], ids[target], score, first, 0, bool(rest))

    def _expand(self, replica: Replica, neighbours: list[int], score: float, depth: int) -> None:
        """The more relevant neighbours first, then the later written."""
        ranked = [
            (self._scores.item(self._selection.places.item(doc)), replica.graph.versions[at], -at)
            for at in neighbours
            if (doc := replica.docs[at])
            and self._depths.get((replica.number, at), depth + 1) > depth
            and self._filter.passes(replica, at)
        ]
        for rank, (_, _, negated) in enumerate(sorted(ranked, reverse=True)[: self._wanted + 1]):
            self._offer(replica, -negated, _faded(score * _STEP, rank), depth)


def _faded(score: float, rank: int) -> float:
    return score / (1 + rank / _HALVED_AT)
