"""Adds search and context to a daemon."""

from ...runtime.plugin import Plugin
from . import feature

PLUGIN = Plugin(handlers=[feature], parts=[feature.Search], requires=["embedding"])
