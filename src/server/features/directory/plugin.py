"""Adds the operations on agents, teams and grants to a daemon."""

from ...runtime.plugin import Plugin
from . import grants, operations
from .operations import Agents

PLUGIN = Plugin(handlers=[grants, operations], parts=[Agents])
