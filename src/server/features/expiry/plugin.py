"""What the feature adds to a daemon."""

from ...runtime.plugin import Plugin
from .conversations import ConversationExpiry

PLUGIN = Plugin(parts=[ConversationExpiry])
