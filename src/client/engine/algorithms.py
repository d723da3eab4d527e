"""The daemon's algorithms, in the shapes that epistemic-graph gives them."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from ...shared.contracts.algorithms import MAX_MATCHES, Groups
from ...shared.contracts.records import Node
from ...shared.errors import Conflict, LimitExceeded
from ...shared.limits import MAX_PAGE_ITEMS
from .elements import Elements, unless_missing

Pairs = list[tuple[str, float]]


class Algorithms(Elements):
    def topological_sort(self) -> list[str]:
        try:
            return self.handle.topological_sort()
        except Conflict as cycle:
            raise ValueError(f"Graph contains cycles: {cycle}") from None

    def find_cycle(self) -> list[str] | None:
        """Return the nodes along one cycle, with the first again at the end."""
        cycle = self.handle.find_cycle()
        return cycle and [*cycle, cycle[0]]

    def get_shortest_path(self, source: str, target: str) -> list[str] | None:
        return unless_missing(None, self.handle.shortest_path, source, target)

    def get_blast_radius(self, id: str, max_depth: int) -> list[dict[str, Any]]:
        """Return the nodes that `id` reaches within `max_depth` edges, nearest first."""
        depths: dict[str, int] = unless_missing({}, self.handle.neighbourhood, id, max_depth)
        types = self._types(list(depths))
        return [
            {"id": other, "type": types[other], "depth": depth}
            for other, depth in depths.items()
            if other in types
        ]

    def connected_components(self) -> Groups:
        return self.handle.connected_components()

    def strongly_connected_components(self) -> Groups:
        return self.handle.strongly_connected_components()

    def minimum_spanning_tree(self) -> list[tuple[str, str, float]]:
        return self.handle.minimum_spanning_tree()

    def community_detection(self, resolution: float = 1.0) -> Groups:
        return self.handle.communities(resolution)

    def graph_coloring(self) -> list[tuple[str, int]]:
        return list(self.handle.colouring().items())

    def vf2_subgraph_match(self, pattern_engine: Elements) -> list[dict[str, str]]:
        """Return each occurrence of the other engine's graph, as a map from its ids to ours."""
        nodes, edges = dict(pattern_engine.nodes.items()), pattern_engine.edges(data=True)
        matches = self.handle.subgraph_matches(nodes, edges, limit=MAX_MATCHES)
        if len(matches) == MAX_MATCHES:
            raise LimitExceeded(f"the pattern has {MAX_MATCHES} matches or more: narrow it")
        return matches

    def degree_centrality_all(self) -> Pairs:
        return list(self.handle.degree_centrality().items())

    def betweenness_centrality(self) -> Pairs:
        return list(self.handle.betweenness_centrality().items())

    def pagerank(self, damping: float = 0.85, iterations: int = 100) -> Pairs:
        return list(self.handle.pagerank(damping, iterations).items())

    def personalized_pagerank(
        self,
        seed_nodes: Mapping[str, float] | Iterable[str | tuple[str, float]] | None = None,
        damping: float = 0.85,
        iterations: int = 100,
    ) -> dict[str, float]:
        """Score the nodes by PageRank, with the walk restarting only at the seeds.

        Seeds are ids, `(id, share)` pairs or a map of them. With none, it is plain PageRank.
        """
        if isinstance(seed_nodes, Mapping):
            seed_nodes = seed_nodes.items()
        given = [seed_nodes] if isinstance(seed_nodes, str) else seed_nodes or ()
        seeds = dict((seed, 1.0) if isinstance(seed, str) else seed for seed in given)
        return self.handle.pagerank(damping, iterations, seeds=seeds or None)

    def _types(self, ids: list[str]) -> dict[str, Any]:
        """Return the type of each of these nodes that still exists."""
        # Scan the whole graph only if the wanted nodes do not fit in one reply.
        nodes: Iterable[Node] = self.handle.iter_nodes()
        if len(ids) <= MAX_PAGE_ITEMS:
            with suppress(LimitExceeded):
                nodes = self.handle.subgraph(ids).nodes if ids else ()
        return {node.id: node.properties.get("type") for node in nodes}
