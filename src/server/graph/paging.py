"""The one rule for where a page of a long result ends."""

from collections.abc import Iterable
from math import inf
from time import monotonic
from typing import Generic, TypeVar

from ...shared.contracts.records import Listing
from ...shared.limits import MAX_PAGE_BYTES

T = TypeVar("T")


class Page(Generic[T]):
    """Collects the items of one page, and says when it is full.

    A page is full once it has `limit` items, has counted more than `MAX_PAGE_BYTES`, or has been
    open for `seconds`. It is never full before its first `add` or `skip`, so a listing always
    advances. The usual loop asks before each candidate, which spares the caller an empty last page:

        page = Page[Node](request.limit)
        for node in candidates:
            if page.is_full:
                return page.listing(cursor=node.id)
            page.add(node, size)
        return page.listing()
    """

    def __init__(self, limit: float = inf, *, seconds: float | None = None) -> None:
        self.items: list[T] = []
        self.is_full = False
        self._limit = limit
        self._bytes_left = MAX_PAGE_BYTES
        self._deadline = None if seconds is None else monotonic() + seconds

    @staticmethod
    def fits(size: int) -> bool:
        """Whether one page can hold this many bytes."""
        return size <= MAX_PAGE_BYTES

    def add(self, item: T, size: int) -> None:
        """Put an item of about `size` bytes on the page. This works on a full page too."""
        self.items.append(item)
        self._bytes_left -= size
        if self._bytes_left < 0 or len(self.items) >= self._limit:
            self.is_full = True
        elif self._deadline is not None:
            self.is_full = monotonic() > self._deadline

    def skip(self, size: int = 0) -> None:
        """Count a candidate that was read and left out, so that a filter's work is bounded too."""
        self._bytes_left -= size
        if self._bytes_left < 0 or (self._deadline is not None and monotonic() > self._deadline):
            self.is_full = True

    def listing(self, cursor: str | None = None, missing: Iterable[str] = ()) -> Listing[T]:
        """Return the page as a result. Without a cursor, it is the last page."""
        return Listing(self.items, cursor, sorted(missing))
