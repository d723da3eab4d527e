"""Adds change feeds, the bus and the ledger to a daemon."""

from ...runtime.plugin import Plugin
from . import ledger, operations

PLUGIN = Plugin(handlers=[ledger, operations])
