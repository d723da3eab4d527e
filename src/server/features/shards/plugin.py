"""Adds the shard map, moves between shards, and mirrors to a daemon."""

from ...runtime.plugin import Plugin
from . import operations, peers
from .feature import Shards

PLUGIN = Plugin(handlers=[operations, peers], parts=[Shards, peers.Peers])
