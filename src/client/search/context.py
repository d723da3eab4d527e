"""Fits the shards' rankings into a budget of tokens.

A page is the longest run from the top of the merged ranking that fits, with no item passed over,
so a position in each shard's ranking is all that a cursor needs. What is checked against the
budget is the finished text, whole: tokens need not add up line by line.
"""

import heapq
import re
from collections.abc import Awaitable, Iterable
from functools import partial

from msgspec import Struct

from ...shared.contracts import search as ops
from ...shared.errors import InvalidRequest
from ...shared.limits import MAX_CONTEXT_ITEMS, MIN_CONTEXT_TOKENS
from ..net.router import Link, Router
from . import layout
from .hits import (
    Options,
    Shards,
    let_vectors_catch_up,
    merge_coverage,
    on_each,
    over_shards,
    prepare,
)
from .tokens import Count, Tokenizer, counter, most_that_fit

DEFAULT_BUDGET = 2000

_SHORT_ITEM_TOKENS = 16  # says how many items to fetch at first
_WIDENING = 4  # if they all fit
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
) -> Context:
    if budget < MIN_CONTEXT_TOKENS:
        raise InvalidRequest(f"a context's budget is at least {MIN_CONTEXT_TOKENS} tokens")
    counted_by, count = counter(tokenizer)
    expected = 1 + budget // _SHORT_ITEM_TOKENS

    async def build(shards: Shards) -> Context:
        positions = None if cursor is None else _positions(cursor, shards)
        query = ops.Query() if positions else await prepare(router, shards, text, options)

        def gather(limit: int, link: Link) -> Awaitable[ops.Gathered]:
            # One item more than a page can take shows where the next page starts.
            fetched = min(limit + 1, MAX_CONTEXT_ITEMS)
            if positions:
                return link.call(ops.GatherMore(shards[link], *positions[link], fetched))
            here = [root for root in roots if router.link_for(root[0]) is link]
            return link.call(ops.Gather(shards[link], query, here, depth, fetched))

        limit = min(expected, MAX_CONTEXT_ITEMS)
        while True:
            pages = await on_each(router, shards, partial(gather, limit))
            context = _Page(pages, limit, count).fit(budget, counted_by)
            if len(context.sources) < limit or not context.cursor or limit == MAX_CONTEXT_ITEMS:
                break
            limit = min(limit * _WIDENING, MAX_CONTEXT_ITEMS)
        coverage = merge_coverage([page.coverage for page in pages], query)
        context.used, context.pending = coverage.used, coverage.pending
        context.notes = coverage.notes
        return context

    async def build_patiently(shards: Shards) -> Context:
        context = await build(shards)
        if context.sources or cursor or not context.pending:
            return context
        await let_vectors_catch_up(router, shards)
        return await build(shards)

    named = [graph for graph, _ in roots] if roots else graphs
    return await over_shards(router, named, options, build_patiently)


def _positions(cursor: str, shards: Shards) -> dict[Link, tuple[str, int]]:
    parts = [_POSITION.fullmatch(part) for part in cursor.split(",")]
    if len(parts) != len(shards) or None in parts:
        raise InvalidRequest(f"{cursor[:80]!r} is not a cursor from this context")
    return {link: (part[1], int(part[2])) for link, part in zip(shards, parts, strict=True) if part}


class _Page:
    def __init__(self, pages: list[ops.Gathered], limit: int, count: Count) -> None:
        self._pages = pages
        self._count = count
        self._complete = all(page.complete for page in pages)
        numbered = ([(at, item) for item in page.items] for at, page in enumerate(pages))
        merged = [*heapq.merge(*numbered, key=lambda pair: -pair[1].score)][:limit]
        self._shards, self._items = [at for at, _ in merged], [item for _, item in merged]
        self._lines: list[str] = []  # only as many as the budget reaches

    def fit(self, budget: int, tokenizer: str) -> Context:
        taken, clipped = self._estimate(budget), False
        while taken and self._count(text := self._text(taken)) > budget:
            taken -= 1
        if not self._items:
            text = self._ending(0)
        elif not taken:  # the start of the first item, or no page would ever get past it
            taken, clipped, text = 1, True, self._clip(budget)
        sources = [
            Source(it.graph, it.id, it.target, it.version, it.score, it.partial or clipped)
            for it in self._items[:taken]
        ]
        omitted, places = self._omitted(taken), zip(self._pages, self._next(taken), strict=True)
        cursor = ",".join(f"{page.ranking}.{at}" for page, at in places) if omitted else None
        cut = bool(omitted or clipped or not self._complete)
        return Context(text, self._count(text), tokenizer, sources, cut, omitted, cursor, [], 0, [])

    def _estimate(self, budget: int) -> int:
        for taken, item in enumerate(self._items):
            same_graph = taken and self._items[taken - 1].graph == item.graph
            line = ("" if same_graph else layout.heading(item.graph)) + layout.line(item)
            self._lines.append(line)
            budget -= self._count(line)
            if budget < 0:
                return taken
        return len(self._lines)

    def _clip(self, budget: int) -> str:
        line, ending = self._lines[0].rstrip(), self._ending(1, clipped=True)

        def start(length: int) -> str:
            return f"{line[:length]}…\n{ending}"

        length = most_that_fit(len(line), budget, lambda at: self._count(start(at)))
        if length is not None:
            return start(length)
        raise InvalidRequest(f"{budget} tokens are too few even to say that the context is cut")

    def _text(self, taken: int) -> str:
        return "".join(self._lines[:taken]) + self._ending(taken)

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
