"""Ranks the nodes and edges for a context: best first, outwards from hits or roots.

An edge follows the later of its two ends. Each step outwards halves a score, and among a node's
neighbours, as among its parts, each counts for a little less than the one before: so neither a
hub's edges nor one long node can crowd out all else.
"""

import heapq
from itertools import count, islice

from msgspec import Struct

from ....shared.contracts.search import Gather
from ....shared.errors import NotFound
from ....shared.limits import MAX_CONTEXT_ITEMS
from ...graph.adjacency import edges_of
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


class Gathering:
    def __init__(self, corpus: Corpus, request: Gather, selection: Selection, scores: Array):
        self.complete = True
        self._corpus = corpus
        self._request = request
        self._selection = selection
        self._scores = scores
        self._filter = Filter(corpus, request.query)
        self._terms = {*query_terms(request.query.text)}
        self._entries: list[Entry] = []
        self._frontier: list[tuple[float, int, Replica, int, int]] = []
        self._arrivals = count()
        self._depths: dict[tuple[int, int], int] = {}  # of each node taken: its steps from a seed
        self._visits = 0

    def rank(self, scope: set[str]) -> list[Entry]:
        self._seed(scope)
        while self._frontier:
            negated, _, replica, slot, depth = heapq.heappop(self._frontier)
            known = self._depths.get((replica.number, slot))
            if known is not None and known <= depth:
                continue
            if len(self._entries) >= 2 * MAX_CONTEXT_ITEMS or self._visits > _MAX_VISITS:
                self.complete = False
                break
            self._depths[replica.number, slot] = depth
            neighbours = self._neighbours(replica, slot)
            if known is None:
                self._take(replica, slot, -negated, neighbours)
            if depth < self._request.depth:
                self._expand(replica, neighbours, -negated, depth + 1)
        self._entries.sort(key=lambda entry: -entry.score)
        self.complete &= len(self._entries) <= MAX_CONTEXT_ITEMS
        return self._entries[:MAX_CONTEXT_ITEMS]

    def _seed(self, scope: set[str]) -> None:
        for name, id in self._request.roots:
            replica = self._corpus.replicas[name] if name in scope else None
            if replica is None or id not in replica.graph.slots:
                raise NotFound(f"node {id!r} not found in {name!r}")
            self._offer(replica, replica.graph.slots[id], 1.0, 0)
        if not self._request.roots:
            hits = self._filter.hits(self._selection, self._scores, MAX_CONTEXT_ITEMS + 1)
            for replica, slot, score in islice(hits, MAX_CONTEXT_ITEMS + 1):
                self._offer(replica, slot, score, 0)

    def _offer(self, replica: Replica, slot: int, score: float, depth: int) -> None:
        heapq.heappush(self._frontier, (-score, next(self._arrivals), replica, slot, depth))

    def _neighbours(self, replica: Replica, slot: int) -> list[int]:
        degree = replica.degree(slot)
        self._visits += min(degree, _MAX_VISITS + 1)
        self.complete &= degree <= _MAX_VISITS
        return [*dict.fromkeys(islice(replica.neighbours(slot), _MAX_VISITS))]

    def _take(self, replica: Replica, slot: int, score: float, neighbours: list[int]) -> None:
        graph, name = replica.graph, replica.name
        parts = parts_of(graph.packed[slot], self._terms)
        id, version, partial = graph.ids[slot], graph.versions[slot], len(parts) > 1
        for rank, part in enumerate(parts):
            self._entries.append(Entry(name, id, None, _faded(score, rank), part, version, partial))
        for other in neighbours:
            if (replica.number, other) in self._depths:
                self._take_edges(replica, other, slot, score)
                if other != slot:
                    self._take_edges(replica, slot, other, score)

    def _take_edges(self, replica: Replica, source: int, target: int, score: float) -> None:
        ids = replica.graph.ids
        if (link := replica.graph.edges.link(source, target)) is not None:
            for packed in edges_of(link):
                parts = parts_of(packed, self._terms)
                self._entries.append(
                    Entry(
                        replica.name, ids[source], ids[target], score, parts[0], 0, len(parts) > 1
                    )
                )

    def _expand(self, replica: Replica, neighbours: list[int], score: float, depth: int) -> None:
        """The more relevant neighbours first, then the later written."""
        ranked = [
            (self._scores.item(self._selection.places.item(doc)), replica.graph.versions[at], -at)
            for at in neighbours
            if (doc := replica.docs[at])
            and self._depths.get((replica.number, at), depth + 1) > depth
            and self._filter.passes(replica, at)
        ]
        for rank, (_, _, negated) in enumerate(sorted(ranked, reverse=True)):
            self._offer(replica, -negated, _faded(score * _STEP, rank), depth)


def _faded(score: float, rank: int) -> float:
    return score / (1 + rank / _HALVED_AT)
