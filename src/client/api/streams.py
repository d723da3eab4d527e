"""Pages, iterators over listings, and live feeds."""

from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Iterable, Sequence
from typing import Any, Generic, Self, TypeVar

from msgspec.structs import replace

from ...shared.contracts.base import Request
from ...shared.contracts.feeds import Feed, GetEpoch, Poll, check_epoch
from ...shared.contracts.records import Listing
from ...shared.errors import AccessDenied, AuthError, EpigraphError, NotFound, ShardUnavailable
from ...shared.limits import MAX_PAGE_ITEMS, MAX_WAIT_SECS
from ..net.router import Link, Router
from .modes import run_now

T = TypeVar("T")
S = TypeVar("S")

GRAPHS_AT_ONCE = 16


class Page(list[T]):
    """A list of results, with the `cursor` for the next page, which is None on the last."""

    cursor: str | None = None
    missing: Sequence[str] = ()
    """A sentence for each unreachable shard or damaged channel whose items are not included."""


def partial_page(items: Iterable[T], missing: Iterable[str]) -> Page[T]:
    """Return a page that lacks some items, and log a warning for programs that do not check."""
    page = Page(items)
    page.missing = list(dict.fromkeys(missing))
    for sentence in page.missing:
        import logging  # slow to import, for the many programs that miss nothing

        logging.getLogger("epigraph").warning("the result is incomplete: %s", sentence)
    return page


async def read_page(
    link: Link, request: Request[Listing[T]], limit: int | None, cursor: str | None = None
) -> Page[T]:
    """Return up to `limit` items of a listing, or all of them, in as many calls as that takes."""
    page: Page[T] = Page()
    while True:
        sizing = {} if limit is None else {"limit": min(limit - len(page), MAX_PAGE_ITEMS)}
        listing = await link.call(replace(request, cursor=cursor, **sizing))
        page += listing.items
        page.missing = [*page.missing, *listing.missing]
        page.cursor = cursor = listing.cursor
        if cursor is None or (limit is not None and len(page) >= limit):
            return page


async def read_everywhere(router: Router, request: Request[Listing[T]]) -> list[T]:
    """Return a whole listing from every shard. It fails if one cannot be reached."""
    pages = await router.whole(
        lambda: router.gather([read_page(link, request, None) for link in router.links])
    )
    return [item for page in pages for item in page]


async def read_reachable(
    router: Router, request: Request[Listing[T]], key: Callable[[T], Any] | None = None
) -> Page[T]:
    """Return a whole listing from every reachable shard, sorted by `key` if there is one."""
    items, missing = await gather_listing(router, request)
    return partial_page(sorted(items, key=key) if key else items, missing)


async def gather_listing(router: Router, request: Request[Listing[T]]) -> tuple[list[T], list[str]]:
    """Return a listing's items from the reachable shards, and a sentence for each gap."""
    pages, missing = await router.whole(
        lambda: router.reachable([read_page(link, request, None) for link in router.links])
    )
    missing += [sentence for page in pages for sentence in page.missing]
    return [item for page in pages for item in page], missing


async def read_each(
    router: Router, graphs: Sequence[str], read: Callable[[str], Awaitable[T]], missing: list[str]
) -> dict[str, T]:
    """Return what `read` gives for each graph that answers. See `read_in_batches`."""
    batches = read_in_batches(router, graphs, read, missing)
    return {graph: it async for batch in batches for graph, it in batch.items()}


async def read_in_batches(
    router: Router, graphs: Sequence[str], read: Callable[[str], Awaitable[T]], missing: list[str]
) -> AsyncIterator[dict[str, T]]:
    """Call `read` for a few graphs at a time, and yield each batch's results by graph.

    A graph that has gone since it was listed, or that the caller may no longer read, is left out.
    So is one that fails, and a sentence about it is added to `missing`.
    """
    down: dict[Link, ShardUnavailable] = {}  # asking these again would only fail again, and slowly

    async def read_one(graph: str) -> dict[str, T]:
        shard = router.link_for(graph)
        failure: EpigraphError | None = down.get(shard)
        if failure is None:
            try:
                return {graph: await read(graph)}
            except (AccessDenied, NotFound):
                return {}
            except AuthError:
                raise
            except ShardUnavailable as error:
                failure = down[shard] = error
            except EpigraphError as error:
                failure = error
        missing.append(f"graph {graph!r} was left out: {failure}")
        return {}

    for start in range(0, len(graphs), GRAPHS_AT_ONCE):
        found = await router.gather([*map(read_one, graphs[start : start + GRAPHS_AT_ONCE])])
        yield {graph: it for one in found for graph, it in one.items()}


class Stream(Generic[T]):
    """An iterator for `async for`, or for `for` on a blocking client.

    It fetches more only when its buffer is empty, and cancelling a wait for an item loses nothing.
    """

    def __init__(self, fetch: Callable[[], Awaitable[tuple[list[T], bool]]]) -> None:
        self._fetch = fetch
        self._items: deque[T] = deque()
        self._ended = False
        self._fetching = False

    def __aiter__(self) -> Self:
        return self

    def __iter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        if self._items or await self._refill():
            return self._items.popleft()
        raise StopAsyncIteration

    def __next__(self) -> T:
        if len(self._items) > 0 or run_now(self._refill()):
            return self._items.popleft()
        raise StopIteration

    async def _refill(self) -> bool:
        if self._fetching:  # both would ask for the same items
            raise RuntimeError("a stream has one reader at a time")
        self._fetching = True
        try:
            while not (self._items or self._ended):
                items, self._ended = await self._fetch()
                self._items.extend(items)
        finally:
            self._fetching = False
        return bool(self._items)


def listing_stream(link: Link, request: Request[Listing[T]]) -> Stream[T]:
    async def fetch() -> tuple[list[T], bool]:
        nonlocal request
        listing = await link.call(request)
        request = replace(request, cursor=listing.cursor)
        return listing.items, listing.cursor is None

    return Stream(fetch)


class Follower(Stream[T]):
    """A live feed, which starts at a position that it asks the daemon for when it is created.

    A blocking client waits for that position. With an async client, await the follower to be sure
    that it sees every write that is made afterwards.
    """

    def __init__(
        self, router: Router, locate: Request[S], first_poll: Callable[[S], Poll[Feed[T]]]
    ) -> None:
        super().__init__(self._poll)
        self._router = router
        self._locate, self._first_poll = locate, first_poll
        self._request: Poll[Feed[T]] | None = None
        self._locating: Awaitable[S] | None = None
        self._epoch = 0
        if router.blocking:
            run_now(self._start())
        else:
            self._ask_for_start()

    def __await__(self) -> Generator[Any, None, Self]:
        yield from self._start().__await__()
        return self

    async def _start(self) -> Poll[Feed[T]]:
        if self._request is None:
            start = await self._find_start()
            self._request = replace(self._first_poll(start), wait=MAX_WAIT_SECS)
        return self._request

    def _ask_for_start(self) -> Awaitable[Any]:
        from asyncio import ensure_future

        answer = ensure_future(self._with_epoch(self._router.call(self._locate)))
        self._locating = answer
        # Retrieve any error, so that asyncio does not warn about a feed that is never read.
        answer.add_done_callback(lambda _: answer.cancelled() or answer.exception())
        return answer

    async def _with_epoch(self, locating: Awaitable[Any]) -> Any:
        start = await locating
        self._epoch = await self._router.call(GetEpoch(self._locate.graph))
        return start

    async def _find_start(self) -> Any:
        if self._router.blocking:
            return await self._with_epoch(self._router.call(self._locate))
        from asyncio import shield

        try:
            # Asking again after a cancelled wait would skip events.
            return await shield(self._locating or self._ask_for_start())
        except Exception:
            self._locating = None
            raise

    async def _poll(self) -> tuple[list[T], bool]:
        request = await self._start()
        feed = await self._router.call(request)
        check_epoch(request.graph, self._epoch, feed)
        self._request = replace(request, after=feed.cursor)
        return feed.items, feed.ended
