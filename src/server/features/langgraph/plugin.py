"""Adds the filtering of LangGraph's store items to a daemon."""

from ...runtime.plugin import Plugin
from . import items

PLUGIN = Plugin(handlers=[items], parts=[items.LangGraph])
