"""What the feature adds to a daemon."""

from ...runtime.plugin import Plugin
from . import operations
from .expiry import ConversationExpiry

PLUGIN = Plugin(handlers=[operations], parts=[ConversationExpiry])
