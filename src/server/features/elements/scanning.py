"""Nodes in the order of their ids, for callers who keep a hierarchy in them.

Writes pay nothing for the order. A graph's first scan builds it, and each later one takes in the
slots that have been added since. The id of a dropped node stays until a scan meets it.
"""

from collections.abc import Awaitable
from time import monotonic

from sortedcontainers import SortedList

from ....shared.contracts.graphs import ScanNodes
from ....shared.contracts.records import Listing, Node
from ....shared.limits import MAX_PAGE_BYTES, TURN_SECS
from ....shared.names import LAST_CHARACTER
from ....shared.properties import unopened
from ...concurrency.steps import Steps
from ...graph.model import Graph
from ...runtime.call import Call, handler
from ...runtime.long_calls import run_steps
from ...store.loaded_graph import Derived

_IDS_PER_STEP = 256


@handler
def scan_nodes(call: Call, request: ScanNodes) -> Listing[Node] | Awaitable[Listing[Node]]:
    def scan(graph: Graph) -> Steps[Listing[Node]]:
        order = call.loaded.derived.get(_Order)
        # Clearing a graph replaces its list of ids.
        if not isinstance(order, _Order) or order.by_slot is not graph.ids:
            order = call.loaded.derived[_Order] = _Order(graph.ids)
        yield from order.catch_up()
        return order.page(graph, request)

    return run_steps(call, scan)


class _Order(Derived):
    def __init__(self, by_slot: list[str]) -> None:
        self.by_slot = by_slot
        self._sorted: SortedList[str] = SortedList()
        self._slots_seen = 0

    def catch_up(self) -> Steps[None]:
        while added := self.by_slot[self._slots_seen : self._slots_seen + _IDS_PER_STEP]:
            self._sorted.update([id for id in added if id and id not in self._sorted])
            self._slots_seen += len(added)
            yield

    def page(self, graph: Graph, request: ScanNodes) -> Listing[Node]:
        page: Listing[Node] = Listing([], None)
        size, until, group = 0, monotonic() + TURN_SECS, ""
        ids = self._sorted.irange(max(request.prefix, request.cursor or ""))
        while (id := next(ids, "")) and id.startswith(request.prefix):
            if group and id.startswith(group):
                continue
            if size and (
                len(page.items) == request.limit or size > MAX_PAGE_BYTES or monotonic() > until
            ):
                page.cursor = id
                break
            size += len(id)
            slot = graph.slots.get(id)
            if slot is None:
                self._sorted.remove(id)
                ids = self._sorted.irange(id)
                continue
            page.items.append(Node(id, unopened(graph.packed[slot]), graph.versions[slot]))
            size += len(graph.packed[slot])
            if request.delimiter and (at := id.find(request.delimiter, len(request.prefix))) >= 0:
                group = id[:at] + request.delimiter
                ids = self._sorted.irange(max(id, group + LAST_CHARACTER))
        return page
