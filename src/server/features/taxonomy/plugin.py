"""Adds taxonomies, which classify messages, to a daemon."""

from ...runtime.plugin import Plugin
from . import classifying, editing, labelling, listings
from .classifying import ModelLocks
from .feature import Taxonomies
from .learning import Matcher

PLUGIN = Plugin(
    handlers=[classifying, editing, labelling, listings],
    parts=[Taxonomies, Matcher, ModelLocks],
    requires=["embedding"],
)
