"""Keeps each context's ranking between its pages, and extends it as far as they are read.

- A ranking grows by gathering anew, further than before, from the index as it then is. So it keeps
  no slot, document number or permission that could go stale between pages.
- Each element enters once, with all its excerpts as they were then, whatever is written later.
- A settled entry keeps its position, and pages show no others.
"""

import secrets
from collections.abc import Iterator
from itertools import count, islice

from cachetools import LRUCache
from msgspec.structs import replace

from .....shared import parts
from .....shared.contracts.search import (
    MAX_CONTEXT_ITEMS,
    Coverage,
    Gather,
    Gathered,
    GatherMore,
    Item,
)
from .....shared.errors import NotFound
from .....shared.limits import MIB
from .....shared.properties import pack
from ..protocol import CallerRequest
from .corpus import Corpus
from .gathering import Gathering, by_rank, element_of
from .hits import Filter
from .ranking.scores import Scores

_LEAST_REACH = 100  # entries are ranked at first, so a short ranking's total is exact at once
_GROWTH = 4  # each pass goes this much further, so the earlier ones add only a third to its cost
_SHARE_OF_MEMORY = 0.1
_RANKING_ITEMS = 10  # an empty ranking takes as much memory as this many entries
_ITEM_BYTES = 512


class Ranking:
    """The items of one context, as far as they have been ranked."""

    def __init__(self, corpus: Corpus, caller: CallerRequest, request: Gather) -> None:
        self.name = secrets.token_hex(6)
        self.agent = caller.agent
        self._corpus = corpus
        self._caller = caller
        self._request = request
        self._overhead = _RANKING_ITEMS + len(pack(caller)) // _ITEM_BYTES
        self._entries: list[Item] = []
        self._profile: list[Item] = []
        self._settled = 0  # how many entries are in their final order
        self._reach = 0
        self._finished = False
        self._complete = False
        self._coverage = Coverage([], 0, [], [])

    @property
    def size(self) -> int:
        return self._overhead + len(self._entries)

    def page(self, scope: int, position: int, limit: int) -> Gathered:
        items = [*islice(self._items(scope, position, position + limit), limit)]
        profile, self._profile = self._profile, []  # only the first page has it
        total = len(self._entries)
        return Gathered(self.name, items, total, self._complete, self._coverage, profile)

    def erase(self, graph: str, nodes: set[str] | None) -> None:
        """Replaces the entries of purged nodes with blanks, so the others keep their positions."""
        of_parts = any(id.startswith(parts.PREFIXES) for id in nodes or ())  # held in excerpts
        for at, item in enumerate(self._entries):
            erased = nodes is None or nodes & {item.id, item.target, *item.also}
            if item.graph == graph and (erased or (item.partial and of_parts)):
                self._entries[at] = Item(0, "", "", None, item.score, {}, 0, False)

    def _items(self, scope: int, position: int, expected_end: int) -> Iterator[Item]:
        for at in count(position):
            while at >= self._settled:
                if self._finished:
                    return
                self._grow(scope, expected_end)
            if self._is_still_there(item := self._entries[at], scope):
                item.position = at
                yield item

    def _grow(self, scope: int, at_least: int) -> None:
        corpus, query, entries = self._corpus, self._request.query, self._entries
        # Nodes' times are sure to be loaded only now, for the request that asks about time.
        if query.since or query.until or self._caller.period:
            at_least = MAX_CONTEXT_ITEMS
        is_first = not self._reach
        self._reach = min(max(at_least, _LEAST_REACH, _GROWTH * self._reach), MAX_CONTEXT_ITEMS)
        filter = Filter(corpus, corpus.selection(scope), query)
        scores = Scores(corpus, replace(self._caller, scope=scope), query, self._reach, filter.mask)
        self._coverage = scores.coverage
        gathering = Gathering(corpus, self._request, filter, scores, self._reach)
        known = {*map(element_of, entries)}
        new = [it for it in gathering.rank(corpus.scopes[scope]) if element_of(it) not in known]
        if is_first and self._request.profile:
            self._profile = gathering.profile()
        entries[self._settled :] = sorted(entries[self._settled :] + new, key=by_rank)
        self._complete = gathering.complete and len(entries) <= MAX_CONTEXT_ITEMS
        del entries[MAX_CONTEXT_ITEMS:]
        self._finished = not gathering.next_score or self._reach == MAX_CONTEXT_ITEMS
        least = 0 if self._finished else gathering.next_score
        self._settled += sum(entry.score >= least for entry in entries[self._settled :])

    def _is_still_there(self, entry: Item, scope: int) -> bool:
        if (
            entry.graph not in self._corpus.scopes[scope]
            or entry.graph not in self._corpus.replicas
        ):
            return False
        graph = self._corpus.replicas[entry.graph].graph
        if entry.target is None:
            return entry.id in graph.slots
        return graph.link(entry.id, entry.target) is not None


class Rankings:
    """The latest rankings, up to a share of the memory budget."""

    def __init__(self, corpus: Corpus, memory_mb: float) -> None:
        self._corpus = corpus
        most = max(memory_mb * MIB * _SHARE_OF_MEMORY // _ITEM_BYTES, 2 * MAX_CONTEXT_ITEMS)
        self._kept: LRUCache[str, Ranking] = LRUCache(most, lambda it: min(it.size, most))

    def first_page(self, caller: CallerRequest, request: Gather) -> Gathered:
        scope, replicas = self._corpus.scopes[caller.scope], self._corpus.replicas
        for name, id in request.roots:
            if name not in scope or id not in replicas[name].graph.slots:
                raise NotFound(f"node {id!r} not found in {name!r}")
        ranking = Ranking(self._corpus, caller, request)
        page = ranking.page(caller.scope, 0, request.limit)
        self._kept[ranking.name] = ranking
        return page

    def later_page(self, caller: CallerRequest, request: GatherMore) -> Gathered:
        ranking = self._kept.get(request.ranking)
        if ranking is None or ranking.agent != caller.agent:
            raise NotFound("the context's cursor has expired: ask again from the first page")
        try:
            return ranking.page(caller.scope, request.position, request.limit)
        finally:
            self._kept[ranking.name] = ranking  # its size may have changed

    def erase(self, graph: str, nodes: set[str] | None) -> None:
        for ranking in self._kept.values():
            ranking.erase(graph, nodes)
