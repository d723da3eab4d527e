"""What the elements feature adds to a daemon."""

from ...runtime.plugin import Plugin
from . import batches, forgetting, reads, reconcile, scanning, writes
from .uploads import Uploads

PLUGIN = Plugin(handlers=[batches, forgetting, reads, reconcile, scanning, writes], parts=[Uploads])
