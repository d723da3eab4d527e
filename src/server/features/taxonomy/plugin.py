"""What the taxonomy feature adds to a daemon."""

from ...runtime.plugin import Plugin
from . import classifying, editing, importing, labelling, listings
from .feature import Taxonomies
from .learning import Matcher
from .model_locks import ModelLocks

PLUGIN = Plugin(
    handlers=[classifying, editing, importing, labelling, listings],
    parts=[Taxonomies, Matcher, ModelLocks],
    requires=["embedding"],
)
