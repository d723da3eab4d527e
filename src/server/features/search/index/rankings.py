"""Contexts' rankings, made only as far as their pages have been read, and kept for the next.

- A ranking grows by gathering anew, further than before, from the index as it then is. So it keeps
  no slot, document number or permission that could go stale between pages.
- Each element enters once, with all its parts as they were then, whatever is written later.
- A settled entry keeps its position, and pages show no others.
"""

import secrets
from collections import OrderedDict
from collections.abc import Iterator
from itertools import count, islice

from msgspec.structs import replace

from .....shared.contracts.search import Coverage, Gather, Gathered, GatherMore, Item
from .....shared.errors import NotFound
from .....shared.limits import MAX_CONTEXT_ITEMS
from .....shared.properties import pack, unopened
from ..messages import Ask
from .corpus import Corpus
from .gathering import Entry, Gathering, by_rank
from .scoring import score

_LEAST_REACH = 100  # entries: a ranking of no more has an exact total from its first page on
_GROWTH = 4  # so that all the gatherings before cost a third of the latest
_MAX_KEPT_ITEMS = 20 * MAX_CONTEXT_ITEMS
_RANKING_ITEMS = 10  # what a ranking counts for, besides its entries and its request
_ITEM_BYTES = 512


class Ranking:
    def __init__(self, corpus: Corpus, ask: Ask, request: Gather) -> None:
        self.name = secrets.token_hex(6)
        self.agent = ask.agent
        self._corpus = corpus
        self._ask = ask
        self._request = request
        self._overhead = _RANKING_ITEMS + len(pack(ask)) // _ITEM_BYTES
        self._entries: list[Entry] = []
        self._settled = 0
        self._reach = 0
        self._finished = False
        self._complete = False
        self._coverage = Coverage([], 0, [], [])

    @property
    def size(self) -> int:
        return self._overhead + len(self._entries)

    def page(self, scope: int, position: int, limit: int) -> Gathered:
        items = [*islice(self._items(scope, position, position + limit), limit)]
        return Gathered(self.name, items, len(self._entries), self._complete, self._coverage)

    def erase(self, graph: str, nodes: set[str] | None) -> None:
        """A blank, which is in no graph, keeps the others in their positions."""
        for at, entry in enumerate(self._entries):
            if entry.graph == graph and (nodes is None or nodes & {entry.id, entry.target}):
                self._entries[at] = Entry("", "", None, entry.score, b"", 0, False)

    def _items(self, scope: int, position: int, expected_end: int) -> Iterator[Item]:
        for at in count(position):
            while at >= self._settled:
                if self._finished:
                    return
                self._grow(scope, expected_end)
            if self._stands(it := self._entries[at], scope):
                properties = unopened(it.packed)
                yield Item(
                    at, it.graph, it.id, it.target, it.score, properties, it.version, it.partial
                )

    def _grow(self, scope: int, at_least: int) -> None:
        corpus, query, entries = self._corpus, self._request.query, self._entries
        if query.since or query.until:  # the index has nodes' times only for a request with these
            at_least = MAX_CONTEXT_ITEMS
        self._reach = min(max(at_least, _LEAST_REACH, _GROWTH * self._reach), MAX_CONTEXT_ITEMS)
        scores, self._coverage = score(corpus, replace(self._ask, scope=scope), query)
        gathering = Gathering(corpus, self._request, corpus.selection(scope), scores, self._reach)
        known = {entry.element for entry in entries}
        new = [it for it in gathering.rank(corpus.scopes[scope]) if it.element not in known]
        entries[self._settled :] = sorted(entries[self._settled :] + new, key=by_rank)
        self._complete = gathering.complete and len(entries) <= MAX_CONTEXT_ITEMS
        del entries[MAX_CONTEXT_ITEMS:]
        self._finished = not gathering.next_score or self._reach == MAX_CONTEXT_ITEMS
        least = 0 if self._finished else gathering.next_score
        self._settled += sum(entry.score >= least for entry in entries[self._settled :])

    def _stands(self, entry: Entry, scope: int) -> bool:
        if entry.graph not in self._corpus.scopes[scope]:
            return False
        graph = self._corpus.replicas[entry.graph].graph
        if entry.target is None:
            return entry.id in graph.slots
        return graph.link(entry.id, entry.target) is not None


class Rankings:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._kept: OrderedDict[str, Ranking] = OrderedDict()  # idlest first
        self._size = 0

    def first_page(self, ask: Ask, request: Gather) -> Gathered:
        scope, replicas = self._corpus.scopes[ask.scope], self._corpus.replicas
        for name, id in request.roots:
            if name not in scope or id not in replicas[name].graph.slots:
                raise NotFound(f"node {id!r} not found in {name!r}")
        ranking = Ranking(self._corpus, ask, request)
        page = ranking.page(ask.scope, 0, request.limit)
        self._keep(ranking)
        return page

    def later_page(self, ask: Ask, request: GatherMore) -> Gathered:
        ranking = self._kept.get(request.ranking)
        if ranking is None or ranking.agent != ask.agent:
            raise NotFound("the context's cursor has expired: ask again from the first page")
        self._drop(ranking.name)  # its size may change
        try:
            return ranking.page(ask.scope, request.position, request.limit)
        finally:
            self._keep(ranking)

    def erase(self, graph: str, nodes: set[str] | None) -> None:
        for ranking in self._kept.values():
            ranking.erase(graph, nodes)

    def _keep(self, ranking: Ranking) -> None:
        self._kept[ranking.name] = ranking
        self._size += ranking.size
        while self._size > _MAX_KEPT_ITEMS:
            self._drop(next(iter(self._kept)))

    def _drop(self, name: str) -> None:
        self._size -= self._kept.pop(name).size
