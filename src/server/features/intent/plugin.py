"""Adds task boards to a daemon."""

from ...runtime.plugin import Plugin
from . import events, importing, listings, notices, plans, projections, tasks, work
from .feature import Intent

PLUGIN = Plugin(
    handlers=[events, importing, listings, notices, plans, projections, tasks, work], parts=[Intent]
)
