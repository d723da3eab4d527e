"""Operations that forget. Each runs only when asked, and writes ordinary events."""

from typing import Annotated

from msgspec import Meta, field

from .base import Version, Write
from .records import Written

MAX_TOUCHED_NODES = 100_000  # decoding their ids is one step on the event loop
MAX_LISTED_REMOVALS = 1000  # the counts cover the rest

DEFAULT_HALF_LIFE_SECS = 7 * 24 * 3600
FORGETTING_SECS = 300  # what a client allows a pass over a whole graph, on top of its timeout

Seconds = Annotated[float, Meta(gt=0)]


class Forgotten(Written):
    """What was done, or in a dry run what would be.

    If the reply was lost and the client recovered it, `removed` is empty.
    """

    nodes_updated: int = 0
    """How many nodes decayed or were touched, even if they were then removed."""
    edges_updated: int = 0
    """How many edges decayed, even if they were then removed."""
    nodes_removed: int = 0
    """How many nodes were removed."""
    edges_removed: int = 0
    """How many edges were removed because their own confidence was too low."""
    edges_detached: int = 0
    """How many other edges were removed together with their nodes."""
    removed: list[str] = field(default_factory=list)
    """The ids of the first 1,000 removed nodes."""


class Forget(Write[Forgotten], kw_only=True):
    dry_run: bool = False
    """Only report what would be done, and write nothing."""

    def duration(self) -> float:
        return FORGETTING_SECS


class Decay(Forget, tag="forget.decay"):
    """Halve the `confidence` of nodes and edges for each half-life since their last access, and
    remove those whose confidence is then below `floor`."""

    half_life_secs: Seconds = DEFAULT_HALF_LIFE_SECS
    """The seconds in which confidence halves, for those with no `half_life` of their own."""
    floor: Annotated[float, Meta(ge=0, le=1)] = 0
    """Remove what has less confidence than this afterwards. 0 removes nothing."""


class Touch(Forget, tag="forget.touch"):
    """Give those of the nodes that exist full confidence, and a last access of now."""

    ids: Annotated[list[str], Meta(max_length=MAX_TOUCHED_NODES)]
    """The ids of the nodes. Those that do not exist are skipped."""


class Prune(Forget, tag="forget.prune"):
    """Remove the nodes whose `created_at` is too long ago, and those whose `score` is too low."""

    max_age_secs: Seconds | None = None
    """Remove the nodes whose `created_at` is more than this many seconds ago."""
    min_score: float | None = None
    """Remove the nodes whose `score` is below this."""


class Evict(Forget, tag="forget.evict"):
    """Remove nodes until `max_nodes` are left: the faded first, then the least recently written."""

    max_nodes: Version
    """How many nodes to keep."""
