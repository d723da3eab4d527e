"""Adds openCypher queries and constraints to a daemon."""

from ...runtime.plugin import Plugin
from . import operations
from .constraints import Constraints
from .feature import Queries

PLUGIN = Plugin(handlers=[operations], parts=[Queries, Constraints])
