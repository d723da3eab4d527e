"""Contexts' rankings, kept for their later pages. A page is cut from the ranking as it was made,
so each item comes once whatever is written or embedded meanwhile."""

import secrets
from collections import OrderedDict
from itertools import islice
from typing import NamedTuple

from ....shared.contracts.search import Coverage, Gathered, Item
from ....shared.errors import NotFound
from ....shared.limits import MAX_CONTEXT_ITEMS
from ....shared.properties import unopened
from ..messages import Ask
from .corpus import Corpus
from .gathering import Entry

_MAX_KEPT_ITEMS = 20 * MAX_CONTEXT_ITEMS
_RANKING_ITEMS = 10  # what a ranking counts for, besides its items


class Ranking(NamedTuple):
    agent: str
    entries: list[Entry]
    complete: bool
    coverage: Coverage


class Rankings:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._kept: OrderedDict[str, Ranking] = OrderedDict()  # idlest first
        self._items = 0

    def keep(self, ranking: Ranking) -> str:
        name = secrets.token_hex(6)
        self._kept[name] = ranking
        self._items += _RANKING_ITEMS + len(ranking.entries)
        while self._items > _MAX_KEPT_ITEMS:
            self._drop(next(iter(self._kept)))
        return name

    def page(self, ask: Ask, name: str, position: int, limit: int) -> Gathered:
        ranking = self._kept.get(name)
        if ranking is None or ranking.agent != ask.agent:
            raise NotFound("the context's cursor has expired: ask again from the first page")
        self._kept.move_to_end(name)
        items = (
            Item(
                at,
                it.graph,
                it.id,
                it.target,
                it.score,
                unopened(it.packed),
                it.version,
                it.partial,
            )
            for at, it in enumerate(ranking.entries[position:], position)
            if self._stands(it, ask.scope)
        )
        page = [*islice(items, limit)]
        return Gathered(name, page, len(ranking.entries), ranking.complete, ranking.coverage)

    def erase(self, graph: str, node: str | None) -> None:
        for name, ranking in [*self._kept.items()]:
            if any(e.graph == graph and node in (None, e.id, e.target) for e in ranking.entries):
                self._drop(name)

    def _stands(self, entry: Entry, scope: int) -> bool:
        if entry.graph not in self._corpus.scopes[scope]:
            return False
        graph = self._corpus.replicas[entry.graph].graph
        if entry.target is None:
            return entry.id in graph.slots
        return graph.link(entry.id, entry.target) is not None

    def _drop(self, name: str) -> None:
        self._items -= _RANKING_ITEMS + len(self._kept.pop(name).entries)
