"""openCypher queries."""

from typing import Annotated, Any

from msgspec import Meta, field

from ..limits import KIB, MIB
from ..properties import EMPTY
from .base import Packed, Read, Version, Write
from .records import Record

MAX_CYPHER_CHARS = 128 * KIB  # data belongs in parameters
MAX_QUERY_TOKENS = 25_000  # freeing a plan is one step on the event loop
MAX_QUERY_CLAUSES = 2000  # for the same reason
MAX_QUERY_NESTING = 100  # the compiler and the expressions that it makes are recursive
MAX_QUERY_ROWS = 100_000  # they are one reply
MAX_ANSWER_BYTES = 16 * MIB  # sealing the reply is one step on the event loop
MAX_LIST_ITEMS = 250_000  # copying or freeing a list is one step on the event loop
MAX_STRING_CHARS = 1 * MIB  # the same for a string; no property can hold a longer one
DEFAULT_QUERY_SECS = 30
MAX_QUERY_SECS = 600

ONLY_READS = "this query writes, and was sent as one that only reads"
"""The refusal by which a client learns to send a query as `query.write`."""

Cypher = Annotated[str, Meta(max_length=MAX_CYPHER_CHARS)]
QuerySecs = Annotated[float, Meta(gt=0, le=MAX_QUERY_SECS)]
AnswerBytes = Annotated[int, Meta(ge=1, le=MAX_ANSWER_BYTES, description="Larger rows fail it")]


class Answer(Record, omit_defaults=True):
    columns: list[str]
    rows: list[list[Any]] | None
    """None in the answer to a resent write, since the log keeps no rows: see `query.recall`."""
    version: int
    """The version that was read, or that the write made."""
    tagged: bool = False
    """Whether the rows hold maps with one key that starts with `$`. These stand for other values:
    `$node`, `$edge`, `$path`, `$date`, `$time`, `$localtime`, `$datetime`, `$localdatetime` and
    `$duration`. `$map` holds a real map that has such a key."""
    changes: dict[str, int] = field(default_factory=dict)
    """How many `nodes_added`, `nodes_updated` and `nodes_removed`, and the same for edges."""


class ReadQuery(Read[Answer], tag="query.read"):
    """Run an openCypher query that only reads. It fails after `deadline` seconds."""

    slow = True

    query: Cypher
    parameters: Packed = EMPTY
    deadline: QuerySecs = DEFAULT_QUERY_SECS
    max_bytes: AnswerBytes | None = None

    def duration(self) -> float:
        return self.deadline


class WriteQuery(Write[Answer], tag="query.write"):
    """Run any openCypher query, as one atomic change. It fails after `deadline` seconds."""

    slow = True

    query: Cypher
    parameters: Packed = EMPTY
    deadline: QuerySecs = DEFAULT_QUERY_SECS
    max_bytes: AnswerBytes | None = None

    def duration(self) -> float:
        return self.deadline


class RecallAnswer(Read[Answer | None], tag="query.recall"):
    """The answer to the caller's own query that made `version`, if the daemon still has it."""

    version: Version


class LabelSummary(Record):
    count: int
    keys: dict[str, str]
    """The commonest property keys, each with the types of its values."""


class EdgeSummary(LabelSummary):
    ends: list[tuple[str, str]]
    """The commonest first labels of the source and the target."""


class Schema(Record):
    """The commonest come first. The empty name stands for no label, or no type."""

    nodes: int
    edges: int
    labels: dict[str, LabelSummary]
    edge_types: dict[str, EdgeSummary]
    complete: bool
    """False if rare labels, types, keys or ends were left out, to keep it short."""

    def __str__(self) -> str:
        """A few lines for a language model's prompt."""
        lines = [f"{self.nodes} nodes and {self.edges} edges. A node's id is n.id."]
        for label, nodes in self.labels.items():
            lines.append(f"({_element(label, nodes.keys)}) {nodes.count}")
        for type, edges in self.edge_types.items():
            ends = ", ".join(f"({_element(a, {})})->({_element(b, {})})" for a, b in edges.ends)
            lines.append(f"[{_element(type, edges.keys)}] {edges.count}: {ends}")
        return "\n".join(lines if self.complete else [*lines, "Rarer ones are left out."])


def _element(name: str, keys: dict[str, str]) -> str:
    listed = ", ".join(f"{_identifier(key)}: {types}" for key, types in keys.items())
    return " ".join(filter(None, (name and f":{_identifier(name)}", listed and f"{{{listed}}}")))


def _identifier(name: str) -> str:
    return name if name.isidentifier() else "`{}`".format(name.replace("`", "``"))


class GetSchema(Read[Schema], tag="query.schema"):
    """The graph's labels and edge types, with their counts and property keys."""

    slow = True

    def duration(self) -> float:
        return MAX_QUERY_SECS
