"""openCypher queries."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from ..limits import KIB, MIB
from ..properties import EMPTY
from .base import Packed, Read, Version, Write
from .records import Record

# Most of these limits bound work that is done in one step, during which the daemon does no other.
MAX_CYPHER_CHARS = 128 * KIB
MAX_QUERY_TOKENS = 25_000
MAX_QUERY_CLAUSES = 2000
MAX_QUERY_NESTING = 100  # the compiler is recursive, and so are the expressions that it makes
MAX_QUERY_ROWS = 100_000
MAX_ANSWER_BYTES = 16 * MIB
MAX_LIST_ITEMS = 250_000
MAX_STRING_CHARS = 1 * MIB
MAX_CONSTRAINTS = 200  # of one graph; each written node is checked against all of them
DEFAULT_QUERY_SECS = 30
MAX_QUERY_SECS = 600

ONLY_READS = "this query writes, and was sent as one that only reads"
"""The message of the error that `query.read` gives for a query that writes."""

Cypher = Annotated[str, Meta(max_length=MAX_CYPHER_CHARS)]
QuerySecs = Annotated[float, Meta(gt=0, le=MAX_QUERY_SECS)]
AnswerBytes = Annotated[int, Meta(ge=1, le=MAX_ANSWER_BYTES)]


class ProfileStep(Record):
    """What one operator of a plan did, for a query that starts with PROFILE."""

    operator: str
    """The operator's name. Those of a nested plan are indented."""
    details: str
    """The part of the query that it stands for."""
    rows: int
    """How many rows it produced."""
    reads: int
    """How many times it read a node's relationships while it searched for paths."""
    columnar: bool
    """Whether it ran on whole columns of values, and not row by row."""


class Answer(Record, omit_defaults=True):
    """The result of a query. That of a script has the rows of its last statement with columns."""

    columns: list[str]
    """The names of the columns, in order."""
    rows: list[list[Any]] | None
    """A value for each column, in each row. None for a resent write: see `query.recall`."""
    version: int
    """The version that was read, or that the write made."""
    tagged: bool = False
    """Whether the rows hold maps with one key that starts with `$`. These stand for other values:
    `$node`, `$edge`, `$path`, `$date`, `$time`, `$localtime`, `$datetime`, `$localdatetime` and
    `$duration`. `$map` holds a real map that has such a key."""
    changes: dict[str, int] = field(default_factory=dict)
    """The counts `nodes_added`, `nodes_updated` and `nodes_removed`, the same for edges, and
    `constraints_added` and `constraints_removed`. Those that are zero are left out."""
    warnings: list[str] = field(default_factory=list)
    """A sentence for each label, type, property or direction that the query asks for and the graph
    does not have, with the nearest match."""
    profile: list[ProfileStep] = field(default_factory=list)
    """The plan and the work that it did, if the query starts with PROFILE."""


class ReadQuery(Read[Answer], tag="query.read"):
    """Run an openCypher query that only reads."""

    slow = True

    query: Cypher
    """The query, or several with semicolons between them."""
    parameters: Packed = EMPTY
    """The value of each `$name` in the query."""
    deadline: QuerySecs = DEFAULT_QUERY_SECS
    """The seconds after which the query is stopped."""
    max_bytes: AnswerBytes | None = None
    """If its rows would take more bytes than this, the query fails and writes nothing."""

    def duration(self) -> float:
        return self.deadline


class WriteQuery(Write[Answer], tag="query.write"):
    """Run any openCypher query or script, as one atomic change."""

    slow = True

    query: Cypher
    """The query, or several with semicolons between them."""
    parameters: Packed = EMPTY
    """The value of each `$name` in the query."""
    deadline: QuerySecs = DEFAULT_QUERY_SECS
    """The seconds after which the query is stopped."""
    max_bytes: AnswerBytes | None = None
    """If its rows would take more bytes than this, the query fails and writes nothing."""

    def duration(self) -> float:
        return self.deadline


class RecallAnswer(Read[Answer | None], tag="query.recall"):
    """Get the answer to the caller's own recent write, if the daemon still has it.

    The log keeps no rows, so a client asks for them after it has resent a write.
    """

    version: Version
    """The version that the write made."""


class Constraint(Record, omit_defaults=True):
    """A rule that every write to a graph must keep. As a string, it is Cypher."""

    name: str
    """The name that `DROP CONSTRAINT` takes."""
    label: str
    """The label of the nodes, or the type of the edges, that it applies to."""
    keys: tuple[str, ...]
    """The properties that it constrains."""
    kind: Literal["unique", "not null", "key"]
    """`unique` allows no repeated values, `not null` no missing ones, and `key` neither."""
    on_edges: bool = False
    """Whether it applies to edges, and not to nodes."""

    def __str__(self) -> str:
        return f"CONSTRAINT {identifier(self.name)} {self._rule()}"

    def statement(self) -> str:
        """Returns the Cypher that creates it, unless the graph has it already."""
        return f"CREATE CONSTRAINT {_quoted(self.name)} IF NOT EXISTS {self._rule()}"

    def _rule(self) -> str:
        element = ("()-[n:{}]-()" if self.on_edges else "(n:{})").format(identifier(self.label))
        keys = ", ".join(f"n.{identifier(key)}" for key in self.keys)
        return (
            f"FOR {element} REQUIRE {f'({keys})' if self.keys[1:] else keys} IS {self.kind.upper()}"
        )


class LabelSummary(Record):
    count: int
    """How many elements have the label or the type."""
    keys: dict[str, str]
    """The commonest property keys, each with the types of its values."""


class EdgeSummary(LabelSummary):
    ends: list[tuple[str, str]]
    """The commonest first labels of the source and the target."""


class Schema(Record):
    """What a graph holds, commonest first. The empty name stands for no label, or no type."""

    nodes: int
    """How many nodes the graph has."""
    edges: int
    """How many edges the graph has."""
    labels: dict[str, LabelSummary]
    """A summary of the nodes with each label."""
    edge_types: dict[str, EdgeSummary]
    """A summary of the edges of each type."""
    complete: bool
    """False if rare labels, types, keys or ends were left out, to keep it short."""
    constraints: list[Constraint] = field(default_factory=list)
    """The graph's constraints, oldest first."""

    def __str__(self) -> str:
        """Returns a few lines for a language model's prompt."""
        lines = [f"{self.nodes} nodes and {self.edges} edges. A node's id is id(n)."]
        for label, nodes in self.labels.items():
            lines.append(f"({_element(label, nodes.keys)}) {nodes.count}")
        for type, edges in self.edge_types.items():
            ends = ", ".join(f"({_element(a, {})})->({_element(b, {})})" for a, b in edges.ends)
            lines.append(f"[{_element(type, edges.keys)}] {edges.count}: {ends}")
        lines += map(str, self.constraints)
        return "\n".join(lines if self.complete else [*lines, "Rarer ones are left out."])


def _element(name: str, keys: dict[str, str]) -> str:
    listed = ", ".join(f"{identifier(key)}: {types}" for key, types in keys.items())
    return " ".join(filter(None, (name and f":{identifier(name)}", listed and f"{{{listed}}}")))


def identifier(name: str) -> str:
    """Returns a name as Cypher spells it, in backticks if it needs them."""
    return name if name.isidentifier() else _quoted(name)


def _quoted(name: str) -> str:
    return "`{}`".format(name.replace("`", "``"))


class GetSchema(Read[Schema], tag="query.schema"):
    """Get the graph's labels, edge types and constraints, with counts and property keys."""

    slow = True

    def duration(self) -> float:
        return MAX_QUERY_SECS


class ListConstraints(Read[list[Constraint]], tag="query.constraints"):
    """List the graph's constraints, oldest first."""
