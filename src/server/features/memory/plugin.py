"""What the memory feature adds to a daemon."""

from ...runtime.plugin import Plugin
from . import operations
from .feature import Memory

PLUGIN = Plugin(handlers=[operations], parts=[Memory])
