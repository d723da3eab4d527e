"""Adds the embedding model's workers to a daemon."""

from ...runtime.plugin import Plugin
from .embedder import Embedder

PLUGIN = Plugin(parts=[Embedder])
