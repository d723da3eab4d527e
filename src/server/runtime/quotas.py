"""How much memory agents may take. The operator has no quota.

An agent can write to only as many graphs as it has been given, so a bound on each graph is a
bound on the agent. Where an agent may make any number of graphs, the cache bounds their sum.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ...shared.contracts.events import Change
from ...shared.errors import LimitExceeded
from ...shared.names import OPERATOR

if TYPE_CHECKING:
    from .call import Call

_BATCH_SHARE = 0.25  # a batch takes about four times its packed size while it is applied


def check_growth(call: "Call", changes: Iterable[Change]) -> None:
    """A full graph takes only the writes that make nothing in it larger."""
    if is_full(call) and any(map(call.graph.grows_by, changes)):
        raise full(call)


def is_full(call: "Call") -> bool:
    quota = call.core.quota_bytes * call.request.quota_factor
    return call.agent != OPERATOR and call.graph.live_bytes > quota


def full(call: "Call") -> LimitExceeded:
    return LimitExceeded(
        f"this would take graph {call.request.graph!r} past its quota of"
        f" {call.core.quota_bytes:.0f} bytes: remove something, or raise graph_service_quota_mb"
    )


def check_batch_size(call: "Call", size: int) -> None:
    limit = call.core.quota_bytes * (1 if call.agent == OPERATOR else _BATCH_SHARE)
    if size > limit:
        raise LimitExceeded(
            f"the batches under way are past the quota of {limit:.0f} bytes:"
            " send smaller ones, or raise graph_service_quota_mb"
        )
