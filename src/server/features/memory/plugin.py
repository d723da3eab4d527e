"""Adds facts and stored chat messages to a daemon."""

from ...runtime.plugin import Plugin
from . import listing, messages, operations, user_keys
from .feature import Memory

PLUGIN = Plugin(handlers=[listing, messages, operations, user_keys], parts=[Memory])
