"""The console's first page, and the counts on its tabs."""

from msgspec import Struct

from ...client.api.inbox import Inbox
from ...client.api.modes import Async
from ...shared.contracts.base import Time
from ..forms import Body
from ..http.endpoints import endpoint
from ..http.pool import Caller
from ..overview import Overview, look, read_needs, read_overview
from .approvals import Waiting, add_nodes
from .pages import API


class ReadOverview(Body, kw_only=True):
    since: Time | None = None
    """Where the news starts. By default, at the caller's last look."""


class OverviewPage(Struct):
    overview: Overview
    proposals: list[Waiting]
    """The proposals among the needs, with what their cards show."""


@endpoint("POST", API + "overview", slow=True)
async def overview(caller: Caller, body: ReadOverview) -> OverviewPage:
    last_look = await look(caller.router)
    found = await read_overview(caller.router, body.since or last_look)
    proposals = [
        Waiting(need.graph, need.proposal, may_decide=True)
        for need in found.needs_you
        if need.proposal
    ]
    for proposal in proposals:
        await add_nodes(caller, proposal)
    return OverviewPage(found, proposals)


@endpoint("POST", API + "counts", slow=True)
async def counts(caller: Caller) -> dict[str, int]:
    """Returns, for each tab, how many things wait there for the caller."""
    needs = await read_needs(caller.router)
    inbox: Inbox[Async] = Inbox(caller.router)
    unread = await inbox.unread()
    return {
        "overview": len(needs),
        "approvals": sum(need.proposal is not None for need in needs),
        "board": sum(need.task is not None for need in needs),
        "channels": len({message.channel for message in unread}),
    }
