"""The syntax tree of a query.

Two expressions are equal if they mean the same, wherever in the text they are. `compiler.checks`
*binds* an expression: it replaces each variable and parameter with a `Slot`, and each subquery with
its plan. The planner and both engines work on bound expressions.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

from .....shared.contracts.query import Constraint
from ..greenlets import tick

Direction = Literal["out", "in", "both"]
Labels = tuple[tuple[str, ...], ...]
"""A node must have one label from each group."""


@dataclass(frozen=True)
class Syntax:
    at: int = field(default=0, compare=False, kw_only=True)
    """Its offset in the query."""
    text: str = field(default="", compare=False, kw_only=True)


@dataclass(frozen=True)
class Expression(Syntax):
    operands: tuple["Expression", ...] = field(default=(), kw_only=True)

    def with_operands(self, change: Callable[["Expression"], "Expression"]) -> Self:
        return replace(self, operands=tuple(map(change, self.operands)))

    def walk(self) -> Iterator["Expression"]:
        pending: list[Expression] = [self]
        while pending:
            tick()
            yield (expression := pending.pop())
            pending += expression.operands


@dataclass(frozen=True)
class Constant(Expression):
    value: Any
    kind: type
    """The value's class. Without it, 1, 1.0 and True would be equal constants."""


def constant(value: object) -> Constant:
    return Constant(value, type(value), text=repr(value))


@dataclass(frozen=True)
class Parameter(Expression):
    name: str


@dataclass(frozen=True)
class Variable(Expression):
    name: str


ELEMENT = Variable(" element")
"""Stands for a pattern's own node or relationship in its label expression."""


@dataclass(frozen=True)
class Slot(Expression):
    """A bound variable: its index in the row, and the classes that its value may have."""

    index: int
    type: frozenset[type] = field(compare=False)


@dataclass(frozen=True)
class Property(Expression):
    key: str


@dataclass(frozen=True)
class HasLabels(Expression):
    """Tests a node's labels or a relationship's type. With no groups, tests that it is a node."""

    labels: Labels


class ValueType(NamedTuple):
    """One alternative of a type such as `INTEGER | LIST<STRING> NOT NULL`."""

    name: str
    nullable: bool
    items: tuple["ValueType", ...] = ()
    """For a list, the types that its items may have."""


@dataclass(frozen=True)
class HasType(Expression):
    types: tuple[ValueType, ...]


@dataclass(frozen=True)
class Operation(Expression):
    """An operator that evaluates all its operands, such as `+`, `IN` or `[]`.

    The tests of labels that are not known until the query runs are `:$all`, `:$any` and `:%`.
    """

    symbol: str


@dataclass(frozen=True)
class Logical(Expression):
    symbol: str


@dataclass(frozen=True)
class Call(Expression):
    name: str
    """In lower case."""
    distinct: bool = False


@dataclass(frozen=True)
class ListOf(Expression):
    pass


@dataclass(frozen=True)
class MapOf(Expression):
    keys: tuple[str, ...]


@dataclass(frozen=True)
class PathOf(Expression):
    """A path. Its operands are the first node, then each relationship or list of them."""


@dataclass(frozen=True)
class GroupVariable(Expression):
    """What one variable of a quantified path matched in each repetition, as a list.

    Its operand is the path through all the repetitions.
    """

    is_node: bool
    position: int
    """The variable's position among the nodes, or the relationships, of the repeated pattern."""
    length: int
    """How many relationships the repeated pattern has."""


@dataclass(frozen=True)
class Case(Expression):
    """A CASE. Its operands are the subject if it has one, each WHEN and THEN, and the ELSE."""

    has_subject: bool


@dataclass(frozen=True)
class Iteration(Expression):
    """A comprehension or quantifier. Its operands are the list, variable, condition and value."""

    kind: str
    """`list`, `all`, `any`, `none` or `single`."""


@dataclass(frozen=True)
class Reduce(Expression):
    """A `reduce()`. Its operands are the list, variable, first value, total and next value."""


@dataclass(frozen=True)
class Subquery(Expression):
    kind: str
    """`exists`, `count`, `collect`, or `pattern` for a pattern that stands as a condition."""
    query: "Query"


@dataclass(frozen=True)
class NodePattern(Syntax):
    name: str | None = None
    labels: Expression | None = None
    """A test of `ELEMENT`."""
    properties: Expression | None = None
    where: Expression | None = None


@dataclass(frozen=True)
class EdgePattern(Syntax):
    """What joins two nodes of a pattern: a relationship, a chain of them, or a quantified path."""

    direction: Direction
    name: str | None = None
    labels: Expression | None = None
    """A test of `ELEMENT`."""
    length: tuple[int, int | None] | None = None
    """The least and the most repetitions, unless it is a single relationship."""
    properties: Expression | None = None
    where: Expression | None = None
    repeated: "Pattern | None" = None
    """The pattern in the brackets of a quantified path, such as `((a)-->(b)){1,3}`."""


class Selector(NamedTuple):
    """Which of the paths between two nodes a pattern keeps, shortest first."""

    limit: int
    counts_lengths: bool
    """Whether `limit` counts lengths, so that all the paths of each length are kept."""
    is_function: bool = False
    """`shortestPath()` selects among the paths that meet WHERE. `SHORTEST` selects first."""


@dataclass(frozen=True)
class Pattern(Syntax):
    nodes: tuple[NodePattern, ...]
    edges: tuple[EdgePattern, ...]
    name: str | None = None
    selector: Selector | None = None
    where: Expression | None = None
    """The condition inside the brackets of `((a)-->(b) WHERE ...)`."""

    @property
    def elements(self) -> tuple[NodePattern | EdgePattern, ...]:
        return (*self.nodes, *self.edges)


@dataclass(frozen=True)
class Item(Syntax):
    expression: Expression
    alias: str | None


@dataclass(frozen=True)
class Assignment(Syntax):
    target: Expression
    symbol: str | None
    """`=` or `+=`. Labels have none."""
    value: Expression | None


@dataclass(frozen=True)
class Clause(Syntax):
    pass


@dataclass(frozen=True)
class Match(Clause):
    patterns: tuple[Pattern, ...]
    where: Expression | None = None
    optional: bool = False


@dataclass(frozen=True)
class Unwind(Clause):
    source: Expression
    name: str


@dataclass(frozen=True)
class Projection(Clause):
    """WITH, or RETURN if it is `final`."""

    items: tuple[Item, ...]
    final: bool = True
    star: bool = False
    distinct: bool = False
    order: tuple[tuple[Expression, bool], ...] = ()
    """Each key, and whether it descends."""
    skip: Expression | None = None
    limit: Expression | None = None
    where: Expression | None = None


@dataclass(frozen=True)
class CallProcedure(Clause):
    name: str
    arguments: tuple[Expression, ...] | None
    """None if the call has no brackets."""
    yields: tuple[tuple[str, str], ...] | Literal["*", "all"] | None
    """Each output and its variable. `all` is like `*`, but allowed within a query, for SHOW."""
    where: Expression | None
    optional: bool = False


@dataclass(frozen=True)
class CallSubquery(Clause):
    imports: tuple[str, ...] | None
    """None if it has no list of variables. Then a leading WITH imports them."""
    query: "Query"
    optional: bool = False


@dataclass(frozen=True)
class Finish(Clause):
    """Ends a query that returns nothing."""


@dataclass(frozen=True)
class Update(Clause):
    """A clause that writes."""


@dataclass(frozen=True)
class CreateConstraint(Update):
    constraint: Constraint
    if_not_exists: bool


@dataclass(frozen=True)
class DropConstraint(Update):
    name: str
    if_exists: bool


@dataclass(frozen=True)
class Create(Update):
    patterns: tuple[Pattern, ...]


@dataclass(frozen=True)
class Merge(Update):
    pattern: Pattern
    on_match: tuple[Assignment, ...]
    on_create: tuple[Assignment, ...]


@dataclass(frozen=True)
class Set(Update):
    assignments: tuple[Assignment, ...]


@dataclass(frozen=True)
class Remove(Update):
    targets: tuple[Expression, ...]


@dataclass(frozen=True)
class Delete(Update):
    targets: tuple[Expression, ...]
    detach: bool


@dataclass(frozen=True)
class Foreach(Update):
    name: str
    source: Expression
    clauses: tuple[Clause, ...]


@dataclass(frozen=True)
class Query(Syntax):
    parts: tuple[tuple[Clause, ...], ...]
    """The clauses of each part of a UNION. A query with no UNION has one part."""
    distinct: bool = False


@dataclass(frozen=True)
class Script(Syntax):
    """A whole text: one statement, or several with semicolons between them."""

    statements: tuple[Query, ...]
    mode: str
    """`EXPLAIN`, `PROFILE`, or empty."""
    last_uses: dict[str, int]
    """The offset at which each name last occurs. That of the last `WITH *` or the like is `*`'s."""
