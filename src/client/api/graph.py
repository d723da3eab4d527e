"""A handle on one graph. It holds only the name: every request names its graph."""

from functools import cached_property
from typing import TYPE_CHECKING

from ...shared.contracts import graphs as ops
from ...shared.contracts.events import Event
from ...shared.contracts.feeds import ReadEvents
from ...shared.contracts.records import GraphInfo, Written
from ...shared.errors import InvalidRequest
from ...shared.limits import DEFAULT_PAGE_ITEMS
from ...shared.names import agent_name, team_name
from .algorithms import Algorithms
from .batch import Batch
from .documents import Documents
from .elements import Edges, Nodes
from .entities import Entities
from .forgetting import Forgetting
from .graph_search import GraphSearch
from .history import History
from .memory import Memory
from .modes import Mode, either
from .query import Querying
from .reconcile import Reconciling
from .reservations import Reservations
from .streams import Follower
from .transfer import Transfer

if TYPE_CHECKING:
    from .intent import Intent


class Graph(
    Nodes[Mode],
    Edges[Mode],
    Algorithms[Mode],
    GraphSearch[Mode],
    Documents[Mode],
    Entities[Mode],
    Memory[Mode],
    Forgetting[Mode],
    History[Mode],
    Querying[Mode],
    Reconciling[Mode],
    Reservations[Mode],
    Transfer[Mode],
):
    """A handle on one graph, which reads as empty until its first write creates it."""

    @cached_property
    def intent(self) -> "Intent[Mode]":
        """The graph's task board."""
        from .intent import Intent  # its many declarations are slow to import

        return Intent(self._router, self.name)

    def batch(self, *, if_version: int | None = None, cause: str | None = None) -> Batch:
        """Return a `with` block that applies its edits all or nothing.

        `if_version` is compared with the whole graph's version.
        """
        return Batch(self._router, self.name, if_version, cause)

    @either
    async def info(self) -> GraphInfo | None:
        """Return the graph's version and size, or None if it does not exist."""
        return await self._link.call(ops.DescribeGraph(self.name))

    @either
    async def version(self) -> int:
        """Return the graph's version, which is the number of events that it has had."""
        return await self._link.call(ops.GetVersion(self.name))

    @either
    async def create(self, *, cause: str | None = None) -> Written:
        """Create the graph, empty, unless it exists."""
        return await self._link.call(ops.CreateGraph(self.name), cause)

    @either
    async def clear(self, *, cause: str | None = None) -> Written:
        """Remove every node and edge, and keep the grants."""
        return await self._link.call(ops.ClearGraph(self.name), cause)

    @either
    async def delete(self, *, cause: str | None = None) -> Written:
        """Remove the graph and its grants. Its log stays."""
        return await self._link.call(ops.DeleteGraph(self.name), cause)

    @either
    async def grant(
        self, level: ops.Level, *, agent: str | None = None, team: str | None = None
    ) -> Written:
        """Let an agent, or a team's members and manager, "read" or "write" this graph."""
        return await self._link.call(ops.SetGrant(self.name, _grantee(agent, team), level))

    @either
    async def revoke(self, *, agent: str | None = None, team: str | None = None) -> Written:
        """Take a grant back."""
        return await self._link.call(ops.SetGrant(self.name, _grantee(agent, team), None))

    @either
    async def grants(self) -> dict[str, ops.Level]:
        """Return the level granted to each `agent:<id>` and `team:<name>`."""
        return await self._link.call(ops.ListGrants(self.name))

    @either
    async def rights(self) -> ops.Rights:
        """Return what the caller may do with the graph, besides reading it."""
        return await self._link.call(ops.GetRights(self.name))

    @either
    async def events(self, after: int = 0, *, limit: int = DEFAULT_PAGE_ITEMS) -> list[Event]:
        """Return a page of the events after a version. It is empty only when there are none."""
        return (await self._link.call(ReadEvents(self.name, after, 0, limit))).items

    def follow(self, after: int | None = None) -> Follower[Event]:
        """Iterate over the events after a version, or from now on.

        Each comes once and in order, even across reconnects.
        """
        return Follower(
            self._router,
            ops.GetVersion(self.name),
            lambda now: ReadEvents(self.name, now if after is None else after),
        )


def _grantee(agent: str | None, team: str | None) -> str:
    if agent is not None and team is None:
        return agent_name(agent)
    if team is not None and agent is None:
        return team_name(team)
    raise InvalidRequest("name either an agent or a team")
