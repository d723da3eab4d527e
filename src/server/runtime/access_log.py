"""The record of who was turned away: a line in the log, and a count for the metrics."""

import logging
from collections import Counter

logger = logging.getLogger(__name__)

counts: Counter[str] = Counter()
"""By event, since the process started. Lines that a flood kept out of the log count too."""


def denied(agent: str, operation: str, graph: str) -> None:
    counts["denied"] += 1
    fields = {"event": "denied", "agent": agent, "operation": operation, "graph": graph}
    logger.warning("denied %s on %r to %s", operation, graph, agent, extra={"fields": fields})


def refused(peer: str, reason: Exception) -> None:
    counts["refused"] += 1
    fields = {"event": "refused", "peer": peer}
    logger.warning("refused a connection from %s: %s", peer, reason, extra={"fields": fields})
