"""Graph algorithms. All of them only read."""

from typing import Annotated

from msgspec import Meta

from ..limits import DEFAULT_PAGE_ITEMS, MIB
from .base import Name, NodeId, Packed, Read, Result_co
from .graphs import Direction, EdgeTypes
from .records import Edge, Node, Record

DEFAULT_DEADLINE_SECS = 60
MAX_DEADLINE_SECS = 3600  # a computation holds one of a few worker processes
MAX_WEIGHT = 1e100  # so that sums and products of weights stay finite
MAX_SEEDS = 10_000  # finding them is one step on the event loop
MAX_PATTERN_NODES = 64  # the search is exponential in them
MAX_PATTERN_EDGES = 1024  # each is checked for every candidate
MAX_MATCHES = 100_000  # they are one reply
MAX_SIMILAR_PAIRS = 1_000_000  # they are one reply
MAX_SUBGRAPH_ITEMS = 100_000  # nodes and edges together: encoding them is one step on the loop
MAX_SUBGRAPH_BYTES = 32 * MIB  # their ids and properties, for the same reason

Deadline = Annotated[float, Meta(gt=0, le=MAX_DEADLINE_SECS)]
Count = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Amount = Annotated[float, Meta(ge=0, le=MAX_WEIGHT)]

Scores = dict[str, float]
"""By node: oldest first, or best first if only the `top` ones were asked for."""
Groups = list[list[str]]
"""Every node once. The largest group comes first, and the oldest node within each."""


class Subgraph(Record):
    nodes: list[Node]
    edges: list[Edge]


class GetNeighbourhood(Read[list[list[str]]], tag="algorithm.neighbourhood"):
    """The other nodes within `hops` of one: a list for each distance, from 1 on."""

    id: str
    hops: Annotated[int, Meta(ge=0)] = 1
    direction: Direction = "out"
    type: EdgeTypes = None


class GetShortestPath(Read[list[str] | None], tag="algorithm.shortest_path"):
    """A path with the fewest edges, or the least sum of the property `weight`, with both ends."""

    source: str
    target: str
    direction: Direction = "out"
    type: EdgeTypes = None
    weight: Name | None = None


class GetSubgraph(Read[Subgraph], tag="algorithm.subgraph"):
    """Those of the given nodes that exist, and the edges among them."""

    ids: Annotated[list[str], Meta(max_length=MAX_SUBGRAPH_ITEMS)]
    type: EdgeTypes = None


class Computation(Read[Result_co], kw_only=True):
    """Runs over the whole graph in a worker process, and fails after `deadline` seconds."""

    slow = True
    has_own_queue = True

    deadline: Deadline = DEFAULT_DEADLINE_SECS
    type: EdgeTypes = None

    def duration(self) -> float:
        return self.deadline


class SortTopologically(Computation[list[str]], tag="algorithm.topological_sort"):
    """Every node, each before those it points at. A cycle is a conflict, which names it."""


class FindCycle(Computation[list[str] | None], tag="algorithm.find_cycle"):
    """The nodes along one directed cycle, each once: the last points at the first."""


class GetConnectedComponents(Computation[Groups], tag="algorithm.connected_components"):
    """The groups of nodes that edges join, in either direction."""


class GetStronglyConnectedComponents(
    Computation[Groups], tag="algorithm.strongly_connected_components"
):
    """The groups in which each node has a directed path to every other."""


class GetMinimumSpanningTree(
    Computation[list[tuple[str, str, float]]], tag="algorithm.minimum_spanning_tree"
):
    """The source, target and weight of each edge of a lightest spanning forest, lightest first."""

    weight: Name | None = "weight"


class GetCommunities(Computation[Groups], tag="algorithm.communities"):
    """Densely linked groups, by the Louvain method. A higher `resolution` gives smaller ones."""

    resolution: Amount = 1.0
    weight: Name | None = "weight"


class GetColouring(Computation[dict[str, int]], tag="algorithm.colouring"):
    """A number for each node, from 0 on, that none of its neighbours has."""


class MatchSubgraph(Computation[list[dict[str, str]]], tag="algorithm.subgraph_matches"):
    """Ways to give each node of a pattern a node of its own, so that the pattern's edges exist.

    `nodes` maps a name to the properties that its node must have. Each of `edges` is two names
    and the properties that an edge from the first to the second must have.
    """

    nodes: Annotated[dict[NodeId, Packed], Meta(max_length=MAX_PATTERN_NODES)]
    edges: Annotated[list[tuple[NodeId, NodeId, Packed]], Meta(max_length=MAX_PATTERN_EDGES)]
    limit: Annotated[int, Meta(ge=1, le=MAX_MATCHES)] = DEFAULT_PAGE_ITEMS


class GetSimilarPairs(Computation[list[tuple[str, str, float]]], tag="algorithm.similar_pairs"):
    """The older node, the newer node and the cosine of each pair of callers' vectors that reaches
    `threshold`, most alike first. For a node with none, the list in `property` stands in."""

    threshold: Annotated[float, Meta(ge=-1, le=1)]
    property: Name | None = None


class GetDegreeCentrality(Computation[Scores], tag="algorithm.degree_centrality"):
    """A node's edges divided by the number of other nodes: for `id` alone, or for every node."""

    id: str | None = None
    top: Count | None = None


class GetBetweennessCentrality(Computation[Scores], tag="algorithm.betweenness_centrality"):
    """The share of shortest paths through each node, or an estimate from `sample` sources."""

    top: Count | None = None
    sample: Annotated[int, Meta(ge=2, le=2**31 - 1)] | None = None


class GetPageRank(Computation[Scores], tag="algorithm.pagerank"):
    """PageRank, to convergence or for at most `iterations`. `seeds` personalise it."""

    damping: Annotated[float, Meta(ge=0, le=1)] = 0.85
    iterations: Count | None = None
    seeds: Annotated[dict[str, Amount], Meta(max_length=MAX_SEEDS)] | None = None
    top: Count | None = None
    weight: Name | None = "weight"
