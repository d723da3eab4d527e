"""The handlers of computations. They refuse bad arguments before a worker is used."""

from collections.abc import Awaitable
from typing import Any

from msgspec import Raw

from ....shared.contracts import algorithms as ops
from ....shared.contracts.graphs import CountDegree
from ....shared.errors import InvalidRequest, LimitExceeded
from ....shared.filters import matcher
from ....shared.limits import MAX_PROPERTIES_BYTES
from ...concurrency.steps import Steps
from ...graph.model import Graph
from ...runtime.call import Call, handler
from ...runtime.long_calls import run_steps
from ..elements.reads import degree_of
from .feature import Compute


@handler
def compute(call: Call, request: ops.Computation[Any]) -> Awaitable[Raw]:
    """Run any computation that has no handler of its own."""
    return call.feature(Compute).run(call, request)


@handler
def get_degree_centrality(
    call: Call, request: ops.GetDegreeCentrality
) -> ops.Scores | Awaitable[Raw | ops.Scores]:
    if request.id is None:
        return compute(call, request)
    of_one = CountDegree(request.graph, request.id, type=request.type)

    def score(graph: Graph) -> Steps[ops.Scores]:
        degree, others = (yield from degree_of(graph, of_one)), len(graph.slots) - 1
        return {} if request.top == 0 else {of_one.id: degree / others if others else 1.0}

    return run_steps(call, score)


@handler
def get_similar_pairs(call: Call, request: ops.GetSimilarPairs) -> Awaitable[Raw]:
    if request.type is not None:
        raise InvalidRequest("similar pairs are found by vectors, not edges: give no edge type")
    return compute(call, request)


@handler
def get_pagerank(call: Call, request: ops.GetPageRank) -> Awaitable[Raw]:
    if request.seeds is not None and not any(request.seeds.values()):
        raise InvalidRequest("seeds must give some node a share above 0")
    if request.damping == 1 and request.iterations is None:
        raise InvalidRequest("with a damping of 1 the scores may never settle: give iterations")
    return compute(call, request)


@handler
def match_subgraph(call: Call, request: ops.MatchSubgraph) -> Awaitable[Raw]:
    for source, target, _ in request.edges:
        for end in (source, target):
            if end not in request.nodes:
                raise InvalidRequest(f"an edge names {end!r}, which is no node of the pattern")
    conditions = [*request.nodes.values(), *(wanted for _, _, wanted in request.edges)]
    if sum(map(len, conditions)) > MAX_PROPERTIES_BYTES:
        raise LimitExceeded(
            f"a pattern's properties are past the limit of {MAX_PROPERTIES_BYTES} bytes"
        )
    for wanted in conditions:
        matcher(wanted)  # raises if the filter is invalid
    return compute(call, request)
