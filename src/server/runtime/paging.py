"""Listings that are ordered by name, where the cursor is the last name given."""

import heapq
from collections.abc import Iterable

from ...shared.contracts.records import Listing


def page_of_names(names: Iterable[str], limit: int, cursor: str | None) -> Listing[str]:
    """Return the first `limit` names after the cursor, sorted. `names` may be in any order."""
    page = heapq.nsmallest(limit, {name for name in names if name > (cursor or "")})
    return Listing(page, page[-1] if len(page) == limit else None)
