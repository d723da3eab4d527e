"""Builds a context: merges the shards' rankings, and fits their lines into a budget of tokens.

A page is the longest run from the top of the merged ranking that fits. No item is passed over, so
a cursor needs only a position in each shard's ranking. Lines are counted one by one to find how
many fit, and then the finished text is counted whole, because tokens need not add up line by line.
"""

import heapq
import re
from collections.abc import Awaitable, Hashable, Iterable
from functools import partial
from math import ceil

from msgspec import Struct

from ...shared.contracts import search as ops
from ...shared.contracts.search import MAX_CONTEXT_ITEMS, MIN_CONTEXT_TOKENS
from ...shared.errors import InvalidRequest
from ...shared.properties import Properties
from ...shared.times import parse_time
from ..api.batch import names
from ..net.router import Link, Router
from .hits import Options, Shards, merge_coverage, on_each, over_shards, prepare, with_vectors
from .layout import Layout, Line, arranged, conversation_of, cut_mark
from .tokens import Count, Tokenizer, cached, counter, most_that_fit

# The first fetch asks for enough items of this size to fill the budget. Edges' lines are short, and
# a second fetch would repeat all the work.
_SHORT_ITEM_TOKENS = 21
_PROFILE_SHARE = 0.25  # of the budget, for pinned facts and standing instructions
_WIDENING = 1.5  # if they all fit, the next asks for this many times what would fill the budget
_LEAST_FILLED = 0.8  # a page that fills less of its budget also shows the start of the next item
_LEAST_PREVIEW_CHARS = 32
_LEFT_OUT = "-"  # stands in a cursor for a shard that could not be reached
_POSITION = re.compile(r"([0-9a-f]{1,32})\.([0-9]{1,9})")


class Source(Struct):
    """Where one line of a context came from."""

    graph: str
    """The graph that holds the node or edge."""
    id: str
    """The node's full id, or the id of the edge's source."""
    target: str | None
    """The id of the edge's target. None for a node."""
    version: int
    """The graph's version when the node was last written. Zero for an edge."""
    score: float
    """How well it matches. Higher is better."""
    partial: bool
    """Whether the line holds less than all the properties."""
    label: str
    """What stands in the brackets at the start of the line, and so what a model will cite."""
    properties: Properties
    """The properties that the line was made from, as they are stored."""


class Context(Struct):
    """Text for a prompt, and where each of its lines came from."""

    text: str
    """The lines, best first."""
    tokens: int
    """The size of the text, which is never over the budget."""
    tokenizer: str
    """What counted the tokens."""
    sources: list[Source]
    """One for each line of a node or an edge, in the same order."""
    cut: bool
    """Whether anything was left out."""
    omitted: int
    """How many items are left for later pages. There may be more if the cut mark has a `+`."""
    cursor: str | None
    """Gets the next page. None on the last page."""
    used: list[ops.Method]
    """Whether keywords, vectors or both ranked the items."""
    pending: int
    """How many of the searched nodes have no vector yet."""
    notes: list[str]
    """What kept the search from doing all that was asked."""
    missing: list[str]
    """The notes that name a shard or a graph that was left out."""

    def __str__(self) -> str:
        return self.text

    def cited(self, answer: str) -> list[Source]:
        """Returns the sources whose labels a model's answer cites in brackets, such as `[api]`."""
        nodes = (source for source in self.sources if source.target is None)
        return [source for source in nodes if f"[{source.label}]" in answer]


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
    """Returns one page of the context for a query, or for the nodes around `roots`.

    The profile leads the first page, and the ranking does not repeat what it shows.
    """
    if budget < MIN_CONTEXT_TOKENS:
        raise InvalidRequest(f"a context's budget is at least {MIN_CONTEXT_TOKENS} tokens")
    counted_by, count = counter(tokenizer)
    shown = None if fields is None else [*names(fields)]
    named = [graph for graph, _ in roots] if roots else None if graphs is None else names(graphs)
    one_graph = named is not None and len({*named}) == 1
    with_profile = options.get("profile", True)
    now = parse_time(options.get("now"))
    expected = 1 + budget // _SHORT_ITEM_TOKENS
    profile_keys: set[tuple[str, str, str | None]] = set()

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
            return link.call(
                ops.Gather(shards[link], query, here, depth, fetched, shown, with_profile)
            )

        limit = min(expected, MAX_CONTEXT_ITEMS)
        while True:
            pages = await on_each(router, shards, partial(gather, limit))
            layout = Layout(names_graphs=not one_graph, shows_links=bool(roots), now=now)
            page = _Page(pages, limit, layout, count, budget)
            profile = [item for each in pages for item in each.profile]
            profile_keys.update(map(_key, profile))
            if not cursor:
                page.add_profile(profile)
            context = page.finish(counted_by)
            if page.taken < limit or not context.cursor or limit == MAX_CONTEXT_ITEMS:
                break
            would_fill = limit * budget / max(context.tokens, 1)
            limit = min(ceil(would_fill * _WIDENING), MAX_CONTEXT_ITEMS)
        coverage = merge_coverage([each.coverage for each in pages], query, shards)
        context.used, context.pending = coverage.used, coverage.pending
        context.notes, context.missing = coverage.notes, coverage.missing
        if context.cursor:
            by_link = dict(zip(shards, context.cursor.split(","), strict=True))
            context.cursor = ",".join(by_link.get(link, _LEFT_OUT) for link in asked)
        return context

    def is_useful(context: Context) -> bool:
        return any((it.graph, it.id, it.target) not in profile_keys for it in context.sources)

    ask = build if cursor else partial(with_vectors, router, build, is_useful)
    return await over_shards(router, named, options, ask)


def _positions(cursor: str, shards: Shards) -> dict[Link, tuple[str, int]]:
    """Returns each shard's ranking and position from a cursor, and removes from `shards` those
    that the first page could not reach."""
    entries = cursor.split(",")
    parts = {link: _POSITION.fullmatch(it) for link, it in zip(shards, entries, strict=False)}
    positions = {link: (part[1], int(part[2])) for link, part in parts.items() if part}
    if not positions or {len(entries), len(positions) + entries.count(_LEFT_OUT)} != {len(shards)}:
        raise InvalidRequest(f"{cursor[:80]!r} is not a cursor from this context")
    for link in shards.keys() - positions:
        del shards[link]
    return positions


class _Page:
    """One page of a context: the profile, and then as much of the merged ranking as fits."""

    def __init__(
        self,
        rankings: list[ops.Gathered],
        limit: int,
        layout: Layout,
        count: Count,
        budget: int,
    ) -> None:
        self.taken = 0
        """How many items of the merged ranking the page has used up."""
        self._rankings, self._layout, self._budget = rankings, layout, budget
        self._count = cached(count)
        self._complete = all(ranking.complete for ranking in rankings)
        numbered = ([(at, item) for item in it.items] for at, it in enumerate(rankings))
        merged = [*heapq.merge(*numbered, key=lambda pair: -pair[1].score)][:limit]
        self._shards, self._items = [at for at, _ in merged], [item for _, item in merged]
        self._lines: list[Line | None] = []  # of the first items; None for one that is not shown
        self._profile_text = ""
        self._profile_lines: list[Line] = []
        self._in_profile: set[tuple[str, str, str | None]] = set()
        self._is_profile_cut = False

    def add_profile(self, items: list[ops.Item]) -> None:
        """Adds the profile's first items, up to its share of the budget."""
        lines = [line for item in items if (line := self._layout.line(item))]

        def text_of(number: int) -> str:
            ending = cut_mark(len(lines) - number, True, False)
            return f"Keep in mind:\n{self._layout.text(lines[:number])}{ending}"

        room = int(_PROFILE_SHARE * self._budget)
        # Every line has a token or more, so no more than `room` of them can fit.
        number = most_that_fit(min(len(lines), room) + 1, room, lambda n: self._count(text_of(n)))
        self._is_profile_cut |= (number or 0) < len(lines)
        if number:
            self._profile_text += text_of(number)
            self._profile_lines += lines[:number]
            self._in_profile.update(_key(line.item) for line in lines[:number])

    def finish(self, tokenizer: str) -> Context:
        """Fills the rest of the budget from the ranking, and returns the page."""
        (taken, text), clipped = self._most_that_fit(), False
        following = self._lines[taken] if taken < len(self._lines) else None
        if following and not (self._profile_lines or any(self._lines[:taken])):
            # The first line is too long. It is clipped, or else no page would ever get past it.
            taken, clipped = taken + 1, True
            text = self._clipped(following, taken)
        elif following and self._count(text) < _LEAST_FILLED * self._budget:
            text = self._with_preview(following, taken) or text
        sources = [_source(line, clipped) for line in self._profile_lines + self._shown(taken)]
        self.taken, omitted = taken, self._omitted(taken)
        positions = zip(self._rankings, self._next_positions(taken), strict=True)
        cursor = ",".join(f"{it.ranking}.{at}" for it, at in positions) if omitted else None
        cut = bool(omitted or clipped or self._is_profile_cut or not self._complete)
        tokens = self._count(text)
        return Context(text, tokens, tokenizer, sources, cut, omitted, cursor, [], 0, [], [])

    def _most_that_fit(self) -> tuple[int, str]:
        """Returns how many items of the ranking fit with the cut mark, and the page with them."""
        taken = self._write_lines()
        while (tokens := self._count(text := self._text(taken))) > self._budget and taken:
            taken -= max(1, int(taken * (1 - self._budget / tokens)))
        return taken, text

    def _write_lines(self) -> int:
        """Writes lines until their sizes add up to more than the budget. Returns how many items
        came before that one."""
        room = self._budget - self._count(self._profile_text)
        last: ops.Item | None = None
        last_in_conversation: dict[Hashable, ops.Item] = {}
        for taken, item in enumerate(self._items):
            is_skipped = _key(item) in self._in_profile
            self._lines.append(line := None if is_skipped else self._layout.line(item))
            if line is None:
                continue
            # A message joins its conversation's other lines, and any other line goes last.
            before = last_in_conversation.get(conversation := conversation_of(item))
            room -= self._count(self._layout.headings(item, before or last) + line.text)
            if room < 0:
                return taken
            last = last if before else item
            if conversation:
                last_in_conversation[conversation] = item
        return len(self._items)

    def _clipped(self, line: Line, taken: int) -> str:
        ending = f"…\n{self._cut_mark(taken, clipped=True)}"
        if text := self._longest("", self._layout.text([line]), ending, 0):
            return text
        raise InvalidRequest(f"{self._budget} tokens are too few even to say that the text is cut")

    def _with_preview(self, following: Line, taken: int) -> str | None:
        """Returns the page with the start of the line that the next page will begin with."""
        start, ending = f"{self._body(taken)}[next: ", f"…]\n{self._cut_mark(taken)}"
        return self._longest(start, following.text, ending, _LEAST_PREVIEW_CHARS)

    def _longest(self, start: str, middle: str, end: str, least: int) -> str | None:
        """Joins the three texts, with as much of the middle one as fits. Returns None if fewer
        than `least` of its characters do."""
        middle, room = middle.rstrip(), self._budget - self._count(start)
        length = most_that_fit(len(middle), room, lambda at: self._count(middle[:at] + end))
        for at in reversed(range(least, (length if length is not None else -1) + 1)):
            if self._count(text := start + middle[:at] + end) <= self._budget:
                return text
        return None

    def _text(self, taken: int) -> str:
        return self._body(taken) + self._cut_mark(taken)

    def _body(self, taken: int) -> str:
        ranked = self._layout.text(self._shown(taken))
        # A blank line shows where the profile ends.
        return "\n".join(filter(None, [self._profile_text, ranked]))

    def _shown(self, taken: int) -> list[Line]:
        return arranged(filter(None, self._lines[:taken]))

    def _cut_mark(self, taken: int, clipped: bool = False) -> str:
        return cut_mark(self._omitted(taken), self._complete, clipped)

    def _next_positions(self, taken: int) -> list[int]:
        """Returns the position of each shard's first item that is not on this page."""
        shards = self._shards[:taken]
        rests = (it.items[shards.count(at) :] for at, it in enumerate(self._rankings))
        return [
            rest[0].position if rest else ranking.total
            for ranking, rest in zip(self._rankings, rests, strict=True)
        ]

    def _omitted(self, taken: int) -> int:
        return sum(ranking.total for ranking in self._rankings) - sum(self._next_positions(taken))


def _key(item: ops.Item) -> tuple[str, str, str | None]:
    return item.graph, item.id, item.target


def _source(line: Line, clipped: bool) -> Source:
    it = line.item
    partial = it.partial or clipped
    return Source(
        it.graph, it.id, it.target, it.version, it.score, partial, line.label, it.properties
    )
