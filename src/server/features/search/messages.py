"""What the daemon and its index process say to each other: notices, then at most one request."""

from hashlib import sha256
from pathlib import Path

from msgspec import Raw, Struct

from ....shared.contracts.base import Tagged
from ....shared.contracts.events import Change
from ....shared.contracts.search import CountTerms, Gather, GatherMore, Search

VECTORS_FILE = "vectors.db"


def saved_index(folder: Path, graph: str) -> Path:
    return folder / f"search.db.{sha256(graph.encode()).hexdigest()[:32]}.npz"


class Rescoped(Tagged, tag="rescoped"):
    """A scope is a numbered set of graphs that are searched together."""

    scope: int
    added: list[str]
    removed: list[str]


class Unscoped(Tagged, tag="unscoped"):
    scope: int


class Forgotten(Tagged, tag="forgotten"):
    graph: str


class Load(Tagged, tag="load"):
    """Take in a graph's saved index. The answer is its `Position`, if it has a usable one."""

    graph: str


class Copy(Tagged, tag="copy"):
    """Take in a graph's snapshot, whose parts are attached. The answer is a `Position`."""

    graph: str
    whole: bool = True
    """As for `Advance`."""


class Changed(Tagged):
    """A committed event."""

    changes: list[Change]
    version: int
    head: bytes
    time: float


class Advance(Tagged, tag="advance"):
    """Apply events to a graph's copy, and index a step further. The answer is a `Position`."""

    graph: str
    events: list[Changed]
    whole: bool = True
    """False if more events follow before the copy may be searched."""


class Position(Tagged):
    """Where a graph's copy stands in its log."""

    version: int
    head: bytes
    indexed: bool
    undated: bool
    """Whether a search by time needs `Date` first."""


class Date(Tagged, tag="date"):
    """When a graph's events took place, as a snapshot gives only each node's version. The answer
    is whether some nodes are still undated."""

    graph: str
    times: bytes
    """A native double for each version from 1 on."""


class Save(Tagged, tag="save"):
    """Write the file of one graph that is due for it."""


class Text(Tagged):
    """A passage that has no vector."""

    graph: str
    id: str
    version: int
    passage: int
    text: str
    is_last: bool
    """Whether its node then lacks no other."""


class Ask(Tagged, tag="ask"):
    """A caller's request, which the gate has passed for every graph in the scope."""

    scope: int
    agent: str
    request: Search | CountTerms | Gather | GatherMore
    embedding: bytes | None
    """Of the query: empty while the model loads, and None if the model is not to be used."""
    noise: float
    """The least cosine that the model gives to texts that have nothing to do with each other."""
    notes: list[str]
    missing: list[str]


class ListUnembedded(Tagged, tag="unembedded"):
    """The next few texts of a scope, or of any graph that has been searched by meaning."""

    scope: int | None


class KeepVectors(Tagged, tag="keep"):
    texts: list[Text]
    vectors: list[bytes]


class DiscardVectors(Tagged, tag="discard"):
    scope: int
    current_too: bool


class Erase(Tagged, tag="erase"):
    """Take nodes, or a graph, out of the files. A whole graph has been forgotten."""

    graph: str
    nodes: set[str] | None


class Compacted(Tagged, tag="compacted"):
    """A saved index from before the horizon holds what the log no longer does, so it must go."""

    graph: str
    horizon: int


Notice = Rescoped | Unscoped | Forgotten
Request = (
    Ask
    | Load
    | Copy
    | Advance
    | Date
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
    request: Request | None


class Reply(Struct, array_like=True):
    answer: Raw
    estimated_bytes: int
    unembedded: bool
    """Whether `ListUnembedded` may have something."""
    unsaved: bool
    """Whether `Save` has something to do."""
