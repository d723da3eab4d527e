"""Ranks the nodes and edges for a context: best first, outwards from hits or roots.

An edge follows the later of its two ends. Each step outwards halves a score, and among a node's
neighbours, as among its excerpts, each counts for a little less than the one before: so neither a
hub's edges nor one long node can crowd out all else.

Nodes are taken in the order of their scores, and none brings an item that scores more than it
does. So the work can stop at any node, and the items up to its score are in their final order.
"""

import heapq
from bisect import insort
from collections.abc import Hashable, Iterator
from itertools import count, islice

from .....shared.contracts.search import MAX_CONTEXT_ITEMS, Gather, Item, Turn
from .....shared.properties import Properties, pack, unopened, unpack
from .....shared.times import stored_time
from ....graph.adjacency import edges_of
from . import wording
from .corpus import Corpus
from .documents import Document
from .excerpts import EXCERPT_BYTES, cosines_of_passages, excerpts_of
from .hits import Filter, Match
from .ranking.scores import Scores
from .replica import Replica

_STEP = 0.5
_HALVED_AT = 8  # the ninth neighbour or excerpt counts for half of the first
_MAX_VISITS = 20 * MAX_CONTEXT_ITEMS  # how many neighbours are looked at, which bounds the time
# A hit that is not relevant is still shown if it has this share of the best relevant score.
_NEAR_RELEVANT = 0.5
_SHORT_REPLY_CHARS = 20
_NAMED_DUPLICATES = 8
_SHOWN_DAYS = 12
_MAX_PINNED = 200  # more than a large budget's share holds
_STANDING, _STANDING_TERMS = 3, 60  # how many standing instructions lead, and their greatest length
_LEAST_SCORE = 1e-6


def element_of(item: Item) -> tuple[str, str, str | None]:
    """Returns a key that all excerpts of a node share, as do all edges from one node to another."""
    return item.graph, item.id, item.target


def by_rank(item: Item) -> float:
    return -item.score


class Gathering:
    """One pass outwards from the seeds, which stops once the first `wanted` items are final."""

    def __init__(
        self, corpus: Corpus, request: Gather, filter: Filter, scores: Scores, wanted: int
    ) -> None:
        self.complete = True
        self.next_score = 0.0
        """The most that an item could score if more were wanted. Zero if there would be none."""
        self._corpus = corpus
        self._request = request
        self._scores = scores
        self._wanted = wanted
        self._filter = filter
        self._items: list[Item] = []
        self._frontier: list[tuple[float, int, Replica, int, int]] = []
        self._arrivals = count()
        self._depths: dict[tuple[int, int], int] = {}  # of each node taken: its steps from a seed
        self._originals: dict[Hashable, Item] = {}
        self._folded: set[tuple[int, int]] = set()
        # The values on each node's line. An edge to a node that the line names adds nothing.
        self._named: dict[tuple[int, int], list[str | float]] = {}
        self._visits = 0

    def rank(self, scope: set[str]) -> list[Item]:
        """Returns the items, best first. A node or edge that is in it has all its excerpts."""
        self._seed(scope)
        items = self._items
        while self._frontier:
            negated, _, replica, slot, depth = heapq.heappop(self._frontier)
            known = self._depths.get((replica.number, slot))
            if known is not None and known <= depth:
                continue
            if len(items) >= 2 * MAX_CONTEXT_ITEMS or self._visits > _MAX_VISITS:
                self.complete = False
                break
            if len(items) >= self._wanted and by_rank(items[self._wanted - 1]) <= negated:
                self.complete, self.next_score = False, -negated
                break
            self._depths[replica.number, slot] = depth
            neighbours = self._neighbours(replica, slot)
            if known is None:
                self._take(replica, slot, -negated, neighbours)
            if neighbours and depth < self._request.depth and not self._scores.is_listing:
                self._expand(replica, neighbours, -negated, depth + 1)
        return items

    def profile(self) -> list[Item]:
        """Returns what should lead the context: the pinned facts that hold now, and then the
        user's standing instructions and preferences, if the query has found anything at all."""
        scores, selection, now = self._scores, self._scores.selection, self._scores.now
        standing = wording.INSTRUCTION | wording.PREFERENCE
        if self._request.roots or not selection.has_any(wording.PINNED | standing):
            return []
        ranks = scores.values + _LEAST_SCORE  # what matches the query is the last to be cut
        is_pinned = selection.have(wording.PINNED) & selection.held_between(now, now + 1)
        rows = selection.best(ranks * is_pinned, _MAX_PINNED).tolist()
        if self._items and (scores.cues.wants_profile or not scores.cues.looks_back):
            is_short = selection.lengths[:-1] <= _STANDING_TERMS
            rows += selection.best(
                ranks * (selection.have(standing) & is_short), _STANDING
            ).tolist()
        located = ((row, *self._corpus.locate(selection.docs[row])) for row in rows)
        return [
            item
            for row, replica, slot in located
            if self._filter.passes(replica, slot)
            for item in self._items_of(replica, slot, float(ranks[row]), [])
        ]

    def _seed(self, scope: set[str]) -> None:
        for name, id in self._request.roots:
            replica = self._corpus.replicas.get(name)
            if name in scope and replica and id in replica.graph.slots:
                self._offer(replica, replica.graph.slots[id], 1.0, 0)
        if self._request.roots:
            return
        # Duplicates and what is not relevant make no items, so more may be needed than are wanted.
        most = self._wanted + 1  # one more shows that there are more
        while True:
            matches = self._filter.best(self._scores, self._scores.values, most)
            seeds = self._worth_showing(matches)
            enough = sum(not it.copy for it in seeds) > self._wanted
            if enough or len(matches) < most or len(seeds) < most or most > MAX_CONTEXT_ITEMS:
                break
            most *= 4
        for seed in seeds:
            # Only the relevant bring their neighbours.
            depth = 0 if seed.relevant else self._request.depth
            self._offer(seed.replica, seed.slot, seed.score, depth)

    def _worth_showing(self, matches: list[Match]) -> list[Match]:
        """Returns the matches to show, which are none unless one is relevant.

        Besides the relevant ones, any message is shown, as it may explain those around it, and so
        is a node that scores nearly as well as a relevant one.
        """
        if not (relevant := [match.score for match in matches if match.relevant]):
            return []
        least = _NEAR_RELEVANT * relevant[0]
        return [
            it
            for it in matches
            if it.relevant or it.score >= least or self._is_message(it.replica, it.slot)
        ]

    def _is_message(self, replica: Replica, slot: int) -> bool:
        return bool(self._corpus.documents["conversation"].item(replica.docs[slot]))

    def _offer(self, replica: Replica, slot: int, score: float, depth: int) -> None:
        heapq.heappush(self._frontier, (-score, next(self._arrivals), replica, slot, depth))

    def _neighbours(self, replica: Replica, slot: int) -> list[int]:
        if not (replica.graph.edges.count and (degree := replica.degree(slot))):
            return []
        self._visits += min(degree, _MAX_VISITS + 1)
        self.complete &= degree <= _MAX_VISITS
        return [*dict.fromkeys(islice(replica.neighbours(slot), _MAX_VISITS))]

    def _duplicate_key(self, replica: Replica, slot: int, neighbours: list[int]) -> Hashable:
        """Returns a key that duplicates share: nodes with the same text and the same neighbours.

        A context from roots shows a structure in which each node matters, so there it is None.
        """
        content_key = self._corpus.documents["content_key"].item(replica.docs[slot])
        if self._request.roots or not content_key:
            return None
        if self._scores.messages and self._is_message(replica, slot):
            # A "yes" means something new each time.
            text = unpack(replica.graph.packed[slot]).get("text", "")
            return content_key if len(text) >= _SHORT_REPLY_CHARS else None
        return content_key, frozenset((replica.number, other) for other in neighbours)

    def _take(self, replica: Replica, slot: int, score: float, neighbours: list[int]) -> None:
        """Adds a node's items, or else counts it on the line of the node that it duplicates."""
        key = self._duplicate_key(replica, slot, neighbours)
        if original := self._originals.get(key):
            original.duplicates += 1
            is_near = original.graph == replica.name and not original.turn
            if is_near and len(original.also) < _NAMED_DUPLICATES:
                original.also += (replica.graph.ids[slot],)
            self._folded.add((replica.number, slot))
            return
        for item in self._items_of(replica, slot, score, neighbours):
            if key:
                self._originals.setdefault(key, item)
            insort(self._items, item, key=by_rank)

    def _items_of(
        self, replica: Replica, slot: int, score: float, neighbours: list[int]
    ) -> Iterator[Item]:
        """Yields a node's excerpts, and then its edges to the nodes that have been taken."""
        graph = replica.graph
        documents = replica.with_continuations(slot)
        contents = [*map(self._shown, documents.values())]
        document = documents.get(slot)
        if document and document.is_passage:
            excerpts = [pack(self._shown(document))]
        elif neighbours and document and document.is_bare_entity and not self._request.roots:
            excerpts = []  # the lines of an entity's facts name it already
        elif len(contents) == 1 and len(whole := pack(contents[0])) <= EXCERPT_BYTES:
            excerpts = [whole]
        else:
            contents = contents or [unpack(graph.packed[slot])]
            cosines = cosines_of_passages(replica, documents, self._scores)
            excerpts = excerpts_of(contents, self._scores.terms, cosines)
        if (
            document
            and document.shown
            and self._request.fields is None
            and replica.graph.edges.count
        ):
            self._named[replica.number, slot] = document.values
        for rank, excerpt in enumerate(excerpts):
            item = Item(
                0,
                replica.name,
                graph.ids[slot],
                None,
                _faded(score, rank),
                unopened(excerpt),
                graph.versions[slot],
                len(excerpts) > 1,
            )
            if document:
                item.at, item.until = document.at, document.until
                item.turn = _turn_of(document)
            yield item
        if not replica.in_channel:  # its edges only give the order, which a transcript shows
            for other in neighbours:
                key = replica.number, other
                if key in self._depths and key not in self._folded:
                    yield from self._edges(replica, other, slot, score)
                    if other != slot:
                        yield from self._edges(replica, slot, other, score)

    def _shown(self, document: Document) -> Properties:
        """Returns the properties to show. The dates are left out, as an item carries them."""
        properties, fields = document.properties, self._request.fields
        if document.is_message:
            keys = ["text", *(fields if fields is not None else ["data"])]
        elif fields is not None:
            keys = fields
        elif document.shown:
            keys = [*document.shown]
        elif not (document.at or document.until):
            return properties
        else:
            dates = {"at": document.at, "until": document.until}
            keys = [key for key in properties if not dates.get(key)]
        shown = {key: properties[key] for key in keys if key in properties}
        if fields is None and (days := _days_repeated(document)):
            shown["also on"] = days
        return shown

    def _edges(self, replica: Replica, source: int, target: int, score: float) -> Iterator[Item]:
        ids = replica.graph.ids
        is_named = ids[target] in self._named.get((replica.number, source), ())
        for packed in edges_of(replica.graph.edges.link(source, target)):
            properties = unpack(packed)
            if properties.keys() <= {"type"} and is_named:
                continue
            if (fields := self._request.fields) is not None:
                properties = {key: it for key, it in properties.items() if key in ("type", *fields)}
            first, *rest = excerpts_of([properties], self._scores.terms, {})
            ends = ids[source], ids[target]
            yield Item(0, replica.name, *ends, score, unopened(first), 0, bool(rest))

    def _expand(self, replica: Replica, neighbours: list[int], score: float, depth: int) -> None:
        """Queues the neighbours: the best match first, then what holds longest, then the newest."""
        values, rows = self._scores.values, self._scores.selection.rows
        continued, ends = self._corpus.documents["continued"], self._corpus.documents["end"]
        ranked = [
            (values.item(rows.item(doc)), ends.item(doc), replica.graph.versions[at], -at)
            for at in neighbours
            if (doc := replica.docs[at])
            and not continued.item(doc)
            and self._depths.get((replica.number, at), depth + 1) > depth
            and self._filter.passes(replica, at)
        ]
        for rank, (*_, negated) in enumerate(sorted(ranked, reverse=True)[: self._wanted + 1]):
            self._offer(replica, -negated, _faded(score * _STEP, rank), depth)


def _turn_of(document: Document) -> Turn | None:
    if not document.is_message:
        return None
    return Turn(document.properties["conversation"], document.number, document.properties["sender"])


def _days_repeated(document: Document) -> list[str]:
    """Returns the latest days, other than its first, on which a fact was stated again."""
    repeats = document.properties.get("repeats") if document.shown else None
    if not (document.at and isinstance(repeats, list)):
        return []
    times = (stored_time(it.get("at")) for it in repeats if isinstance(it, dict))
    days = {it.astimezone().date() for it in times if it} - {document.at.astimezone().date()}
    return [str(day) for day in sorted(days)[-_SHOWN_DAYS:]]


def _faded(score: float, rank: int) -> float:
    return score / (1 + rank / _HALVED_AT)
