"""Finding the items of LangGraph's store. `apps/langgraph/entries.py` says how they are stored."""

from functools import lru_cache
from typing import Annotated

from msgspec import Meta

from ..filters import Test, compile_filter, required_text
from ..limits import DEFAULT_PAGE_ITEMS, KIB, MAX_PAGE_ITEMS
from ..properties import EMPTY, Properties, check, unpack
from .base import NodeId, Packed, Read
from .records import Node, Record

THREAD_PREFIX = "langgraph-thread/"
"""The prefix of the ids of the checkpointer's nodes."""

_MAX_CACHED_FILTER_BYTES = 1 * KIB


class FoundItems(Record):
    items: list[Node]
    """The items that passed the filter, the most recently put first."""
    expired: dict[str, int]
    """The ids and versions of the expired items that were met, for the caller to remove."""
    cursor: str | None
    """Where to go on, or None at the end."""


class FindItems(Read[FoundItems], tag="langgraph.find"):
    """Find the latest items of a LangGraph store that have an id prefix and pass a filter.

    One call looks at only a range of the ids, and the caller merges the results of several.
    """

    prefix: str = ""
    """What the items' ids must start with."""
    where: Packed = EMPTY
    """A filter on the items' values. Empty matches every item."""
    now: float = 0
    """The caller's clock, in seconds since 1970. Items that expire by then are left out."""
    limit: Annotated[int, Meta(ge=0, le=MAX_PAGE_ITEMS)] = DEFAULT_PAGE_ITEMS
    cursor: NodeId | None = None


def value_of(properties: Properties) -> Properties:
    holder = properties if "value" in properties else unpack(properties["unindexed"])
    value: Properties = holder["value"]
    return value


def item_filter(where: bytes) -> tuple[Test, bytes]:
    """Return a test of an item's value, and the bytes that its node must hold to pass."""
    return (_compile if len(where) > _MAX_CACHED_FILTER_BYTES else _cached)(where)


def _compile(where: bytes) -> tuple[Test, bytes]:
    wanted = check(where)
    return compile_filter(wanted, loose=True), required_text(wanted)


_cached = lru_cache(256)(_compile)
