"""Measures how much memory and disk each graph takes."""

import hmac
from collections.abc import Sequence

from ...shared.contracts.history import GraphUsage
from ...shared.folders import read_secret
from ...shared.wire.auth import derive
from .core import Core
from .feature import Feature

_ID_DIGITS = 12


async def usage_of(core: Core, names: Sequence[str]) -> list[GraphUsage]:
    """Return each graph's usage, with an id for metrics that does not reveal its name."""
    logs, checkpoints = await core.store.sizes(names)
    indexes = [await feature.index_bytes(names) for feature in core.features.all(Feature)]
    key = derive(read_secret(core.settings).encode(), "metrics")
    return [
        GraphUsage(
            name,
            loaded.counted_bytes if (loaded := core.graphs.peek(name)) else 0,
            logs[name],
            checkpoints.get(name, 0),
            sum(sizes.get(name, 0) for sizes in indexes),
            hmac.digest(key, name.encode(), "sha256").hex()[:_ID_DIGITS],
        )
        for name in names
    ]
