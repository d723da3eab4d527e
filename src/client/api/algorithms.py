"""A graph handle's algorithms. They run in the daemon.

Those that take a `deadline` raise `LimitExceeded` after that many seconds. Where `weight` names
a property of edges, an edge without it weighs 1. `type` is an edge type, or a list of them: the
algorithm then sees only such edges, and still every node.
"""

from collections.abc import Iterable, Mapping
from itertools import repeat

from ...shared.contracts import algorithms as ops
from ...shared.contracts.algorithms import DEFAULT_DEADLINE_SECS, Groups, Scores, Subgraph
from ...shared.contracts.graphs import Direction
from ...shared.errors import InvalidRequest
from ...shared.limits import DEFAULT_PAGE_ITEMS
from .batch import Given, names, packed
from .elements import GraphHandle, Types, edge_types
from .modes import Mode, either

PatternEdge = tuple[str, str] | tuple[str, str, Given]


class Algorithms(GraphHandle[Mode]):
    @either
    async def neighbourhood(
        self, id: str, hops: int = 1, *, direction: Direction = "out", type: Types = None
    ) -> dict[str, int]:
        """Return the other nodes within `hops` of one, with their distances, nearest first."""
        levels = await self._link.call(
            ops.GetNeighbourhood(self.name, id, hops, direction, edge_types(type))
        )
        distances: dict[str, int] = {}
        for distance, level in enumerate(levels, 1):
            distances.update(zip(level, repeat(distance)))
        return distances

    @either
    async def shortest_path(
        self,
        source: str,
        target: str,
        *,
        direction: Direction = "out",
        type: Types = None,
        weight: str | None = None,
    ) -> list[str] | None:
        """Return the ids along a path with the fewest edges or the least `weight`, or None."""
        return await self._link.call(
            ops.GetShortestPath(self.name, source, target, direction, edge_types(type), weight)
        )

    @either
    async def subgraph(self, ids: Iterable[str], *, type: Types = None) -> Subgraph:
        """Return those of the given nodes that exist, and the edges among them."""
        return await self._link.call(ops.GetSubgraph(self.name, list(names(ids)), edge_types(type)))

    @either
    async def topological_sort(
        self, *, type: Types = None, deadline: float = DEFAULT_DEADLINE_SECS
    ) -> list[str]:
        """Return every node, each before those that it points at. Raises `Conflict` on a cycle."""
        return await self._link.call(
            ops.SortTopologically(self.name, deadline=deadline, type=edge_types(type))
        )

    @either
    async def find_cycle(
        self, *, type: Types = None, deadline: float = DEFAULT_DEADLINE_SECS
    ) -> list[str] | None:
        """Return the nodes along one directed cycle, each once, or None."""
        return await self._link.call(
            ops.FindCycle(self.name, deadline=deadline, type=edge_types(type))
        )

    @either
    async def connected_components(
        self, *, type: Types = None, deadline: float = DEFAULT_DEADLINE_SECS
    ) -> Groups:
        """Return the groups of nodes that edges join in either direction, largest first."""
        return await self._link.call(
            ops.GetConnectedComponents(self.name, deadline=deadline, type=edge_types(type))
        )

    @either
    async def strongly_connected_components(
        self, *, type: Types = None, deadline: float = DEFAULT_DEADLINE_SECS
    ) -> Groups:
        """Return the groups in which each node has a directed path to every other, largest
        first."""
        return await self._link.call(
            ops.GetStronglyConnectedComponents(self.name, deadline=deadline, type=edge_types(type))
        )

    @either
    async def minimum_spanning_tree(
        self,
        weight: str | None = "weight",
        *,
        type: Types = None,
        deadline: float = DEFAULT_DEADLINE_SECS,
    ) -> list[tuple[str, str, float]]:
        """Return the source, target and weight of each edge of a minimum spanning forest."""
        return await self._link.call(
            ops.GetMinimumSpanningTree(self.name, weight, deadline=deadline, type=edge_types(type))
        )

    @either
    async def communities(
        self,
        resolution: float = 1.0,
        *,
        weight: str | None = "weight",
        type: Types = None,
        deadline: float = DEFAULT_DEADLINE_SECS,
    ) -> Groups:
        """Return densely linked groups, largest first. A higher `resolution` gives smaller ones."""
        return await self._link.call(
            ops.GetCommunities(
                self.name, resolution, weight, deadline=deadline, type=edge_types(type)
            )
        )

    @either
    async def colouring(
        self, *, type: Types = None, deadline: float = DEFAULT_DEADLINE_SECS
    ) -> dict[str, int]:
        """Give each node a number, from 0, that none of its neighbours has."""
        return await self._link.call(
            ops.GetColouring(self.name, deadline=deadline, type=edge_types(type))
        )

    @either
    async def subgraph_matches(
        self,
        nodes: Mapping[str, Given],
        edges: Iterable[PatternEdge] = (),
        *,
        limit: int = DEFAULT_PAGE_ITEMS,
        type: Types = None,
        deadline: float = DEFAULT_DEADLINE_SECS,
    ) -> list[dict[str, str]]:
        """Return up to `limit` matches of a pattern, each a map from its names to node ids.

        `nodes` maps a name to the properties that its node must have. An edge is two names and,
        optionally, the properties that it must have.
        """
        wanted = {name: packed(properties) for name, properties in nodes.items()}
        links = list(map(_pattern_edge, edges))
        return await self._link.call(
            ops.MatchSubgraph(
                self.name, wanted, links, limit, deadline=deadline, type=edge_types(type)
            )
        )

    @either
    async def similar_pairs(
        self,
        threshold: float,
        *,
        property: str | None = None,
        deadline: float = DEFAULT_DEADLINE_SECS,
    ) -> list[tuple[str, str, float]]:
        """Return the pairs of nodes whose vectors have a cosine of `threshold` or more.

        The most alike come first. A node's vector is the one from `set_vector`, or else the list in
        its `property`.
        """
        request = ops.GetSimilarPairs(self.name, threshold, property, deadline=deadline)
        return await self._link.call(request)

    @either
    async def degree_centrality(
        self,
        id: str | None = None,
        *,
        top: int | None = None,
        type: Types = None,
        deadline: float = DEFAULT_DEADLINE_SECS,
    ) -> Scores:
        """Score one node, or all, by its edges divided by the number of other nodes."""
        return await self._link.call(
            ops.GetDegreeCentrality(self.name, id, top, deadline=deadline, type=edge_types(type))
        )

    @either
    async def betweenness_centrality(
        self,
        *,
        top: int | None = None,
        sample: int | None = None,
        type: Types = None,
        deadline: float = DEFAULT_DEADLINE_SECS,
    ) -> Scores:
        """Score each node by the share of shortest paths that pass through it.

        With `sample`, the scores are estimated from that many starting nodes.
        """
        return await self._link.call(
            ops.GetBetweennessCentrality(
                self.name, top, sample, deadline=deadline, type=edge_types(type)
            )
        )

    @either
    async def pagerank(
        self,
        damping: float = 0.85,
        iterations: int | None = None,
        *,
        seeds: Mapping[str, float] | Iterable[str] | None = None,
        top: int | None = None,
        weight: str | None = "weight",
        type: Types = None,
        deadline: float = DEFAULT_DEADLINE_SECS,
    ) -> Scores:
        """Score the nodes by PageRank: all of them, or the `top` ones with the best first.

        The scores sum to 1. It runs until they settle, or for at most `iterations`. With `seeds`,
        which are ids or a map from ids to shares, the walk restarts only at those nodes.
        """
        if seeds is not None:
            seeds = dict(seeds) if isinstance(seeds, Mapping) else dict.fromkeys(names(seeds), 1.0)
        return await self._link.call(
            ops.GetPageRank(
                self.name,
                damping,
                iterations,
                seeds,
                top,
                weight,
                deadline=deadline,
                type=edge_types(type),
            )
        )


def _pattern_edge(edge: PatternEdge) -> tuple[str, str, bytes]:
    match edge:
        case (source, target):
            return source, target, packed(None)
        case (source, target, properties):
            return source, target, packed(properties)
    raise InvalidRequest(f"a pattern's edge is two names and optional properties, not {edge!r}")
