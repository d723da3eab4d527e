"""Logs each refused connection and denied call, and counts them for the metrics."""

import logging
from collections import Counter

logger = logging.getLogger(__name__)

counts: Counter[str] = Counter()
"""How often each has happened since the start, whether or not it was logged."""


def denied(agent: str, operation: str, graph: str) -> None:
    counts["denied"] += 1
    fields = {"event": "denied", "agent": agent, "operation": operation, "graph": graph}
    logger.warning("denied %s on %r to %s", operation, graph, agent, extra={"fields": fields})


def refused(peer: str, reason: Exception) -> None:
    counts["refused"] += 1
    fields = {"event": "refused", "peer": peer}
    logger.warning("refused a connection from %s: %s", peer, reason, extra={"fields": fields})
