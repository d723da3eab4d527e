"""The ledger: a view of a graph's events since it was last cleared, with a line for each change."""

from ....shared.contracts import reconcile as ops
from ....shared.contracts.events import Clear, Mark
from ....shared.contracts.feeds import ReadEvents
from ....shared.contracts.records import Written
from ....shared.epistemic.ledger import line_of
from ...concurrency.steps import pause
from ...runtime.call import Call, handler
from .operations import read_events

_CURSOR = "ledger"
"""The metadata key that holds the version of the event that last cleared the ledger."""


@handler
async def read_ledger(call: Call, request: ops.ReadLedger) -> ops.LedgerPage:
    begins_after = max(call.graph.metadata.get(_CURSOR, 0), call.loaded.horizon)
    version, after = call.graph.version, max(request.after, begins_after)
    feed = await read_events(call, ReadEvents(request.graph, after))
    page = ops.LedgerPage([], after > request.after, feed.cursor if feed.cursor < version else None)
    changes = (change for event in feed.items for change in event.changes)
    for change in changes:
        if type(change) is Clear:
            page.lines, page.restarts = [], True
        elif line := line_of(change):
            page.lines.append(line)
        await pause()
    return page


@handler
def clear_ledger(call: Call, request: ops.ClearLedger) -> Written:
    graph = call.graph
    is_clear = not graph.exists or graph.metadata.get(_CURSOR) == graph.version
    return call.write([] if is_clear else [Mark(_CURSOR, graph.version + 1)])
