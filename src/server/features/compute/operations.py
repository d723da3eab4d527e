"""Handlers of the computations. What can be refused or answered without a worker is, here."""

from collections.abc import Awaitable
from typing import Any

from msgspec import Raw

from ....shared.contracts import algorithms as ops
from ....shared.contracts.graphs import CountDegree
from ....shared.errors import InvalidRequest, LimitExceeded
from ....shared.filters import matcher
from ....shared.limits import MAX_PROPERTIES_BYTES
from ...runtime.call import HANDLERS, Call, handler
from ..elements.reads import count_degree
from .feature import Compute


def compute(call: Call, request: ops.Computation[Any]) -> Awaitable[Raw]:
    return call.feature(Compute).run(call, request)


# The handlers below replace this one for their own operations.
HANDLERS.update(dict.fromkeys(ops.Computation.__subclasses__(), compute))


@handler
def get_degree_centrality(
    call: Call, request: ops.GetDegreeCentrality
) -> ops.Scores | Awaitable[Raw]:
    if request.id is None:
        return compute(call, request)
    degree = count_degree(call, CountDegree(request.graph, request.id))
    others = len(call.graph.slots) - 1
    return {} if request.top == 0 else {request.id: degree / others if others else 1.0}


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
        matcher(wanted)  # which checks it
    return compute(call, request)
