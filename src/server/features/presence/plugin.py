"""Adds agents' presence and status lines to a daemon."""

from ...runtime.plugin import Plugin
from . import operations
from .feature import Presences

PLUGIN = Plugin(handlers=[operations], parts=[Presences])
