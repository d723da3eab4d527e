"""Turns a checked expression into a function of the row, made of closures."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import eq, itemgetter, ne
from typing import TYPE_CHECKING

from ....graph.node_indexes import property_reader
from ..errors import QueryError, argument_error, type_error
from ..greenlets import tick, ticking
from ..mapping import API_KEYS, labels_in
from . import syntax as s
from . import temporal_functions as temporal_functions  # importing it registers them
from .functions import FUNCTIONS, lazy_range
from .long_lists import is_long
from .symbols import ORDERINGS, SYMBOLS
from .temporal import Duration, Moment
from .value_types import has_type, value_type
from .values import (
    BOOLEAN,
    EDGE,
    KEYED,
    LIST,
    NODE,
    NUMBER,
    OWN_KEYS,
    PLAIN,
    Edge,
    Node,
    Path,
    Row,
    Value,
    checked_integer,
    equals,
    expect,
    gather,
    name_of,
)
from .view import View

if TYPE_CHECKING:
    from .operators import Pipeline

Evaluate = Callable[[Row], Value]

_SMALL_BYTES = 1024  # reading so few is too quick to be worth a call of `tick`
COMPARISONS: dict[str, Callable[..., Value]] = {"=": eq, "<>": ne, **ORDERINGS}


@dataclass(frozen=True)
class Planned(s.Expression):
    """A subquery. Its operands are the variables that it uses from outside."""

    kind: str
    pipeline: "Pipeline"
    result: int | None


def compile_expression(expression: s.Expression) -> Evaluate:
    tick()
    operands = [compile_expression(each) for each in expression.operands]
    match expression:
        case s.Constant(value):
            return lambda row: value
        case s.Slot(index):
            return itemgetter(index)
        case s.Property():
            return _property(expression, *operands)
        case s.HasLabels():
            return _has_labels(expression, *operands)
        case s.Operation():
            return _operation(expression, operands)
        case s.Logical():
            return _logical(expression, operands)
        case s.Call("coalesce"):
            return lambda row: next((v for each in operands if (v := each(row)) is not None), None)
        case s.Call("valuetype"):
            return lambda row: value_type(operands[0](row))
        case s.Call():
            return _call(expression, operands)
        case s.ListOf(operands=(_,)):
            (only,) = operands
            return lambda row: [only(row)]
        case s.ListOf():
            return lambda row: [each(row) for each in ticking(operands)]
        case s.MapOf(keys):
            entries = list(zip(keys, operands, strict=True))
            return lambda row: {key: each(row) for key, each in ticking(entries)}
        case s.PathOf():
            return lambda row: _path(*[each(row) for each in operands])
        case s.GroupVariable():
            return partial(_group_variable, expression, operands[0])
        case s.HasType(types):
            return lambda row: has_type(operands[0](row), types)
        case s.Case():
            return _case(expression, operands)
        case s.Iteration():
            return _iteration(expression, *operands)
        case s.Reduce():
            return _reduce(expression, *operands)
        case Planned("count", pipeline):
            return lambda row: sum(1 for _ in pipeline.run(row))
        case Planned("collect", pipeline, int(result)):
            return lambda row: gather(each[result] for each in pipeline.run(row))
        case Planned(_, pipeline):
            return lambda row: any(pipeline.run(row))
    raise AssertionError(f"{expression.text} has not been checked")


def compile_items(expression: s.Expression) -> Evaluate:
    """Compiles the list of UNWIND or FOREACH. A `range()` stays lazy, so it may have any length."""
    if not (isinstance(expression, s.Call) and expression.name == "range"):
        return compile_expression(expression)
    bounds = compile_expression(s.ListOf(operands=expression.operands))

    def numbers(row: Row) -> range | None:
        try:
            return None if None in (given := bounds(row)) else lazy_range(*given)
        except QueryError as error:
            raise error.near(expression.at) from None

    return numbers


def truth(value: Value, at: int) -> bool | None:
    try:
        verdict: bool | None = expect(value, BOOLEAN, "a condition")
    except QueryError as error:
        raise error.near(at) from None
    return verdict


def _located(error: Exception, at: int) -> QueryError:
    """Returns an error as a `QueryError` at an offset. Python refuses a 13th month with its own."""
    return (error if isinstance(error, QueryError) else argument_error(str(error))).near(at)


_REFUSALS = (QueryError, ValueError, OverflowError)


def _read(view: View, subject: Value, key: str) -> Value:
    tick()
    match subject:
        case None:
            return None
        case dict():
            return subject.get(key)
        case Node() | Edge():
            return view.read_property(subject, key)
        case Moment():
            return subject.field(key)
        case Duration():
            return checked_integer(subject.field(key))
    raise type_error(f"{name_of(subject)} has no properties")


def _property(expression: s.Property, subject_of: Evaluate) -> Evaluate:
    key, at, read = expression.key, expression.at, property_reader(expression.key)

    def get_any(row: Row) -> Value:
        try:
            return _read(row[0], subject_of(row), key)
        except QueryError as error:
            raise error.near(at) from None

    if key in API_KEYS or not isinstance(variable := expression.operands[0], s.Slot):
        return get_any
    index = variable.index

    def get(row: Row) -> Value:
        """Reads a plain value of a small node directly, as most reads are of that kind."""
        subject = row[index]
        if type(subject) is Node and 0 < len(packed := row[0].packed[subject.slot]) < _SMALL_BYTES:
            value = read(packed).value
            if type(value) in PLAIN:
                return value
        return get_any(row)

    return get


def label_names(value: Value) -> list[str]:
    """Returns the labels that the value of a dynamic label, `$(value)`, names."""
    names = value if type(value) is list else [value]
    for name in ticking(names):
        if type(name) is not str or not name:
            given = "an empty string" if name == "" else name_of(name)
            raise type_error(f"a label or a type is a string or a list of strings, not {given}")
    return names


def _test_labels(symbol: str, view: View, subject: Value, wanted: Value = None) -> bool | None:
    if expect(subject, NODE | EDGE, "a test of labels") is None:
        return None
    labels = [subject.type] if type(subject) is Edge else view.labels(subject)
    if symbol == ":%":
        return any(labels)
    return (any if symbol == ":$any" else all)(name in labels for name in label_names(wanted))


def _has_labels(expression: s.HasLabels, subject_of: Evaluate) -> Evaluate:
    groups = [frozenset(group) for group in expression.labels]
    only = min(groups[0]) if len(groups) == 1 else None  # most often, it is the first label
    read_type = property_reader("type")

    def test(row: Row) -> bool | None:
        subject = subject_of(row)
        if type(subject) is Node:
            if not (packed := row[0].packed[subject.slot]):
                return False
            if len(packed) > _SMALL_BYTES:
                tick()
            if not groups or (only is not None and read_type(packed).value == only):
                return True
            labels = labels_in(packed)
        elif subject is None:
            return None
        elif groups and type(subject) is Edge:
            labels = (subject.type,)
        else:
            cause = f"expected a node, not {name_of(subject)}"
            raise type_error(cause).near(expression.at)
        for group in groups:  # noqa: SIM110 (a generator would double the time)
            if group.isdisjoint(labels):
                return False
        return True

    return test


def _index(view: View, subject: Value, index: Value) -> Value:
    if subject is None or index is None:
        return None
    if type(subject) is list:
        if type(index) is not int:
            raise type_error(f"a list's index is an integer, not {name_of(index)}")
        return subject[index] if -len(subject) <= index < len(subject) else None
    expect(subject, LIST | KEYED, "[]")
    if type(index) is not str:
        cause = f"a key is a string, not {name_of(index)}"
        raise type_error(cause, "MapElementAccessByNonString")
    return _read(view, subject, index)


def _project(view: View, subject: Value, takes_all: bool, entries: dict[str, Value]) -> Value:
    if expect(subject, KEYED, "a map projection") is None:
        return None
    return view.properties(subject) | entries if takes_all else entries


_NEED_THE_VIEW: dict[str, Callable[..., Value]] = {
    "[]": _index,
    "{}": _project,
    **{symbol: partial(_test_labels, symbol) for symbol in (":$all", ":$any", ":%")},
}
"""The operators that read the graph. They take the view before their operands."""


def _operation(expression: s.Operation, operands: list[Evaluate]) -> Evaluate:
    symbol, at = expression.symbol, expression.at
    if symbol == "IN":
        return _membership(at, *operands)
    if symbol in _NEED_THE_VIEW:
        operands = [itemgetter(0), *operands]
    apply = _NEED_THE_VIEW.get(symbol) or SYMBOLS[symbol]

    def general(row: Row) -> Value:
        values = [each(row) for each in operands]
        tick()
        try:
            return apply(*values)
        except _REFUSALS as error:
            raise _located(error, at) from None

    if symbol not in COMPARISONS:
        return general
    left_of, right_of = operands
    of_plain = COMPARISONS[symbol]
    fixed = getattr(expression.operands[1], "value", None)

    def compare(row: Row) -> Value:
        left, right = left_of(row), right_of(row) if fixed is None else fixed
        kind = type(left)
        if (kind in NUMBER and type(right) in NUMBER) or (
            kind is type(right) is str and len(left) < _SMALL_BYTES
        ):
            return of_plain(left, right)
        tick()
        return apply(left, right)

    return compare


def _membership(at: int, value_of: Evaluate, items_of: Evaluate) -> Evaluate:
    search = SYMBOLS["IN"]

    def is_in(row: Row) -> Value:
        value, items = value_of(row), items_of(row)
        tick()
        may_use_set = is_long(items) and value is not None and type(value) in OWN_KEYS
        if may_use_set and (members := row[0].members[items_of].of(items)):
            return value in members or (None if None in members else False)
        try:
            return search(value, items)
        except _REFUSALS as error:
            raise _located(error, at) from None

    return is_in


def _logical(expression: s.Logical, operands: list[Evaluate]) -> Evaluate:
    at = expression.at
    if expression.symbol in ("NOT", "XOR"):

        def parity(row: Row) -> bool | None:
            verdicts = [truth(each(row), at) for each in operands]
            odd = (verdicts.count(True) + (expression.symbol == "NOT")) % 2 == 1
            return None if None in verdicts else odd

        return parity
    decisive = expression.symbol == "OR"
    neutral = not decisive

    def decide(row: Row) -> Value:
        verdict: bool | None = neutral
        for each in operands:
            value = each(row)
            if value is decisive:
                return decisive
            if value is not neutral:
                verdict = truth(value, at)
        return verdict

    return decide


def _call(expression: s.Call, operands: list[Evaluate]) -> Evaluate:
    name, run, takes, _, _, takes_view = FUNCTIONS[expression.name]
    what = f"{name}()"

    def call(row: Row) -> Value:
        arguments = [each(row) for each in operands]
        tick()
        try:
            for value, accepted in zip(arguments, takes, strict=False):
                if type(value) not in accepted:
                    return expect(value, accepted, what, "InvalidArgumentValue")  # it is null
            return run(row[0], *arguments) if takes_view else run(*arguments)
        except _REFUSALS as error:
            raise _located(error, expression.at) from None

    return call


def _path(first: Node, *steps: Edge | list[Edge]) -> Path:
    nodes = [first]
    edges = [edge for step in steps for edge in (step if isinstance(step, list) else (step,))]
    for edge in ticking(edges):
        nodes.append(Node(edge.target if edge.source == nodes[-1].slot else edge.source))
    return Path(tuple(nodes), tuple(edges))


def _group_variable(variable: s.GroupVariable, path_of: Evaluate, row: Row) -> list[Value]:
    path: Path = path_of(row)
    elements = path.nodes if variable.is_node else path.edges
    return [*elements[variable.position :: variable.length][: len(path.edges) // variable.length]]


def _case(expression: s.Case, operands: list[Evaluate]) -> Evaluate:
    subject_of = operands.pop(0) if expression.has_subject else None
    default = operands.pop()
    alternatives = list(zip(operands[::2], operands[1::2], strict=True))

    def choose(row: Row) -> Value:
        subject = subject_of(row) if subject_of else None
        for when, then in ticking(alternatives):
            if equals(subject, when(row)) if subject_of else truth(when(row), expression.at):
                return then(row)
        return default(row)

    return choose


def _slot_at(expression: s.Expression, position: int) -> int:
    slot = expression.operands[position]
    assert isinstance(slot, s.Slot)
    return slot.index


def _items(expression: s.Expression, value: Value) -> Value:
    try:
        return expect(value, LIST, "IN")
    except QueryError as error:
        raise error.near(expression.at) from None


def _iteration(
    expression: s.Iteration, source: Evaluate, _: Evaluate, test: Evaluate, value: Evaluate
) -> Evaluate:
    kind, variable = expression.kind, _slot_at(expression, 1)
    wanted, enough = kind != "all", 2 if kind == "single" else 1

    def verdicts(row: Row, items: list[Value]) -> Iterator[bool | None]:
        for row[variable] in ticking(items):
            yield truth(test(row), expression.at)

    def iterate(row: Row) -> Value:
        if (items := _items(expression, source(row))) is None:
            return None
        if kind == "list":
            return gather(value(row) for verdict in verdicts(row, items) if verdict)
        found, unknown = 0, False
        for verdict in verdicts(row, items):
            found += verdict is wanted
            unknown |= verdict is None
            if found == enough:
                return kind == "any"
        return None if unknown else found == 1 if kind == "single" else kind != "any"

    return iterate


def _reduce(
    expression: s.Reduce,
    source: Evaluate,
    _: Evaluate,
    first: Evaluate,
    __: Evaluate,
    step: Evaluate,
) -> Evaluate:
    variable, total = _slot_at(expression, 1), _slot_at(expression, 3)

    def reduce(row: Row) -> Value:
        if (items := _items(expression, source(row))) is None:
            return None
        row[total] = first(row)
        for row[variable] in ticking(items):
            row[total] = step(row)
        return row[total]

    return reduce
