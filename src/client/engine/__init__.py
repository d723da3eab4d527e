"""`GraphComputeEngine`: the blocking facade that programs written for epistemic-graph use."""

from .algorithms import Algorithms
from .memory import Memory
from .transfer import Transfer


class GraphComputeEngine(Algorithms, Memory, Transfer):
    """One graph, which is created if need be. It may be shared between threads."""
