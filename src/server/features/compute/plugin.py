"""Adds graph algorithms to a daemon."""

from ...runtime.plugin import Plugin
from . import operations, subgraph, traversal
from .feature import Compute

PLUGIN = Plugin(handlers=[operations, subgraph, traversal], parts=[Compute])
