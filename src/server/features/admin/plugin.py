"""What the admin feature adds to a daemon."""

from ...runtime.plugin import Plugin
from . import operations

PLUGIN = Plugin(handlers=[operations], parts=[operations.Admin])
