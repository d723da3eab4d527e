"""The worker that runs computations."""

from collections.abc import Callable
from typing import Any

from .....shared.contracts import algorithms as ops
from ....concurrency.worker import serve
from ..job import Job
from . import centrality, communities, matching, pagerank, similarity, structure
from .network import Network

_SOLVERS: dict[type, Callable[[Network, Any], object]] = {
    ops.SortTopologically: structure.topological_sort,
    ops.FindCycle: structure.find_cycle,
    ops.GetConnectedComponents: structure.connected_components,
    ops.GetStronglyConnectedComponents: structure.strongly_connected_components,
    ops.GetMinimumSpanningTree: structure.minimum_spanning_tree,
    ops.GetColouring: structure.colouring,
    ops.GetCommunities: communities.louvain,
    ops.MatchSubgraph: matching.matches,
    ops.GetSimilarPairs: similarity.similar_pairs,
    ops.GetDegreeCentrality: centrality.degree,
    ops.GetBetweennessCentrality: centrality.betweenness,
    ops.GetPageRank: pagerank.pagerank,
}


def solve(job: Job, *attachments: bytes) -> object:
    return _SOLVERS[type(job.request)](Network(job, attachments), job.request)


if __name__ == "__main__":
    serve(solve, Job)
