"""What the daemon and its index process say to each other: updates, then at most one question."""

from msgspec import Raw, Struct

from ....shared.contracts.base import Tagged
from ....shared.contracts.events import Change
from ....shared.contracts.search import CountTerms, Gather, GatherMore, Search

VECTORS_FILE = "vectors.db"


class Rescoped(Tagged, tag="rescoped"):
    """A scope is a numbered set of graphs that are searched together."""

    scope: int
    added: list[str]
    removed: list[str]


class Unscoped(Tagged, tag="unscoped"):
    scope: int


class Copied(Tagged, tag="copied"):
    """A slice of a graph as it stands."""

    graph: str
    changes: list[Change]
    versions: list[int]
    """One for each node that `changes` put."""


class CopyEnded(Tagged, tag="copy_ended"):
    graph: str


class Changed(Tagged, tag="changed"):
    """A slice of a committed event."""

    graph: str
    changes: list[Change]
    version: int
    time: float


class Dated(Tagged, tag="dated"):
    """When a graph's events took place. A copy gives only each node's version."""

    graph: str
    times: bytes
    """A native double for each version from 1 on."""


class Forgotten(Tagged, tag="forgotten"):
    graph: str


class Text(Tagged):
    graph: str
    id: str
    text: str


class Ask(Tagged, tag="ask"):
    """A caller's request, which the gate has passed for every graph in the scope."""

    scope: int
    agent: str
    request: Search | CountTerms | Gather | GatherMore
    embedding: bytes | None
    """Of the query: empty while the model loads, and None if the model is not to be used."""
    note: str | None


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
    graph: str
    nodes: set[str] | None


Update = Rescoped | Unscoped | Copied | CopyEnded | Changed | Dated | Forgotten
Question = Ask | ListUnembedded | KeepVectors | DiscardVectors | Erase


class Exchange(Struct, array_like=True):
    sequence: int
    """Counts from 0, so that a process that has been started anew cannot pass for the old one."""
    updates: list[Update]
    question: Question | None


class Reply(Struct, array_like=True):
    answer: Raw
    estimated_bytes: int
    unembedded: bool
    """Whether `ListUnembedded` may have something."""
