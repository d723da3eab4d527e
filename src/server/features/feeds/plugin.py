"""What the feeds feature adds to a daemon."""

from ...runtime.plugin import Plugin
from . import ledger, operations

PLUGIN = Plugin(handlers=[ledger, operations])
