"""What the entities feature adds to a daemon."""

from ...runtime.plugin import Plugin
from . import listing, writes

PLUGIN = Plugin(handlers=[listing, writes], requires=["memory"])
