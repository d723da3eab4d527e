"""A graph handle's past: who changed what, how it was, going back, and erasing."""

from collections.abc import Iterable
from typing import TypeVar, cast

from ...shared.contracts import history as ops
from ...shared.contracts.base import Request
from ...shared.contracts.graphs import GetVersion
from ...shared.contracts.history import Difference, Revision
from ...shared.contracts.records import Written
from ...shared.errors import InvalidRequest
from ...shared.properties import pack
from ...shared.times import When, parse_time
from ..net.router import Link, Router
from ..net.wire import RESULT_DECODERS
from .algorithms import Algorithms
from .batch import Given, packed
from .elements import Edges, GraphHandle, Nodes
from .modes import Mode, either
from .query import Querying
from .streams import Page, read_page

R = TypeVar("R")

Moment = int | When
"""A version, or a time. A time with no zone is local."""


class _PastLink:
    def __init__(self, link: Link, version: int) -> None:
        self._link = link
        self._version = version

    async def call(self, request: Request[R], cause: str | None = None) -> R:
        result = await self._link.call(ops.ReadAsOf(request.graph, self._version, pack(request)))
        return cast("R", RESULT_DECODERS[type(request)](result))


class PastGraph(Nodes[Mode], Edges[Mode], Algorithms[Mode], Querying[Mode]):
    """A graph as it was. Its nodes, edges, neighbourhoods and paths can be read and queried."""

    def __init__(self, router: Router, name: str, version: int) -> None:
        super().__init__(router, name)
        self.version = version
        self._link = cast("Link", _PastLink(self._link, version))


class History(GraphHandle[Mode]):
    @either
    async def history(
        self,
        id: str,
        *,
        limit: int | None = None,
        cursor: str | None = None,
        newest_first: bool = False,
    ) -> Page[Revision]:
        """Return who changed a node, when and why, with its properties before and after.

        The oldest revision comes first, unless `newest_first` is set.
        """
        request = ops.ReadHistory(self.name, id, newest_first=newest_first)
        return await read_page(self._link, request, limit, cursor)

    @either
    async def edge_history(
        self,
        source: str,
        target: str,
        type: str | None = None,
        *,
        limit: int | None = None,
        cursor: str | None = None,
        newest_first: bool = False,
    ) -> Page[Revision]:
        """Return the revisions of the edges from one node to another, of one type or of all."""
        request = ops.ReadHistory(self.name, source, target, type, newest_first=newest_first)
        return await read_page(self._link, request, limit, cursor)

    @either
    async def as_of(self, moment: Moment) -> PastGraph[Mode]:
        """Return a read-only handle on the graph as it was at a version or a time."""
        return PastGraph(self._router, self.name, await self._version_at(moment))

    @either
    async def diff(self, old: Moment, new: Moment | None = None) -> list[Difference]:
        """Return the nodes, then the edges, that differ between two moments. `new` defaults to
        now."""
        request = ops.ListDifferences(
            self.name, await self._version_at(old), await self._version_at(new)
        )
        return await read_page(self._link, request, None)

    @either
    async def revert(
        self, to: Moment, *, node: str | None = None, cause: str | None = None
    ) -> Written:
        """Make the graph, or one node's properties, as they were. The history keeps both states."""
        return await self._link.call(ops.Revert(self.name, await self._version_at(to), node), cause)

    @either
    async def supersede_node(
        self, old: str, new: str, properties: Given = None, *, cause: str | None = None
    ) -> Written:
        """Rename a node, or merge it into one that exists. Its edges and parts go with it.

        A new node has `properties`, or by default the old one's. One that exists keeps its own,
        gains those that it lacks, and then takes `properties`.
        """
        return await self._link.call(
            ops.SupersedeNode(self.name, old, new, packed(properties)), cause
        )

    @either
    async def supersede_edge(
        self,
        source: str,
        old_target: str,
        new_target: str,
        properties: Given = None,
        *,
        type: str | None = None,
        key: str | None = None,
        cause: str | None = None,
    ) -> Written:
        """Point an edge at another target. Its properties are decided as in `supersede_node`."""
        request = ops.SupersedeEdge(
            self.name, source, old_target, new_target, type, packed(properties), key
        )
        return await self._link.call(request, cause)

    @either
    async def purge(self, node: str, *, cause: str | None = None) -> Written:
        """Erase a node from the graph, its history and every file. This cannot be undone.

        Its edges, its parts, its earlier and later names, and the facts about it go too.
        """
        if node is None:  # a variable that was never set must not erase the whole graph
            raise InvalidRequest("name the node to purge, or call purge_all()")
        return await self._link.call(ops.PurgeContent(self.name, node), cause)

    @either
    async def purge_many(
        self, nodes: Iterable[str] = (), *, prefix: str | None = None, cause: str | None = None
    ) -> Written:
        """Purge these nodes, and all whose ids start with `prefix`, in one step."""
        if isinstance(nodes, str):
            raise InvalidRequest("give a list of ids, or call purge() for one node")
        return await self._link.call(ops.PurgeNodes(self.name, tuple(nodes), prefix), cause)

    @either
    async def purge_all(self, *, cause: str | None = None) -> Written:
        """Delete the graph, and erase all that it ever held, for good."""
        return await self._link.call(ops.PurgeContent(self.name), cause)

    @either
    async def erase(self) -> Written:
        """Purge the whole graph, and then forget its name and version too.

        The name can be used again, and starts at version 0. Erasing a graph that does not exist
        changes nothing.
        """
        return await self._link.call(ops.EraseGraph(self.name))

    @either
    async def compact(self, *, before: Moment) -> ops.Horizon:
        """Drop the history before a moment, for good. That moment can still be read."""
        if not isinstance(before, int):
            return await self._link.call(ops.Compact(self.name, time=parse_time(before)))
        return await self._link.call(ops.Compact(self.name, before))

    @either
    async def horizon(self) -> ops.Horizon:
        """Return the earliest version that can be read, and for how many days history is kept."""
        return await self._link.call(ops.GetHorizon(self.name))

    @either
    async def set_retention(self, *, days: float | None, cause: str | None = None) -> Written:
        """Have the daemon compact what is older than so many days. None follows its own setting."""
        return await self._link.call(ops.SetRetention(self.name, days), cause)

    async def _version_at(self, moment: Moment | None) -> int:
        if moment is not None and not isinstance(moment, int):
            return await self._link.call(ops.FindVersion(self.name, parse_time(moment)))
        return await self._link.call(GetVersion(self.name)) if moment is None else moment
