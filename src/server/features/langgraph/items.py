"""Filters and sorts the items of LangGraph's store in the daemon, so only matches are sent."""

from collections.abc import Awaitable
from datetime import datetime
from itertools import islice
from time import monotonic

from sortedcontainers import SortedList

from ....shared.contracts.langgraph import (
    THREAD_PREFIX,
    FindItems,
    FoundItems,
    item_filter,
    value_of,
)
from ....shared.contracts.records import Node
from ....shared.limits import MAX_PAGE_BYTES, SLICE_ITEMS, TURN_SECS
from ....shared.properties import unopened, unpack
from ...graph.model import Graph
from ...runtime.call import Call, handler
from ...runtime.feature import Feature
from ...runtime.search_rules import SearchRules
from ..elements.scanning import end_of, with_sorted_ids


class LangGraph(Feature):
    search_rules = SearchRules(skipped_prefixes=(THREAD_PREFIX,))


@handler
def find_items(call: Call, request: FindItems) -> FoundItems | Awaitable[FoundItems]:
    return with_sorted_ids(call, lambda graph, ids: _find(graph, ids, request))


def _find(graph: Graph, order: "SortedList[str]", request: FindItems) -> FoundItems:
    passes, pattern = item_filter(request.where)
    start = max(request.prefix, request.cursor or "")
    ids = [*islice(order.irange(start, end_of(request.prefix), (True, False)), SLICE_ITEMS + 1)]
    found = FoundItems([], {}, ids.pop() if len(ids) > SLICE_ITEMS else None)
    slots, stored, versions = graph.slots, graph.packed, graph.versions
    passed: list[tuple[datetime, str, int]] = []
    size, until = 0, monotonic() + TURN_SECS
    for id in ids:
        if (slot := slots.get(id)) is None:
            order.remove(id)
            continue
        packed = stored[slot]
        size += len(packed)
        # `find` is quicker than `in`, which first tries to read its operand as a number.
        if packed.find(pattern) >= 0:
            properties = unpack(packed)
            try:
                if "ttl" in properties and properties["expires_at"] <= request.now:
                    found.expired[id] = versions[slot]
                elif type(moment := properties["updated_at"]) is datetime and passes(
                    value_of(properties)
                ):
                    passed.append((moment, id, slot))
            except (KeyError, TypeError, ValueError, RecursionError):
                pass  # any writer may put a node that is no item under the prefix
        elif size <= MAX_PAGE_BYTES:
            continue
        if (size > MAX_PAGE_BYTES or monotonic() > until) and id is not ids[-1]:
            found.cursor = ids[ids.index(id) + 1]
            break
    passed.sort(reverse=True)
    found.items = [
        Node(id, unopened(stored[slot]), versions[slot]) for _, id, slot in passed[: request.limit]
    ]
    return found
