"""Adds the operations for status, checkpoints, shutdown and reconnecting to a daemon."""

from ...runtime.plugin import Plugin
from . import operations

PLUGIN = Plugin(handlers=[operations], parts=[operations.Admin])
