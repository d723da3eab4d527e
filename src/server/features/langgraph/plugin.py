"""What the langgraph feature adds to a daemon."""

from ...runtime.plugin import Plugin
from . import items

PLUGIN = Plugin(handlers=[items], parts=[items.LangGraph])
