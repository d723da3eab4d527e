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
"""A score for each node id: oldest node first, or best first if `top` was given."""
Groups = list[list[str]]
"""Lists of node ids that hold every node once.

The largest is first, and each starts with its oldest node.
"""


class Subgraph(Record):
    """Some nodes, and the edges among them."""

    nodes: list[Node]
    """The nodes that were asked for and exist."""
    edges: list[Edge]
    """The edges that have both ends among those nodes."""


class GetNeighbourhood(Read[list[list[str]]], tag="algorithm.neighbourhood"):
    """Return the other nodes within some hops of one, as a list of ids for each distance."""

    id: str
    """The node to start from."""
    hops: Annotated[int, Meta(ge=0)] = 1
    """The greatest distance, in edges."""
    direction: Direction = "out"
    """Whether to follow edges forwards (`out`), backwards (`in`) or both ways."""
    type: EdgeTypes = None
    """Follow only edges of this type, or of these types."""


class GetShortestPath(Read[list[str] | None], tag="algorithm.shortest_path"):
    """Return the ids along a shortest path, including both ends, or null if there is none."""

    source: str
    """The node that the path starts at."""
    target: str
    """The node that the path ends at."""
    direction: Direction = "out"
    """Whether to follow edges forwards (`out`), backwards (`in`) or both ways."""
    type: EdgeTypes = None
    """Follow only edges of this type, or of these types."""
    weight: Name | None = None
    """The edge property whose sum is to be least. Without it, each edge counts as 1."""


class GetSubgraph(Read[Subgraph], tag="algorithm.subgraph"):
    """Return some nodes and the edges among them."""

    ids: Annotated[list[str], Meta(max_length=MAX_SUBGRAPH_ITEMS)]
    """The ids of the nodes. Those that do not exist are left out."""
    type: EdgeTypes = None
    """Return only edges of this type, or of these types."""


class Computation(Read[Result_co], kw_only=True):
    """An algorithm that runs over the whole graph in a worker process."""

    slow = True
    has_own_queue = True

    deadline: Deadline = DEFAULT_DEADLINE_SECS
    """The seconds after which the computation is stopped and the call fails."""
    type: EdgeTypes = None
    """Use only edges of this type, or of these types. Every node still takes part."""

    def duration(self) -> float:
        return self.deadline


class SortTopologically(Computation[list[str]], tag="algorithm.topological_sort"):
    """Return every node, each before those that it points at.

    If the graph has a cycle, the call fails with a conflict that names it.
    """


class FindCycle(Computation[list[str] | None], tag="algorithm.find_cycle"):
    """Return the nodes along one directed cycle, or null. The last one points at the first."""


class GetConnectedComponents(Computation[Groups], tag="algorithm.connected_components"):
    """Return the groups of nodes that edges join, ignoring their direction."""


class GetStronglyConnectedComponents(
    Computation[Groups], tag="algorithm.strongly_connected_components"
):
    """Return the groups in which each node has a directed path to every other."""


class GetMinimumSpanningTree(
    Computation[list[tuple[str, str, float]]], tag="algorithm.minimum_spanning_tree"
):
    """Return the source, target and weight of each edge of a minimum spanning forest."""

    weight: Name | None = "weight"
    """The edge property that holds the weight. An edge without it weighs 1."""


class GetCommunities(Computation[Groups], tag="algorithm.communities"):
    """Return groups of densely linked nodes, found by the Louvain method."""

    resolution: Amount = 1.0
    """A higher value gives smaller groups."""
    weight: Name | None = "weight"
    """The edge property that holds the weight. An edge without it weighs 1."""


class GetColouring(Computation[dict[str, int]], tag="algorithm.colouring"):
    """Give each node a number, from 0, that none of its neighbours has."""


class MatchSubgraph(Computation[list[dict[str, str]]], tag="algorithm.subgraph_matches"):
    """Find where a pattern occurs. Each match maps the pattern's names to distinct node ids."""

    nodes: Annotated[dict[NodeId, Packed], Meta(max_length=MAX_PATTERN_NODES)]
    """For each name in the pattern, the properties that its node must have."""
    edges: Annotated[list[tuple[NodeId, NodeId, Packed]], Meta(max_length=MAX_PATTERN_EDGES)]
    """For each edge of the pattern, its source's name, its target's name and the properties that it
    must have."""
    limit: Annotated[int, Meta(ge=1, le=MAX_MATCHES)] = DEFAULT_PAGE_ITEMS
    """The most matches to return."""


class GetSimilarPairs(Computation[list[tuple[str, str, float]]], tag="algorithm.similar_pairs"):
    """Return the pairs of nodes whose own vectors are alike, most alike first.

    Each pair is the older node's id, the newer node's id and their cosine similarity.
    """

    threshold: Annotated[float, Meta(ge=-1, le=1)]
    """The least cosine similarity of a pair."""
    property: Name | None = None
    """A property that holds a list of numbers, to use for nodes that have no vector."""


class GetDegreeCentrality(Computation[Scores], tag="algorithm.degree_centrality"):
    """Score each node by its number of edges, divided by the number of other nodes."""

    id: str | None = None
    """Score only this node."""
    top: Count | None = None
    """Return only this many of the highest scores."""


class GetBetweennessCentrality(Computation[Scores], tag="algorithm.betweenness_centrality"):
    """Score each node by the share of all shortest paths that pass through it."""

    top: Count | None = None
    """Return only this many of the highest scores."""
    sample: Annotated[int, Meta(ge=2, le=2**31 - 1)] | None = None
    """Estimate the scores from this many starting nodes, which is faster."""


class GetPageRank(Computation[Scores], tag="algorithm.pagerank"):
    """Score each node by PageRank. The scores sum to 1."""

    damping: Annotated[float, Meta(ge=0, le=1)] = 0.85
    """The chance that the random walk follows an edge, rather than restarting."""
    iterations: Count | None = None
    """The most steps to take. Without it, the scores are computed until they settle."""
    seeds: Annotated[dict[str, Amount], Meta(max_length=MAX_SEEDS)] | None = None
    """The nodes at which the walk restarts, each with its share. Without it, all nodes."""
    top: Count | None = None
    """Return only this many of the highest scores."""
    weight: Name | None = "weight"
    """The edge property that holds the weight. An edge without it weighs 1."""
