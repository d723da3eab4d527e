"""Adds reading the past, reverting, purging, compaction and repair to a daemon."""

from ...runtime.plugin import Plugin
from . import compaction, erasure, repair, revisions, superseding, travel, usage
from .past_graphs import PastGraphs
from .past_log import PastLog

PLUGIN = Plugin(
    handlers=[compaction, erasure, repair, revisions, superseding, travel, usage],
    parts=[PastLog, PastGraphs, compaction.Compaction, erasure.Erasure],
)
