"""Fits the shards' rankings into a budget of tokens.

A page is the longest run from the top of the merged ranking that fits, with no item passed over,
so a position in each shard's ranking is all that a cursor needs. What is checked against the
budget is the finished text, whole: tokens need not add up line by line.
"""

import heapq
import re
from collections.abc import Awaitable, Iterable
from functools import cache, partial

from msgspec import Struct

from ...shared.contracts import search as ops
from ...shared.contracts.search import MAX_CONTEXT_ITEMS, MIN_CONTEXT_TOKENS
from ...shared.errors import InvalidRequest
from ..api.batch import names
from ..net.router import Link, Router
from . import layout
from .hits import Options, Shards, merge_coverage, on_each, over_shards, prepare, with_vectors
from .tokens import Count, Tokenizer, counter, most_that_fit

DEFAULT_BUDGET = 2000

_SHORT_ITEM_TOKENS = 16  # says how many items to fetch at first
_WIDENING = 4  # if they all fit
_LEAST_FILLED = 0.8  # of the budget; short of that, the next item is previewed
_LEAST_PREVIEW_CHARS = 32
_LEFT_OUT = "-"  # in a cursor, for a shard that was out of reach
_POSITION = re.compile(r"([0-9a-f]{1,32})\.([0-9]{1,9})")


class Source(Struct):
    """Where a line of a context came from."""

    graph: str
    id: str
    target: str | None
    """Set for an edge, whose source is `id`."""
    version: int
    """The graph's version when the node was last written. Zero for an edge."""
    score: float
    partial: bool
    """Whether the line holds less than all the properties."""


class Context(Struct):
    text: str
    tokens: int
    tokenizer: str
    sources: list[Source]
    """One for each node's or edge's line, in order."""
    cut: bool
    omitted: int
    """Items that are left for later pages: at least so many, if the cut mark has a `+`."""
    cursor: str | None
    used: list[ops.Method]
    pending: int
    notes: list[str]
    missing: list[str]

    def __str__(self) -> str:
        return self.text


async def build_context(
    router: Router,
    graphs: Iterable[str] | None,
    text: str,
    roots: list[tuple[str, str]],
    depth: int,
    budget: int,
    tokenizer: Tokenizer,
    cursor: str | None,
    options: Options,
    fields: Iterable[str] | None = None,
) -> Context:
    if budget < MIN_CONTEXT_TOKENS:
        raise InvalidRequest(f"a context's budget is at least {MIN_CONTEXT_TOKENS} tokens")
    counted_by, count = counter(tokenizer)
    shown = None if fields is None else [*names(fields)]
    expected = 1 + budget // _SHORT_ITEM_TOKENS

    async def build(shards: Shards) -> Context:
        asked = router.links if None in shards.values() else [*shards]
        positions = None if cursor is None else _positions(cursor, shards)
        query = ops.Query() if positions else await prepare(router, shards, text, options)

        def gather(limit: int, link: Link) -> Awaitable[ops.Gathered]:
            # One item more than a page can take shows where the next page starts.
            fetched = min(limit + 1, MAX_CONTEXT_ITEMS)
            if positions:
                return link.call(ops.GatherMore(shards[link], *positions[link], fetched))
            here = [root for root in roots if router.link_for(root[0]) is link]
            return link.call(ops.Gather(shards[link], query, here, depth, fetched, shown))

        limit = min(expected, MAX_CONTEXT_ITEMS)
        while True:
            pages = await on_each(router, shards, partial(gather, limit))
            page = _Page(pages, limit, count)
            context = page.fit(budget, counted_by)
            if page.taken < limit or not context.cursor or limit == MAX_CONTEXT_ITEMS:
                break
            limit = min(limit * _WIDENING, MAX_CONTEXT_ITEMS)
        coverage = merge_coverage([each.coverage for each in pages], query, shards)
        context.used, context.pending = coverage.used, coverage.pending
        context.notes, context.missing = coverage.notes, coverage.missing
        if context.cursor:
            places = dict(zip(shards, context.cursor.split(","), strict=True))
            context.cursor = ",".join(places.get(link, _LEFT_OUT) for link in asked)
        return context

    def is_useful(context: Context) -> bool:
        return bool(context.sources)

    named = [graph for graph, _ in roots] if roots else graphs
    ask = build if cursor else partial(with_vectors, router, build, is_useful)
    return await over_shards(router, named, options, ask)


def _positions(cursor: str, shards: Shards) -> dict[Link, tuple[str, int]]:
    """It takes out of `shards` those that the first page went without."""
    places = cursor.split(",")
    parts = {link: _POSITION.fullmatch(it) for link, it in zip(shards, places, strict=False)}
    positions = {link: (part[1], int(part[2])) for link, part in parts.items() if part}
    if not positions or {len(places), len(positions) + places.count(_LEFT_OUT)} != {len(shards)}:
        raise InvalidRequest(f"{cursor[:80]!r} is not a cursor from this context")
    for link in shards.keys() - positions:
        del shards[link]
    return positions


class _Page:
    def __init__(self, pages: list[ops.Gathered], limit: int, count: Count) -> None:
        self._pages = pages
        self._count = cache(count)
        self._complete = all(page.complete for page in pages)
        numbered = ([(at, item) for item in page.items] for at, page in enumerate(pages))
        merged = [*heapq.merge(*numbered, key=lambda pair: -pair[1].score)][:limit]
        self._shards, self._items = [at for at, _ in merged], [item for _, item in merged]
        self._lines: dict[int, str] = {}  # only as many as the budget reaches
        self.taken = 0

    def fit(self, budget: int, tokenizer: str) -> Context:
        taken = self._most_that_fit(budget)
        text, clipped = self._text(taken), False
        if self._items and not taken:  # the start of the first item, or no page would get past it
            taken, clipped, text = 1, True, self._clipped(budget)
        elif taken < len(self._items) and self._count(text) < _LEAST_FILLED * budget:
            text = self._with_preview(taken, budget) or text
        sources = [
            Source(it.graph, it.id, it.target, it.version, it.score, it.partial or clipped)
            for it in layout.arranged(self._items[:taken])
        ]
        self.taken, tokens = taken, self._count(text)
        omitted, places = self._omitted(taken), zip(self._pages, self._next(taken), strict=True)
        cursor = ",".join(f"{page.ranking}.{at}" for page, at in places) if omitted else None
        cut = bool(omitted or clipped or not self._complete)
        return Context(text, tokens, tokenizer, sources, cut, omitted, cursor, [], 0, [], [])

    def _most_that_fit(self, budget: int) -> int:
        def tokens_of(taken: int) -> int:
            return self._count(self._text(taken))

        reach = 16
        while reach < len(self._items) and tokens_of(reach) <= budget:
            reach *= 2
        return most_that_fit(min(reach, len(self._items)) + 1, budget, tokens_of) or 0

    def _clipped(self, budget: int) -> str:
        item, ending = self._items[0], self._ending(1, clipped=True)
        whole = layout.headings(item, None) + layout.line(item)
        if text := self._longest("", whole, f"…\n{ending}", budget, 0):
            return text
        raise InvalidRequest(f"{budget} tokens are too few even to say that the context is cut")

    def _with_preview(self, taken: int, budget: int) -> str | None:
        """With the start of the item that the next page begins with."""
        body, line = (
            self._body(layout.arranged(self._items[:taken])),
            layout.line(self._items[taken]),
        )
        ending = f"…]\n{self._ending(taken)}"
        return self._longest(f"{body}[next: ", line, ending, budget, _LEAST_PREVIEW_CHARS)

    def _longest(self, start: str, middle: str, end: str, budget: int, least: int) -> str | None:
        """With as much of the middle as fits, if that is at least `least` characters."""
        middle = middle.rstrip()
        length = most_that_fit(
            len(middle), budget, lambda at: self._count(start + middle[:at] + end)
        )
        return None if length is None or length < least else start + middle[:length] + end

    def _text(self, taken: int) -> str:
        return self._body(layout.arranged(self._items[:taken])) + self._ending(taken)

    def _body(self, items: list[ops.Item]) -> str:
        for item in items:
            if id(item) not in self._lines:
                self._lines[id(item)] = layout.line(item)
        pairs = zip(items, [None, *items], strict=False)
        return "".join(layout.headings(it, before) + self._lines[id(it)] for it, before in pairs)

    def _ending(self, taken: int, clipped: bool = False) -> str:
        return layout.ending(self._omitted(taken), self._complete, clipped)

    def _next(self, taken: int) -> list[int]:
        """The position of each shard's first item that is not taken."""
        shards = self._shards[:taken]
        rests = (page.items[shards.count(at) :] for at, page in enumerate(self._pages))
        return [
            rest[0].position if rest else page.total
            for page, rest in zip(self._pages, rests, strict=True)
        ]

    def _omitted(self, taken: int) -> int:
        return sum(page.total for page in self._pages) - sum(self._next(taken))
