"""Adds the basic reads and writes of nodes, edges and graphs to a daemon."""

from ...runtime.plugin import Plugin
from . import batches, forgetting, reads, reconcile, scanning, writes
from .uploads import Uploads

PLUGIN = Plugin(handlers=[batches, forgetting, reads, reconcile, scanning, writes], parts=[Uploads])
