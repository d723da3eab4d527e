"""The syntax tree. Two expressions are equal if they say the same, wherever they stand.

The checks replace each variable and parameter with its `Slot`, and each subquery with its plan.
The planner and both engines work on what results.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from ..fibers import tick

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
    """Its class, as Python takes 1, 1.0 and True to be equal."""


def constant(value: object) -> Constant:
    return Constant(value, type(value), text=repr(value))


@dataclass(frozen=True)
class Parameter(Expression):
    name: str


@dataclass(frozen=True)
class Variable(Expression):
    name: str


@dataclass(frozen=True)
class Slot(Expression):
    """A place in the row, and the classes that its value may have."""

    index: int
    type: frozenset[type] = field(compare=False)


@dataclass(frozen=True)
class Property(Expression):
    key: str


@dataclass(frozen=True)
class HasLabels(Expression):
    labels: Labels


@dataclass(frozen=True)
class Operation(Expression):
    """An operator that evaluates all its operands, such as `+`, `IN` or `[]`."""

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
    """Its operands are the first node, then each relationship or list of them."""


@dataclass(frozen=True)
class Case(Expression):
    """Its operands are the subject if it has one, each WHEN and its THEN, and the ELSE."""

    has_subject: bool


@dataclass(frozen=True)
class Iteration(Expression):
    """Its operands are the list, the variable, the condition and the value for each item."""

    kind: str
    """`list`, `all`, `any`, `none` or `single`."""


@dataclass(frozen=True)
class Reduce(Expression):
    """Its operands are the list, the variable, the first value, the total and the next value."""


@dataclass(frozen=True)
class Subquery(Expression):
    kind: str
    """`exists`, `count`, `collect`, or `pattern` for a pattern that stands as a condition."""
    query: "Query"


@dataclass(frozen=True)
class NodePattern(Syntax):
    name: str | None
    labels: Labels
    properties: Expression | None
    where: Expression | None


@dataclass(frozen=True)
class EdgePattern(Syntax):
    direction: Direction
    name: str | None = None
    types: tuple[str, ...] = ()
    length: tuple[int, int | None] | None = None
    properties: Expression | None = None
    where: Expression | None = None


@dataclass(frozen=True)
class Pattern(Syntax):
    nodes: tuple[NodePattern, ...]
    edges: tuple[EdgePattern, ...]
    name: str | None = None
    shortest: Literal["one", "all"] | None = None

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
    yields: tuple[tuple[str, str], ...] | Literal["*"] | None
    """Each output, and the variable that takes it."""
    where: Expression | None


@dataclass(frozen=True)
class CallSubquery(Clause):
    imports: tuple[str, ...] | None
    """None if it has no list of variables. Then a leading WITH imports them."""
    query: "Query"


@dataclass(frozen=True)
class Update(Clause):
    pass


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
    """Those of a UNION, or else one."""
    distinct: bool = False
    explain: bool = False
