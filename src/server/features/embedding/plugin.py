"""What the embedding feature adds to a daemon."""

from ...runtime.plugin import Plugin
from .embedder import Embedder

PLUGIN = Plugin(parts=[Embedder])
