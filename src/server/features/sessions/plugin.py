"""Adds coding agents' sessions to a daemon."""

from ...runtime.plugin import Plugin
from . import operations

PLUGIN = Plugin(handlers=[operations])
