"""Finds a pattern in a graph by backtracking.

The pattern's nodes are matched in an order in which each, if possible, has an edge to an earlier
one. Its candidates are then the common neighbours of a few nodes, however large the graph is.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .....shared.contracts import algorithms as ops
from .....shared.errors import LimitExceeded
from .....shared.filters import matcher
from .....shared.limits import MAX_REPLY_FRAME_BYTES
from .....shared.properties import EMPTY
from .network import Network

Mask = NDArray[np.bool]
Tie = tuple[str, Callable[[int], set[int]]]
"""An edge of the pattern, seen from one end: the other end's name, and a function from the node
that it matched to this end's candidates."""


def matches(network: Network, request: ops.MatchSubgraph) -> list[dict[str, str]]:
    if not 0 < len(request.nodes) <= network.size:
        return []
    found, size = [], 0
    for matched in islice(_search(*_constraints(network, request)), request.limit):
        found.append({name: network.all_ids[matched[name]] for name in request.nodes})
        size += sum(len(name) + len(id) for name, id in found[-1].items())
        if size > MAX_REPLY_FRAME_BYTES:
            raise LimitExceeded(f"the matches are past the limit of {MAX_REPLY_FRAME_BYTES} bytes")
    return found


def _constraints(
    network: Network, request: ops.MatchSubgraph
) -> tuple[dict[str, Mask], dict[str, list[Tie]]]:
    """Return, for each of the pattern's nodes, a mask of its candidates and a list of its edges."""

    @cache
    def nodes_with(wanted: bytes) -> Mask:
        return _select(wanted, network.node_payloads, network.size)

    @cache
    def edges_with(wanted: bytes) -> tuple[csr_array, csr_array]:
        chosen = _select(wanted, network.edge_payloads, len(network.targets))
        ends = network.sources[chosen], network.targets[chosen]
        forward = csr_array((chosen[chosen], ends), (network.size, network.size))
        return forward, forward.T.tocsr()

    allowed = {name: nodes_with(wanted).copy() for name, wanted in request.nodes.items()}
    ties: dict[str, list[Tie]] = {name: [] for name in request.nodes}
    for source, target, wanted in request.edges:
        forward, backward = edges_with(wanted)
        if source == target:
            allowed[source] &= forward.diagonal()
        else:
            allowed[source] &= forward @ allowed[target]
            allowed[target] &= backward @ allowed[source]
            ties[target].append((source, partial(_row, forward)))
            ties[source].append((target, partial(_row, backward)))
    return allowed, ties


def _select(wanted: bytes, payloads: Callable[[], Iterable[bytes]], count: int) -> Mask:
    if wanted == EMPTY:
        return np.ones(count, bool)
    return np.fromiter(map(cache(matcher(wanted)), payloads()), bool, count)


def _row(matrix: csr_array, node: int) -> set[int]:
    return set(matrix.indices[matrix.indptr[node] : matrix.indptr[node + 1]].tolist())


def _order(allowed: dict[str, Mask], ties: dict[str, list[Tie]]) -> list[str]:
    """Order the pattern's nodes: most edges to earlier ones first, and then fewest candidates."""
    left = {name: int(mask.sum()) for name, mask in allowed.items()}
    order: list[str] = []
    while left:
        order.append(
            min(left, key=lambda name: (-sum(to not in left for to, _ in ties[name]), left[name]))
        )
        del left[order[-1]]
    return order


def _search(allowed: dict[str, Mask], ties: dict[str, list[Tie]]) -> Iterator[dict[str, int]]:
    """Yield each match as a map from names to nodes. The same dict is reused for every match."""
    if not all(mask.any() for mask in allowed.values()):
        return
    order = _order(allowed, ties)
    matched: dict[str, int] = {}
    anywhere = cache(lambda name: np.flatnonzero(allowed[name]).tolist())

    def candidates(name: str) -> Iterator[int]:
        rows = [reach(matched[other]) for other, reach in ties[name] if other in matched]
        nodes = sorted(set.intersection(*rows)) if rows else anywhere(name)
        taken = set(matched.values())
        return (node for node in nodes if allowed[name][node] and node not in taken)

    stack = [candidates(order[0])]
    while stack:
        name = order[len(stack) - 1]
        node = next(stack[-1], None)
        if node is None:
            matched.pop(name, None)
            stack.pop()
            continue
        matched[name] = node
        if len(stack) == len(order):
            yield matched
        else:
            stack.append(candidates(order[len(stack)]))
