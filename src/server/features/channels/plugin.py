"""Adds channels and inboxes to a daemon."""

from ...runtime.plugin import Plugin
from . import closing, inbox, membership, messages, past_readers, records
from .feature import Channels

PLUGIN = Plugin(
    handlers=[closing, inbox, membership, messages, past_readers, records],
    parts=[Channels],
    requires=["embedding"],
)
