"""What CALL can call. Search and the algorithms are other features' operations, run through the
gate as the query's caller. Their options are those of the operation, given as a map."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import msgspec

from .....shared.contracts import algorithms, search
from .....shared.contracts.base import Request
from .....shared.errors import InvalidRequest
from .....shared.limits import MAX_PROPERTIES_BYTES
from .....shared.properties import pack
from .....shared.vectors import pack_vector
from ..errors import QueryError, argument_error, quoted
from ..greenlets import ticking, wait
from . import syntax as s
from .expressions import compile_expression
from .operators import Operator, Rows
from .schema import tally
from .values import (
    FLOAT,
    INTEGER,
    LIST,
    MAP,
    NODE,
    STRING,
    Node,
    Row,
    Type,
    Value,
    expect,
    to_stored,
)
from .view import View


class Procedure(NamedTuple):
    name: str
    inputs: dict[str, Type]
    outputs: dict[str, Type]
    run: Callable[..., Iterable[Sequence[Value]]]
    """Takes the view and the arguments, and gives a value for each output in each row."""
    optional: int = 0
    """How many of the last arguments may be left out."""


PROCEDURES: dict[str, Procedure] = {}
"""By `lookup_name`."""


def lookup_name(name: str) -> str:
    """Normalises a name, so that `connectedComponents` finds `connected_components`."""
    return name.lower().replace("_", "")


def declare(procedure: Procedure) -> None:
    PROCEDURES[lookup_name(procedure.name)] = procedure


class Invoke(Operator):
    def __init__(
        self,
        procedure: Procedure,
        arguments: Sequence[s.Expression],
        yields: Sequence[tuple[str, s.Slot]],
        at: int,
    ) -> None:
        self._procedure, self._at = procedure, at
        self._arguments = list(map(compile_expression, arguments))
        self._yields = [([*procedure.outputs].index(name), slot.index) for name, slot in yields]

    def run(self, rows: Rows, start: Row) -> Rows:
        for row in rows:
            for result in ticking(self._results(row)):
                for position, index in self._yields:
                    row[index] = result[position]
                yield row

    def _results(self, row: Row) -> Iterator[Sequence[Value]]:
        name, inputs, outputs, run, _ = self._procedure
        try:
            arguments = []
            for evaluate, accepted in zip(self._arguments, inputs.values(), strict=False):
                value = evaluate(row)
                value = float(value) if type(value) is int and accepted == FLOAT else value
                arguments.append(expect(value, accepted, name))
            yield from run(row[0], *arguments)
        except QueryError as error:
            raise error.near(self._at) from None
        except InvalidRequest as error:
            raise argument_error(f"{name}: {error}").near(self._at) from None
        if not outputs:
            yield ()

    def describe(self) -> str:
        return self._procedure.name


def _built(kind: type[Any], options: dict[str, Value] | None, **fixed: Value) -> Any:
    """Builds an operation or a record from options, and checks it as if a client had sent it."""
    fields = {lookup_name(it.name): it for it in msgspec.structs.fields(kind) if not it.required}
    for name, value in to_stored(options or {}, [MAX_PROPERTIES_BYTES]).items():
        if (field := fields.get(lookup_name(name))) is None:
            known = ", ".join(each.name for each in fields.values())
            raise argument_error(f"there is no option {quoted(name)}; known: {known}")
        fixed[field.name] = pack(value) if field.name == "where" else value
    try:
        return msgspec.msgpack.decode(pack(kind(**fixed)), type=kind)
    except msgspec.ValidationError as error:
        raise argument_error(f"an argument or option is wrong: {error}") from None


def _run_operation(view: View, make: Callable[[str], Request[Any]]) -> Any:
    if not view.is_unchanged:
        cause = "it would not see what the query has written: call it before the first write"
        raise QueryError("SemanticError", "CallAfterWrite", cause)
    request = make(view.name)
    return wait(lambda: view.run_operation(request))


def _with_nodes(view: View, count: int, rows: Iterable[Sequence[Value]]) -> Iterator[list[Value]]:
    """Yields the rows with their first `count` values, which are ids, turned into nodes."""
    for row in rows:
        slots = [view.slot_of(id) for id in row[:count]]
        if None not in slots:
            yield [*map(Node, slots), *row[count:]]  # type: ignore[arg-type]


def _search(view: View, text: str | None, options: Value = None) -> Iterable[Sequence[Value]]:
    options = dict(options or {})
    size = {"k": options.pop("k")} if "k" in options else {}
    if type(options.get("vector")) is list:
        options["vector"] = pack_vector(options["vector"])
    query = _built(search.Query, options, text=text or "")
    found = _run_operation(
        view, lambda graph: _built(search.Search, size, graphs=[graph], query=query)
    )
    return _with_nodes(view, 1, ((hit.id, hit.score) for hit in found.hits))


declare(
    Procedure(
        "search", {"text": STRING, "options": MAP}, {"node": NODE, "score": FLOAT}, _search, 1
    )
)


def _algorithm(
    operation: type[Any],
    outputs: dict[str, Type],
    rows_of: Callable[[Any], Iterable[Sequence[Value]]],
    **inputs: Type,
) -> None:
    def run(view: View, *arguments: Value) -> Iterable[Sequence[Value]]:
        values = [view.ids[it.slot] if isinstance(it, Node) else it for it in arguments]
        given = dict(zip([*inputs, "options"], values, strict=False))
        options = given.pop("options", None)
        result = _run_operation(
            view, lambda graph: _built(operation, options, graph=graph, **given)
        )
        return _with_nodes(view, [*outputs.values()].count(NODE), rows_of(result))

    name = operation.__struct_config__.tag.removeprefix("algorithm.")
    declare(Procedure(name, {**inputs, "options": MAP}, outputs, run, 1))


def _numbered(groups: list[list[str]], first: int = 0) -> Iterator[tuple[str, int]]:
    return ((id, number) for number, group in enumerate(groups, first) for id in group)


def _in_order(ids: list[str] | None) -> Iterator[tuple[str, int]]:
    return ((id, position) for position, id in enumerate(ids or ()))


_SCORES = {"node": NODE, "score": FLOAT}
_COMPONENTS = {"node": NODE, "component": INTEGER}
_POSITIONS = {"node": NODE, "position": INTEGER}
_PAIRS = {"source": NODE, "target": NODE}
_END = NODE | STRING

_algorithm(algorithms.GetPageRank, _SCORES, dict.items)
_algorithm(algorithms.GetDegreeCentrality, _SCORES, dict.items)
_algorithm(algorithms.GetBetweennessCentrality, _SCORES, dict.items)
_algorithm(algorithms.GetConnectedComponents, _COMPONENTS, _numbered)
_algorithm(algorithms.GetStronglyConnectedComponents, _COMPONENTS, _numbered)
_algorithm(algorithms.GetCommunities, {"node": NODE, "community": INTEGER}, _numbered)
_algorithm(algorithms.GetColouring, {"node": NODE, "colour": INTEGER}, dict.items)
_algorithm(algorithms.SortTopologically, _POSITIONS, _in_order)
_algorithm(algorithms.FindCycle, _POSITIONS, _in_order)
_algorithm(algorithms.GetShortestPath, _POSITIONS, _in_order, source=_END, target=_END)
_algorithm(algorithms.GetMinimumSpanningTree, {**_PAIRS, "weight": FLOAT}, iter)
_algorithm(algorithms.GetSimilarPairs, {**_PAIRS, "score": FLOAT}, iter, threshold=FLOAT)
_algorithm(
    algorithms.GetNeighbourhood,
    {"node": NODE, "distance": INTEGER},
    partial(_numbered, first=1),
    id=_END,
)


def _names(side: int, view: View) -> Iterable[Sequence[Value]]:
    return ((name,) for name in tally(view)[side] if name)


def _property_keys(view: View) -> Iterable[Sequence[Value]]:
    keys = (key for side in tally(view) for each in side.values() for key in each.keys)
    return zip(dict.fromkeys(ticking(keys)))


declare(Procedure("db.labels", {}, {"label": STRING}, partial(_names, 0)))
declare(Procedure("db.relationshipTypes", {}, {"relationshipType": STRING}, partial(_names, 1)))
declare(Procedure("db.propertyKeys", {}, {"propertyKey": STRING}, _property_keys))


_CONSTRAINT_TYPES = {
    ("unique", False): "UNIQUENESS",
    ("unique", True): "RELATIONSHIP_UNIQUENESS",
    ("key", False): "NODE_KEY",
    ("key", True): "RELATIONSHIP_KEY",
    ("not null", False): "NODE_PROPERTY_EXISTENCE",
    ("not null", True): "RELATIONSHIP_PROPERTY_EXISTENCE",
}
_KINDS_TO_SHOW = {"unique": "unique", "key": "key", "exist": "not null"}
_LISTED = {"id": INTEGER, "name": STRING, "type": STRING, "entityType": STRING}
_LISTED |= {"labelsOrTypes": LIST, "properties": LIST}


def _constraints(view: View, command: str | None = None) -> Iterator[Sequence[Value]]:
    """Lists the constraints in Neo4j's terms, or those that a SHOW command asks for."""
    words = command or ""
    kind = next((kind for word, kind in _KINDS_TO_SHOW.items() if word in words), "")
    for number, each in sorted(enumerate(view.constraints(), 1), key=lambda it: it[1].name):
        if kind in ("", each.kind) and ("node" if each.on_edges else "rel") not in words:
            entity = "RELATIONSHIP" if each.on_edges else "NODE"
            type = _CONSTRAINT_TYPES[each.kind, each.on_edges]
            yield number, each.name, type, entity, [each.label], [*each.keys], each.statement()


declare(
    Procedure(
        "db.constraints", {"kind": STRING}, _LISTED | {"createStatement": STRING}, _constraints, 1
    )
)
# No index is ever declared, so there is none to list or to wait for.
_OF_INDEXES = {"state": STRING, "populationPercent": FLOAT, "owningConstraint": STRING}
declare(Procedure("db.indexes", {}, _LISTED | _OF_INDEXES, lambda view: ()))
declare(Procedure("db.awaitIndex", {"name": STRING, "seconds": INTEGER}, {}, lambda *_: (), 1))
declare(Procedure("db.awaitIndexes", {"seconds": INTEGER}, {}, lambda *_: (), 1))
