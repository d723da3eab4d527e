"""Adds the removal of secrets, and the expiry of stored conversations, to a daemon."""

from ...runtime.plugin import Plugin
from . import operations
from .expiry import ConversationExpiry

PLUGIN = Plugin(handlers=[operations], parts=[ConversationExpiry])
