"""Adds the operations on entities, observations and relations to a daemon."""

from ...runtime.plugin import Plugin
from . import listing, writes

PLUGIN = Plugin(handlers=[listing, writes], requires=["memory"])
