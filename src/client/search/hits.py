"""One search over several shards."""

import builtins
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial
from typing import Any, Protocol, TypedDict, TypeVar

from msgspec.structs import replace

from ...shared.contracts import search as ops
from ...shared.contracts.search import MAX_QUERY_CHARS
from ...shared.errors import InvalidRequest, LimitExceeded
from ...shared.limits import MAX_WAIT_SECS
from ...shared.times import When, parse_range, parse_time
from ...shared.vectors import FLOAT_BYTES, pack_vector
from ..api.batch import names
from ..api.elements import packed_filter
from ..net.router import Link, Router

R = TypeVar("R")


_CATCH_UP_SECS = 5  # a model process has to start
_FEW_PENDING, _FEW_PENDING_SECS = 256, 2  # so many nodes can be embedded in so many seconds


class Shards(dict[Link, list[str] | None]):
    """The graphs to search on each shard. None means all that the caller may read."""

    def __init__(self, graphs: Mapping[Link, list[str] | None]) -> None:
        super().__init__(graphs)
        self.missing: list[str] = []
        """A sentence for each shard that was out of reach, and has been taken out."""


class _Covered(Protocol):
    """Hits or a context, which both say what their search could not cover."""

    pending: int
    notes: list[str]


A = TypeVar("A", bound=_Covered)


class Options(TypedDict, total=False):
    mode: ops.Mode
    """With "keywords", no vector is made or compared."""
    vector: Iterable[float] | None
    """The caller's own, to compare with those from `set_vector` in place of the model's."""
    neighbours: bool
    """Whether the best hits raise the scores of the nodes near them, as they do by default."""
    type: str | None
    """Finds only nodes of this type."""
    where: Mapping[str, Any] | None
    """A filter on properties, as for `find`."""
    since: When | None
    """Finds only what happened, held or was last written at or after this time."""
    until: When | None
    """Finds only what happened, held or was last written before this time."""
    now: When | None
    """The present, for words such as "last month" and for which facts still hold."""
    profile: bool
    """Whether pinned facts and standing instructions lead a context, as they do by default."""
    wait: bool
    """Wait until the model has loaded and has embedded the searched nodes."""


class Hits(list[ops.Hit]):
    """The hits of a search, best first."""

    used: builtins.list[ops.Method]
    """Whether keywords, vectors or both ranked them."""
    pending: int
    """Searched nodes that have no vector yet, and were judged by their keywords."""
    notes: builtins.list[str]
    """What kept the search from being all that was asked for."""
    missing: builtins.list[str]
    """Those of the notes that name a shard or a graph that was left out."""


async def find(
    router: Router,
    graphs: Iterable[str] | None,
    text: str,
    k: int,
    options: Options,
    subtree: ops.Subtree | None = None,
) -> Hits:
    """Returns the `k` best hits of all shards.

    With a subtree, scores are scaled so that the best match of the text gets its `text_factor`.
    """

    async def ask(shards: Shards) -> Hits:
        query = await prepare(router, shards, text, options)
        if subtree:
            best = await _find(router, shards, query, 1)
            factor = subtree.text_factor / best[0].score if best else 0
            query.subtree = replace(subtree, text_factor=factor)
        return await _find(router, shards, query, k)

    return await over_shards(router, graphs, options, partial(with_vectors, router, ask, bool))


async def _find(router: Router, shards: Shards, query: ops.Query, k: int) -> Hits:
    answers = await on_each(
        router, shards, lambda link: link.call(ops.Search(shards[link], query, k))
    )
    found = (hit for answer in answers for hit in answer.hits)
    hits = Hits(sorted(found, key=lambda hit: -hit.score)[:k])
    coverage = merge_coverage([answer.coverage for answer in answers], query, shards)
    hits.used, hits.pending, hits.notes = coverage.used, coverage.pending, coverage.notes
    hits.missing = coverage.missing
    return hits


async def reembed(router: Router, graphs: Iterable[str] | None, wait: bool) -> int:
    return await over_shards(router, graphs, {}, lambda shards: _reembed(router, shards, wait))


async def _reembed(router: Router, shards: Shards, wait: bool) -> int:
    counts = await router.gather([link.call(ops.Reembed(shards[link])) for link in shards])
    if wait:
        await _await_vectors(router, shards)
    return sum(counts)


async def over_shards(
    router: Router,
    graphs: Iterable[str] | None,
    options: Options,
    ask: Callable[[Shards], Awaitable[R]],
) -> R:
    """Runs `ask` on the shards that hold the graphs, and again if they move meanwhile.

    Iterators among the arguments are read into lists first, so that they survive a second try.
    """
    named = None if graphs is None else names(graphs)
    if isinstance(vector := options.get("vector"), Iterator):
        options["vector"] = list(vector)
    return await router.whole(lambda: ask(_shards_of(router, named)))


def _shards_of(router: Router, graphs: Iterable[str] | None) -> Shards:
    if graphs is None:
        return Shards(dict.fromkeys(router.links))
    named: dict[Link, list[str]] = {}
    for name in dict.fromkeys(graphs):
        named.setdefault(router.link_for(name), []).append(name)
    return Shards({link: named[link] for link in router.links if link in named})


async def on_each(router: Router, shards: Shards, ask: Callable[[Link], Awaitable[R]]) -> list[R]:
    """Returns each shard's answer. A search of all graphs leaves out shards that are down."""
    if len(shards) == 1:
        return [await ask(*shards)]
    if None not in shards.values():
        return await router.gather([*map(ask, shards)])

    async def answer_of(link: Link) -> tuple[Link, R]:
        return link, await ask(link)

    answers, missing = await router.reachable([*map(answer_of, shards)])
    shards.missing += missing
    for link in shards.keys() - dict(answers):
        del shards[link]
    return [answer for _, answer in answers]


async def prepare(router: Router, shards: Shards, text: str, options: Options) -> ops.Query:
    """Returns the query to send, after waiting for vectors and adding up the shards' statistics."""
    if unknown := options.keys() - Options.__annotations__:
        raise TypeError(
            f"unknown option {min(unknown)!r}; known: {', '.join(Options.__annotations__)}"
        )
    if len(text) > MAX_QUERY_CHARS:
        raise LimitExceeded(f"a query has at most {MAX_QUERY_CHARS} characters")
    vector, since, until = options.get("vector"), options.get("since"), options.get("until")
    query = ops.Query(
        text,
        b"" if vector is None else pack_vector(vector),
        options.get("mode", "hybrid"),
        options.get("neighbours", True),
        packed_filter(options.get("type"), options.get("where")),
        *parse_range(since, until),
        now=_as_text(options.get("now")),
    )
    if options.get("wait") and query.mode == "hybrid" and not query.vector:
        await _await_vectors(router, shards)
    if len(shards) > 1 and text:
        parts = await on_each(
            router, shards, lambda link: link.call(ops.CountTerms(shards[link], text))
        )
        holders = sum((Counter(part.holders) for part in parts), Counter[str]())
        nodes, terms = sum(part.nodes for part in parts), sum(part.terms for part in parts)
        query.statistics = ops.Statistics(nodes, terms, dict(holders))
    return query


def _as_text(now: When | None) -> str:
    """Returns the present with the caller's offset from UTC, which says when their days begin."""
    if not (isinstance(now, datetime) and now.tzinfo):
        now = (parse_time(now) or datetime.now()).astimezone()
    return now.isoformat()


def merge_coverage(parts: list[ops.Coverage], query: ops.Query, shards: Shards) -> ops.Coverage:
    """Returns the shards' coverages as one. Raises if no node has a vector of the query's size."""
    missing = [*shards.missing, *(sentence for part in parts for sentence in part.missing)]
    whole = ops.Coverage(
        sorted({method for part in parts for method in part.used}),
        sum(part.pending for part in parts),
        sorted({size for part in parts for size in part.dimensions}),
        [*dict.fromkeys(note for part in parts for note in part.notes), *missing],
        missing,
    )
    if whole.pending:
        whole.notes.append(f"nodes that have no vector yet: {whole.pending}")
    if query.vector and query.mode == "hybrid":
        size = len(query.vector) // FLOAT_BYTES
        others = " or ".join(str(other) for other in whole.dimensions if other != size)
        if not whole.dimensions:
            whole.notes.append("no searched node has a caller's vector: see `set_vector`")
        elif size not in whole.dimensions:
            raise InvalidRequest(
                f"the query's vector has {size} dimensions, and the searched nodes' have {others}"
            )
        elif others:
            whole.notes.append(f"vectors of {others} dimensions were not compared")
    return whole


async def with_vectors(
    router: Router,
    ask: Callable[[Shards], Awaitable[A]],
    is_useful: Callable[[A], bool],
    shards: Shards,
) -> A:
    """Runs `ask`, and once more after a short wait if vectors were lacking.

    It waits if only a few nodes lack theirs, or if nothing useful was found without them. The
    latter includes the case that the model is still loading.
    """
    answer = await ask(shards)
    is_loading = ops.MODEL_LOADING in answer.notes
    if not (answer.pending or is_loading):
        return answer
    useful = is_useful(answer)
    if useful and (answer.pending > _FEW_PENDING or is_loading):
        return answer
    wait = _FEW_PENDING_SECS if useful else _CATCH_UP_SECS
    await on_each(router, shards, lambda link: link.call(ops.AwaitVectors(shards[link], wait)))
    return await ask(shards)


async def _await_vectors(router: Router, shards: Shards) -> None:
    async def wait(link: Link) -> None:
        while not await link.call(ops.AwaitVectors(shards[link], MAX_WAIT_SECS)):
            pass

    await on_each(router, shards, wait)
