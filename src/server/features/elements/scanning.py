"""Lists nodes in the order of their ids, for callers whose ids form a hierarchy.

Writes pay nothing for this. A graph's first scan sorts the ids, and each later one adds those of
the nodes created since. A dropped node's id stays in the list until a scan meets it.
"""

from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar

from sortedcontainers import SortedList

from ....shared.contracts.graphs import ScanNodes
from ....shared.contracts.records import Listing, Node
from ....shared.limits import TURN_SECS
from ....shared.names import LAST_CHARACTER
from ....shared.properties import unopened
from ...concurrency.steps import Steps
from ...graph.model import Graph
from ...graph.paging import Page
from ...runtime.call import Call, handler
from ...runtime.long_calls import run_steps
from ...store.loaded_graph import Derived

_IDS_PER_STEP = 256
_ID_BYTES = 10  # the graph holds the text, so this is a reference to it

T = TypeVar("T")


@handler
def scan_nodes(call: Call, request: ScanNodes) -> Listing[Node] | Awaitable[Listing[Node]]:
    return with_sorted_ids(call, lambda graph, ids: _page(graph, ids, request))


def with_sorted_ids(call: Call, read: Callable[[Graph, "SortedList[str]"], T]) -> T | Awaitable[T]:
    """Call `read` with the graph's sorted ids. It must take one turn, and remove dropped ids."""

    def steps(graph: Graph) -> Steps[T]:
        order = call.loaded.derived.get(_Order)
        # Clearing a graph replaces its list of ids.
        if not isinstance(order, _Order) or order.by_slot is not graph.ids:
            order = call.loaded.derived[_Order] = _Order(graph.ids)
        yield from order.catch_up()
        return read(graph, order.sorted)

    return run_steps(call, steps)


class _Order(Derived):
    def __init__(self, by_slot: list[str]) -> None:
        self.by_slot = by_slot
        self.sorted: SortedList[str] = SortedList()
        self._slots_seen = 0

    @property
    def estimated_bytes(self) -> int:
        return _ID_BYTES * len(self.sorted)

    def catch_up(self) -> Steps[None]:
        while added := self.by_slot[self._slots_seen : self._slots_seen + _IDS_PER_STEP]:
            self.sorted.update([id for id in added if id and id not in self.sorted])
            self._slots_seen += len(added)
            yield


def end_of(prefix: str) -> str | None:
    """Return the least text that sorts after every id with this prefix, if there is one."""
    stem = prefix.rstrip(LAST_CHARACTER)
    return stem[:-1] + chr(ord(stem[-1]) + 1) if stem else None


def _page(graph: Graph, order: "SortedList[str]", request: ScanNodes) -> Listing[Node]:
    def starting_at(id: str) -> Iterator[str]:
        return order.irange(None, id, reverse=True) if request.descending else order.irange(id)

    def below(bound: str | None) -> Iterator[str]:
        return order.irange(None, bound, (True, False), reverse=True)

    def past(group: str) -> Iterator[str]:
        if request.descending:
            return below(group)
        return order.irange(end) if (end := end_of(group)) else iter(())

    prefix, cursor, end = request.prefix, request.cursor, end_of(request.prefix)
    if not request.descending:
        ids = starting_at(max(prefix, cursor or ""))
    else:
        ids = starting_at(cursor) if cursor and (end is None or cursor < end) else below(end)
    page = Page[Node](request.limit, seconds=TURN_SECS)
    while (id := next(ids, "")) and id.startswith(prefix):
        if page.is_full:
            return page.listing(id)
        slot = graph.slots.get(id)
        if slot is None:
            page.skip(len(id))
            order.remove(id)
            ids = starting_at(id)
            continue
        packed = graph.packed[slot]
        page.add(Node(id, unopened(packed), graph.versions[slot]), len(id) + len(packed))
        if request.delimiter and (at := id.find(request.delimiter, len(prefix))) >= 0:
            ids = past(id[:at] + request.delimiter)
    return page.listing()
