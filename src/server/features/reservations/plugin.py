"""Adds file reservations to a daemon."""

from ...runtime.plugin import Plugin
from . import operations

PLUGIN = Plugin(handlers=[operations], requires=["intent"])
