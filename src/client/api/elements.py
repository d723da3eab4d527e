"""A graph handle's nodes and edges."""

from collections.abc import Iterable, Mapping
from typing import Any

from ...shared.contracts import graphs as ops
from ...shared.contracts.records import Edge, Node, Written
from ...shared.errors import InvalidRequest
from ...shared.limits import DEFAULT_PAGE_ITEMS, MAX_PAGE_ITEMS
from ...shared.properties import Properties
from ..net.router import Link, Router
from .batch import Given, names, packed
from .modes import Handle, Mode, either
from .streams import Page, Stream, listing_stream, read_page

Types = str | Iterable[str] | None
"""One type of edge, several, or None for all."""


def edge_types(type: Types) -> ops.EdgeTypes:
    return type if type is None or isinstance(type, str) else list(type)


class GraphHandle(Handle[Mode]):
    """The base class of the mixins that make up `Graph`."""

    def __init__(self, router: Router, name: str) -> None:
        super().__init__(router)
        self.name = name
        self._link: Link = router.route(name)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"


def packed_filter(type: str | None, where: Given) -> bytes:
    """Combine a `type` and a `where` filter into one packed filter."""
    if where is not None and not isinstance(where, Mapping):
        raise InvalidRequest(
            f"`where` maps names of properties to conditions, unlike {where!r:.80}"
        )
    if type is None:
        return packed(where)
    return packed(
        {"type": type, **({"$and": [where]} if where and "type" in where else where or {})}
    )


def _edge_filter(type: str | None, where: Given) -> bytes:
    if type == "":  # an untyped edge may have no such property
        return packed({"type": {"$not": {"$gt": ""}}, "$and": [where or {}]})
    return packed_filter(type, where)


class Nodes(GraphHandle[Mode]):
    @either
    async def add_node(
        self,
        id: str,
        properties: Given = None,
        *,
        if_version: int | None = None,
        cause: str | None = None,
    ) -> Written:
        """Add a node, or replace its properties.

        With `if_version`, raise `Conflict` if the node has changed since that version. Zero
        expects no such node. `cause` is kept with the event, to say why.
        """
        return await self._link.call(
            ops.AddNode(self.name, id, packed(properties), if_version), cause
        )

    @either
    async def update_node(
        self,
        id: str,
        properties: Given = None,
        *,
        unset: Iterable[str] = (),
        append: Mapping[str, list[Any]] | None = None,
        if_version: int | None = None,
        cause: str | None = None,
    ) -> Written:
        """In one step: set `properties`, remove those in `unset`, extend the lists in `append`."""
        request = ops.UpdateNode(
            self.name, id, packed(properties), names(unset), packed(append), if_version
        )
        return await self._link.call(request, cause)

    @either
    async def remove_node(
        self, id: str, *, if_version: int | None = None, cause: str | None = None
    ) -> Written:
        """Remove a node, if it exists, with its edges and its parts."""
        return await self._link.call(ops.RemoveNode(self.name, id, if_version), cause)

    @either
    async def get_node(self, id: str) -> Properties | None:
        """Return a node's properties, or None if there is no such node."""
        return await self._link.call(ops.GetNode(self.name, id))

    @either
    async def read_node(self, id: str) -> Node | None:
        """Return a node with the version to pass as `if_version`, or None."""
        return await self._link.call(ops.ReadNode(self.name, id))

    @either
    async def has_node(self, id: str) -> bool:
        """Return whether a node exists."""
        return await self._link.call(ops.HasNode(self.name, id))

    @either
    async def node_count(self) -> int:
        """Return the number of nodes."""
        return await self._link.call(ops.CountNodes(self.name))

    @either
    async def nodes(
        self,
        type: str | None = None,
        *,
        where: Given = None,
        limit: int = DEFAULT_PAGE_ITEMS,
        cursor: str | None = None,
    ) -> Page[Node]:
        """Return a page of the nodes that have `type` and match `where`, oldest first."""
        return await read_page(
            self._link, ops.ListNodes(self.name, packed_filter(type, where)), limit, cursor
        )

    @either
    async def find(self, type: str | None = None, *, where: Given = None) -> list[Node]:
        """Return every node that has `type` and matches the filter `where`."""
        request = ops.ListNodes(self.name, packed_filter(type, where), MAX_PAGE_ITEMS)
        return await read_page(self._link, request, None)

    def iter_nodes(self, type: str | None = None, *, where: Given = None) -> Stream[Node]:
        """Iterate over the nodes that `find` would return, fetching a page at a time."""
        return listing_stream(self._link, ops.ListNodes(self.name, packed_filter(type, where)))

    @either
    async def parts(self, id: str) -> list[Node]:
        """Return the nodes that are parts of this one, oldest first. `part_id` makes their ids."""
        request = ops.ListNodes(self.name, limit=MAX_PAGE_ITEMS, part_of=id)
        return await read_page(self._link, request, None)

    def scan(self, prefix: str = "", *, delimiter: str = "") -> Stream[Node]:
        """Iterate over the nodes whose ids start with `prefix`, sorted by id.

        With a `delimiter`, only the first is given of the nodes whose ids are equal up to the next
        delimiter after the prefix, like a listing of folders.
        """
        return listing_stream(self._link, ops.ScanNodes(self.name, prefix, delimiter))


class Edges(GraphHandle[Mode]):
    @either
    async def add_edge(
        self,
        source: str,
        target: str,
        properties: Given = None,
        *,
        key: str = "",
        cause: str | None = None,
    ) -> Written:
        """Add an edge between two nodes that exist, or replace the one with its `type` and `key`.

        Edges with the same ends and type are parallel, and differ in their keys.
        """
        return await self._link.call(
            ops.AddEdge(self.name, source, target, packed(properties), key), cause
        )

    @either
    async def update_edge(
        self,
        source: str,
        target: str,
        properties: Given = None,
        *,
        type: str | None = None,
        key: str | None = None,
        unset: Iterable[str] = (),
        cause: str | None = None,
    ) -> Written:
        """Merge properties into an edge. `type` and `key` choose among several."""
        request = ops.UpdateEdge(
            self.name, source, target, type, packed(properties), names(unset), key
        )
        return await self._link.call(request, cause)

    @either
    async def remove_edge(
        self,
        source: str,
        target: str,
        type: str | None = None,
        *,
        key: str | None = None,
        cause: str | None = None,
    ) -> Written:
        """Remove the edges from one node to another, or only those with this `type` or `key`."""
        return await self._link.call(ops.RemoveEdge(self.name, source, target, type, key), cause)

    @either
    async def get_edge(
        self, source: str, target: str, type: str | None = None, *, key: str | None = None
    ) -> Properties | None:
        """Return an edge's properties, or None. `type` and `key` choose among several."""
        edges = await self._link.call(ops.GetEdges(self.name, source, target, type, key, 2))
        if len(edges) > 1 and type is not None:
            edges = (
                await self._link.call(ops.GetEdges(self.name, source, target, type, "")) or edges
            )
        if len(edges) > 1:
            raise ops.several_edges(source, target, type)
        return edges[0] if edges else None

    @either
    async def has_edge(
        self, source: str, target: str, type: str | None = None, *, key: str | None = None
    ) -> bool:
        """Return whether an edge leads from one node to another, with this `type` or `key` if
        given.
        """
        return bool(await self._link.call(ops.GetEdges(self.name, source, target, type, key, 1)))

    @either
    async def edge_count(self) -> int:
        """Return the number of edges."""
        return await self._link.call(ops.CountEdges(self.name))

    @either
    async def edges(
        self,
        type: str | None = None,
        *,
        source: str | None = None,
        target: str | None = None,
        where: Given = None,
        limit: int = DEFAULT_PAGE_ITEMS,
        cursor: str | None = None,
    ) -> Page[Edge]:
        """Return a page of the edges that match all the given filters."""
        request = ops.ListEdges(self.name, source, target, _edge_filter(type, where))
        return await read_page(self._link, request, limit, cursor)

    def iter_edges(
        self,
        type: str | None = None,
        *,
        source: str | None = None,
        target: str | None = None,
        where: Given = None,
    ) -> Stream[Edge]:
        """Iterate over every edge that matches, fetching a page at a time."""
        request = ops.ListEdges(
            self.name, source, target, _edge_filter(type, where), MAX_PAGE_ITEMS
        )
        return listing_stream(self._link, request)

    @either
    async def successors(self, id: str, type: Types = None) -> list[str]:
        """Return the nodes that `id` points at, by edges of `type` if given."""
        return await self._link.call(ops.ListNeighbours(self.name, id, "out", edge_types(type)))

    @either
    async def predecessors(self, id: str, type: Types = None) -> list[str]:
        """Return the nodes that point at `id`."""
        return await self._link.call(ops.ListNeighbours(self.name, id, "in", edge_types(type)))

    @either
    async def neighbours(self, id: str, type: Types = None) -> list[str]:
        """Return a node's successors and predecessors, each once."""
        return await self._link.call(ops.ListNeighbours(self.name, id, "both", edge_types(type)))

    @either
    async def degree(
        self, id: str, direction: ops.Direction = "both", *, type: Types = None
    ) -> int:
        """Return the number of edges at a node."""
        return await self._link.call(ops.CountDegree(self.name, id, direction, edge_types(type)))
