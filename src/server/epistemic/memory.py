"""epistemic-graph's methods that store and search vectors, select nodes for a prompt, and
forget."""

import heapq
from collections.abc import Sequence
from math import hypot
from operator import itemgetter, mul
from typing import Annotated

from msgspec import Meta

from ...shared.contracts import forgetting as ops
from ...shared.contracts.algorithms import GetSimilarPairs
from ...shared.contracts.base import Version
from ...shared.contracts.events import PutVector
from ...shared.contracts.graphs import ApplyBatch, ListVectors
from ...shared.contracts.search import MAX_HITS, Query, Search
from ...shared.epistemic import memory as memory
from ...shared.errors import InvalidRequest
from ...shared.properties import pack
from ...shared.vectors import pack_vector, unpack_vector
from ..concurrency.steps import pause
from .client import LocalClient
from .table import composite, direct, ok


@direct("AddEmbedding", ok)
def add_embedding(graph: str, node_id: str, embedding: list[float]) -> ApplyBatch:
    return ApplyBatch(graph, [PutVector(node_id, pack_vector(embedding))])


@composite("SemanticSearch")
async def semantic_search(
    client: LocalClient,
    query_embedding: list[float],
    n_results: Annotated[int, Meta(ge=0, le=MAX_HITS)] = 5,
) -> object:
    vector = pack_vector(query_embedding)
    query = unpack_vector(vector)
    if not (n_results and any(query)):
        return []
    search = Search([client.graph], Query(vector=vector, neighbours=False), n_results)
    found = await client.call(search)
    if others := {*found.coverage.dimensions} - {len(query)}:
        raise InvalidRequest(
            f"the query has {len(query)} dimensions, and the graph's vectors have {min(others)}"
        )
    cosines = {hit.id: hit.score for hit in found.hits}
    if len(cosines) < n_results:
        # Epigraph's search returns only positive cosines, but this method must return the others
        # too.
        async for other in client.items(ListVectors(client.graph)):
            if other.id not in cosines and any(values := unpack_vector(other.vector)):
                cosines[other.id] = _cosine(query, values)
                await pause()
    return heapq.nlargest(n_results, cosines.items(), itemgetter(1))


@direct("ComputeSimilarityEdges")
def similarity_edges(graph: str, threshold: float) -> GetSimilarPairs:
    return GetSimilarPairs(graph, threshold, memory.EMBEDDING)


@composite("GetContextView")
async def context_view(
    client: LocalClient, agent_id: str, max_tokens: Version = memory.DEFAULT_VIEW_TOKENS
) -> object:
    return await memory.context_view(
        client.pause_and_call, client.graph, agent_id, max_tokens, lambda shown: list(pack(shown))
    )


@direct("PruneByLifecycle", memory.pruned)
def prune(graph: str, max_age_secs: float, min_score: float) -> ops.Prune:
    """Remove old or low-scoring nodes. A `max_age_secs` of zero means no limit on age."""
    return ops.Prune(graph, max_age_secs or None, min_score)


@direct("EvictLRU", lambda report: report.nodes_removed)
def evict(graph: str, max_nodes: int) -> ops.Evict:
    return ops.Evict(graph, max_nodes)


def _decay_counts(report: ops.Forgotten) -> object:
    return {
        "nodes_decayed": report.nodes_updated,
        "edges_decayed": report.edges_updated,
        "nodes_pruned": report.nodes_removed,
        "edges_pruned": report.edges_removed,
    }


@direct("DecaySweep", _decay_counts)
def decay(
    graph: str,
    half_life_secs: float = ops.DEFAULT_HALF_LIFE_SECS,
    floor: float = 0,
    prune: bool = False,
) -> ops.Decay:
    return ops.Decay(graph, half_life_secs, floor if prune else 0)


@direct("TouchNodes", lambda report: report.nodes_updated)
def touch(graph: str, node_ids: list[str]) -> ops.Touch:
    return ops.Touch(graph, node_ids)


def _cosine(one: Sequence[float], other: Sequence[float]) -> float:
    product: float = sum(map(mul, one, other))
    return product / (hypot(*one) * hypot(*other))
