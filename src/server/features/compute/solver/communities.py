"""The Louvain method, on directed modularity. Neither scipy nor rustworkx has it.

Nodes move to the neighbouring community that raises modularity most. Then each community becomes
one node, and so on until none moves. Weights are scaled so that all of them sum to 1.
"""

from collections import deque
from random import Random

import numpy as np
from scipy.sparse import csr_array

from .....shared.contracts import algorithms as ops
from .network import Ints, Network

_LEAST_GAIN = 1e-13  # a smaller one may be rounding, on which nodes could move for ever


def louvain(network: Network, request: ops.GetCommunities) -> ops.Groups:
    matrix = network.matrix(network.weights(request.weight)).tocoo()
    labels: Ints = np.arange(network.size)
    if total := matrix.data.sum():
        matrix.data /= total
        while True:
            communities = _move_nodes(matrix.tocsr(), request.resolution)
            size = communities.max() + 1
            if size == len(communities):
                break
            labels = communities[labels]
            ends = communities[matrix.row], communities[matrix.col]
            matrix = csr_array((matrix.data, ends), (size, size)).tocoo()
    return network.groups(labels)


def _move_nodes(matrix: csr_array, resolution: float) -> Ints:
    """Move nodes between communities while that helps, and return each node's community number.

    A node is looked at again whenever one of its neighbours moves.
    """
    ties = (matrix + matrix.T).tocsr()
    starts = ties.indptr.tolist()
    outs, ins = matrix.sum(axis=1).tolist(), matrix.sum(axis=0).tolist()
    outs_of, ins_of = outs.copy(), ins.copy()  # by community
    communities = list(range(len(outs)))
    queue = deque(Random(0).sample(communities, len(communities)))
    queued = [True] * len(communities)
    while queue:
        node = queue.popleft()
        queued[node] = False
        row = slice(starts[node], starts[node + 1])
        others, home = ties.indices[row].tolist(), communities[node]
        pulls = {home: _LEAST_GAIN}
        for other, weight in zip(others, ties.data[row].tolist(), strict=True):
            if other != node:
                community = communities[other]
                pulls[community] = pulls.get(community, 0.0) + weight
        outs_of[home] -= outs[node]
        ins_of[home] -= ins[node]
        out, in_ = resolution * outs[node], resolution * ins[node]
        best, most = home, -np.inf
        for community, pull in pulls.items():
            gain = pull - out * ins_of[community] - in_ * outs_of[community]
            if gain > most:
                best, most = community, gain
        outs_of[best] += outs[node]
        ins_of[best] += ins[node]
        if best != home:
            communities[node] = best
            for other in others:
                if not queued[other] and communities[other] != best:
                    queued[other] = True
                    queue.append(other)
    return np.unique(communities, return_inverse=True)[1]
