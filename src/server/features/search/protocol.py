"""The messages between the daemon and its index process.

Each exchange carries the notices that have piled up, and at most one request.
"""

from hashlib import sha256
from pathlib import Path

from msgspec import Raw, Struct

from ....shared.contracts.base import Tagged
from ....shared.contracts.events import Change
from ....shared.contracts.search import CountTerms, Gather, GatherMore, Search
from ....shared.periods import Period
from ..embedding.encoding import Encoding

VECTORS_FILE = "vectors.db"


def saved_index(folder: Path, graph: str) -> Path:
    return folder / f"search.db.{sha256(graph.encode()).hexdigest()[:32]}.npz"


class Rescoped(Tagged, tag="rescoped"):
    """Changes a scope, which is a numbered set of graphs that are searched together."""

    scope: int
    added: list[str]
    removed: list[str]


class Unscoped(Tagged, tag="unscoped"):
    """Ends a scope."""

    scope: int


class Forgotten(Tagged, tag="forgotten"):
    """Drops the copy of a graph."""

    graph: str


class Load(Tagged, tag="load"):
    """Loads a graph's saved index. Returns its `LogPosition`, if it has a usable one."""

    graph: str


class Copy(Tagged, tag="copy"):
    """Loads a graph's snapshot, whose parts are attached. Returns a `LogPosition`."""

    graph: str
    whole: bool = True
    """False if events follow before the copy may be searched."""


class CommittedEvent(Tagged):
    """A committed event."""

    changes: list[Change]
    version: int
    head: bytes
    time: float


class Advance(Tagged, tag="advance"):
    """Applies events to a graph's copy, and indexes some more of it. Returns a `LogPosition`."""

    graph: str
    events: list[CommittedEvent]
    whole: bool = True
    """False if more events follow before the copy may be searched."""


class LogPosition(Tagged):
    """Where a graph's copy stands in its log."""

    version: int
    head: bytes
    indexed: bool
    undated: bool
    """Whether a search by time needs `SetTimes` first."""


class SetTimes(Tagged, tag="date"):
    """Says when a graph's events took place, which a snapshot does not record. Returns whether
    some nodes are still undated."""

    graph: str
    times: bytes
    """A native double for each version from 1 on."""


class Save(Tagged, tag="save"):
    """Saves the index of one graph that has changed enough."""


class PendingPassage(Tagged):
    """A passage that has no vector."""

    graph: str
    id: str
    version: int
    passage: int
    text: str
    is_last: bool
    """Whether it is the last of its node's passages that lack one."""


class CallerRequest(Tagged, tag="ask"):
    """A caller's request, which the gate has passed for every graph in the scope."""

    scope: int
    agent: str
    request: Search | CountTerms | Gather | GatherMore
    encoding: Encoding | None
    """The query's. It is empty while the model loads, and None if the model is not to be used."""
    noise: float
    """The least cosine that the model gives to texts that have nothing to do with each other."""
    notes: list[str]
    missing: list[str]
    now: float
    """The caller's present, in seconds since 1970."""
    period: Period | None
    """The time that the query's words name."""


class ListUnembedded(Tagged, tag="unembedded"):
    """Returns the next few passages to embed, of one scope or of any graph that is embedded."""

    scope: int | None


class KeepVectors(Tagged, tag="keep"):
    """Stores what the model made of some passages."""

    texts: list[PendingPassage]
    encodings: list[Encoding]


class DiscardVectors(Tagged, tag="discard"):
    """Removes another model's vectors from a scope, or with `current_too` any model's."""

    scope: int
    current_too: bool


class Erase(Tagged, tag="erase"):
    """Removes nodes from memory and the files. For a whole graph, `Forgotten` comes first."""

    graph: str
    nodes: set[str] | None


class Compacted(Tagged, tag="compacted"):
    """Deletes a saved index from before the horizon, as it holds what the log no longer does."""

    graph: str
    horizon: int


Notice = Rescoped | Unscoped | Forgotten
IndexRequest = (
    CallerRequest
    | Load
    | Copy
    | Advance
    | SetTimes
    | Save
    | ListUnembedded
    | KeepVectors
    | DiscardVectors
    | Erase
    | Compacted
)


class Exchange(Struct, array_like=True):
    sequence: int
    """Counts from 0, so that a process that has been started anew cannot pass for the old one."""
    notices: list[Notice]
    request: IndexRequest | None


class Reply(Struct, array_like=True):
    answer: Raw
    estimated_bytes: int
    unembedded: bool
    """Whether `ListUnembedded` may have something."""
    unsaved: bool
    """Whether `Save` has something to do."""
