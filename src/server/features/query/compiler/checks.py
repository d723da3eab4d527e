"""Checks expressions, and binds their names to slots.

A type here is the set of classes that a value may have. A use is refused only if no class fits,
so what passes may still fail when it runs.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from difflib import get_close_matches

from ..engine import syntax as s
from ..engine.aggregates import AGGREGATES
from ..engine.expressions import Planned
from ..engine.functions import FUNCTIONS, RANDOM
from ..engine.values import (
    ANY,
    BOOLEAN,
    DURATION,
    EDGE,
    INTEGER,
    KEYED,
    LIST,
    MAP,
    MOMENT,
    NODE,
    NUMBER,
    PATH,
    STRING,
    Type,
    describe,
)
from ..errors import QueryError, quoted, syntax_error
from ..greenlets import tick
from . import hints
from .names import NameUses

Scope = Mapping[str, s.Slot]

_OPERANDS: dict[str, tuple[Type, ...]] = {
    "+": (ANY, ANY),
    "-": (NUMBER | MOMENT | DURATION, NUMBER | DURATION),
    "*": (NUMBER | DURATION, NUMBER | DURATION),
    "/": (NUMBER | DURATION, NUMBER),
    "%": (NUMBER, NUMBER),
    "^": (NUMBER, NUMBER),
    "unary -": (NUMBER | DURATION,),
    "unary +": (NUMBER | DURATION,),
    "[]": (ANY, ANY),
    "[..]": (LIST, ANY, ANY),
    "{}": (KEYED, ANY, ANY),
}
"""The types that each operator takes. Those that are not listed take any, and give a boolean."""
_NAMED_FLOATS = ("inf", "infinity", "nan")
_LONGEST_GUESSED_NAME = 40
_MOST_GUESSES = 200


def is_aggregate(expression: s.Expression) -> bool:
    return isinstance(expression, s.Call) and expression.name in AGGREGATES


def is_random(expression: s.Expression) -> bool:
    return any(isinstance(each, s.Call) and each.name in RANDOM for each in expression.walk())


def slots_in(expression: s.Expression) -> set[s.Slot]:
    return {each for each in expression.walk() if isinstance(each, s.Slot)}


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    if what in ("function", "procedure") and (hint := hints.for_name(name)):
        return f"there is no {what} {quoted(name)}: {hint}"
    names = [each for each in known if len(each) < _LONGEST_GUESSED_NAME][:_MOST_GUESSES]
    guesses = get_close_matches(name[:_LONGEST_GUESSED_NAME], names, 1)
    return f"there is no {what} {quoted(name)}" + "".join(f"; did you mean {it}?" for it in guesses)


def type_of(expression: s.Expression) -> Type:
    """Returns the type of a bound expression."""
    match expression:
        case s.Slot(_, known):
            return known
        case s.Constant(value, kind) if value is not None:
            return frozenset({kind})
        case s.Call(name) if name in AGGREGATES:
            return AGGREGATES[name].returns
        case s.Call(name) if name in FUNCTIONS:
            return FUNCTIONS[name].returns
        case s.ListOf() | s.Iteration("list") | Planned("collect") | s.Operation("[..]"):
            return LIST
        case s.MapOf() | s.Operation("{}"):
            return MAP
        case s.PathOf():
            return PATH
        case Planned("count"):
            return INTEGER
        case s.Operation(symbol) if symbol in _OPERANDS:
            numeric = symbol != "[]" and all(type_of(it) <= NUMBER for it in expression.operands)
            return NUMBER if numeric else ANY
        case s.Operation() | s.Logical() | s.HasLabels() | s.HasType() | s.Iteration() | Planned():
            return BOOLEAN
    return ANY


def item_type(items: s.Expression) -> Type:
    """Returns the type of a list's items, as far as it is known before the query runs."""
    match items:
        case s.ListOf(operands=(_, *_)):
            return frozenset().union(*map(type_of, items.operands))
        case s.Call("nodes" | "relationships" as name):
            return NODE if name == "nodes" else EDGE
    return ANY


def require(expression: s.Expression, accepted: Type, what: str, kind: str = "SyntaxError") -> None:
    if not (found := type_of(expression)) & accepted:
        cause = f"{what} takes {describe(accepted)}, not {describe(found)}"
        raise QueryError(kind, "InvalidArgumentType", cause, expression.at)


def check_count(name: str, given: int, least: int, most: int, at: int) -> None:
    if not least <= given <= most:
        count = str(most) if least == most else f"{least} to {most}"
        cause = f"{name} takes {count} argument{'s' * (count != '1')}, not {given}"
        raise syntax_error("InvalidNumberOfArguments", cause, at)


class Checker:
    """Checks the expressions of one statement, and hands out its slots. Slot 0 holds the view."""

    def __init__(self, plan_subquery: Callable[[s.Subquery, Scope], Planned]) -> None:
        self.width = 1
        self.parameters: dict[str, s.Slot] = {}
        self.used: list[s.Slot] = []
        """Each variable that has been looked up, in order."""
        self.names = NameUses()
        self._plan_subquery = plan_subquery

    def new_slot(self, type: Type, name: str | None = None, at: int = 0) -> s.Slot:
        self.width += 1
        return s.Slot(self.width - 1, type, text=name or f"#{self.width - 1}", at=at)

    def look_up(self, name: str, scope: Scope, at: int) -> s.Slot:
        if name not in scope:
            raise syntax_error("UndefinedVariable", unknown("variable", name, scope), at)
        self.used.append(scope[name])
        return replace(scope[name], at=at, text=name)

    def condition(self, syntax: s.Expression, scope: Scope, grouping: bool = False) -> s.Expression:
        if isinstance(syntax, s.Subquery) and syntax.kind == "pattern":
            (match,) = syntax.query.parts[0]
            assert isinstance(match, s.Match)
            for element in match.patterns[0].elements:
                if element.name is not None and element.name not in scope:
                    cause = unknown("variable", element.name, scope)
                    cause += " (a pattern brings in a new one only within EXISTS { })"
                    raise syntax_error("UndefinedVariable", cause, element.at)
            syntax = replace(syntax, kind="exists")
        bound = self.bind(syntax, scope, grouping)
        require(bound, BOOLEAN, "a condition")
        return bound

    def bind(self, syntax: s.Expression, scope: Scope, grouping: bool = False) -> s.Expression:
        """Checks an expression and returns it bound. Only with `grouping` may it aggregate."""
        tick()
        match syntax:
            case s.Variable(name) if name not in scope and name.lower() in _NAMED_FLOATS:
                return replace(s.constant(float(name)), at=syntax.at, text=name)
            case s.Variable(name):
                return self.look_up(name, scope, syntax.at)
            case s.Parameter(name):
                if name not in self.parameters:
                    self.parameters[name] = self.new_slot(ANY, syntax.text, syntax.at)
                return replace(self.parameters[name], at=syntax.at)
            case s.Subquery("pattern"):
                cause = "a pattern is only a condition: use EXISTS { }, COUNT { } or [pattern | x]"
                raise syntax_error("UnexpectedSyntax", cause, syntax.at)
            case s.Subquery():
                return self._plan_subquery(syntax, scope)
            case s.Logical():
                return syntax.with_operands(lambda each: self.condition(each, scope, grouping))
            case s.Case(has_subject=False):
                last = len(syntax.operands) - 1
                operands = [
                    (self.bind if at % 2 or at == last else self.condition)(each, scope, grouping)
                    for at, each in enumerate(syntax.operands)
                ]
                return replace(syntax, operands=tuple(operands))
            case s.Iteration() | s.Reduce():
                return self._loop(syntax, scope, grouping)
            case s.Call("exists", operands=(s.Subquery() as pattern,)):
                return self.condition(pattern, scope)
            case s.Call("exists", operands=(s.Property() | s.Operation("[]"),)):
                test = s.Operation("IS NOT NULL", operands=syntax.operands, text=syntax.text)
                return self.bind(test, scope, grouping)
            case s.Call() if is_aggregate(syntax) and not grouping:
                cause = f"{syntax.name}() can only be used in the items of WITH or RETURN"
                raise syntax_error("InvalidAggregation", cause, syntax.at)
        bound = syntax.with_operands(lambda each: self.bind(each, scope, grouping))
        _check(bound)
        self.names.add(bound)
        return bound

    def _loop(self, syntax: s.Expression, scope: Scope, grouping: bool) -> s.Expression:
        source = self.bind(syntax.operands[0], scope, grouping)
        require(source, LIST, "IN")
        inner = dict(scope)

        def declare(variable: s.Expression, type: Type) -> s.Slot:
            assert isinstance(variable, s.Variable)
            inner[variable.name] = self.new_slot(type, variable.name)
            return inner[variable.name]

        item = declare(syntax.operands[1], item_type(source))
        *middle, last = syntax.operands[2:]
        if isinstance(syntax, s.Reduce):
            bound = [self.bind(middle[0], scope, grouping), declare(middle[1], ANY)]
        else:
            bound = [self.condition(middle[0], inner)]
        return replace(syntax, operands=(source, item, *bound, self.bind(last, inner)))


def _check(bound: s.Expression) -> None:
    """Raises an error if an expression cannot take its operands, which are already checked."""
    match bound:
        case s.Property(key, operands=(subject,)):
            kind = "SyntaxError" if type_of(subject) == PATH else "TypeError"
            require(subject, KEYED | MOMENT | DURATION, f"reading {quoted(key)}", kind)
        case s.HasLabels(operands=(subject,)):
            require(subject, NODE | EDGE, "a test of labels")
        case s.Operation("=", operands=(s.Call("id" | "elementid"), s.Constant(int()))):
            cause = "an id is text, and never equals a number: put it in quotes"
            raise syntax_error("InvalidArgumentType", cause, bound.at)
        case s.Operation("-", operands=(_, right)) if type_of(right) == MOMENT:
            cause = "a time cannot be subtracted: use duration.between(start, end)"
            raise syntax_error("InvalidArgumentType", cause, right.at)
        case s.Call("length", operands=(items,)) if type_of(items) <= LIST | STRING:
            raise syntax_error("InvalidArgumentType", "length() takes a path: use size()", items.at)
        case s.Operation("IN", operands=(_, items)):
            require(items, LIST, "IN")
        case s.Operation(symbol) if symbol in _OPERANDS:
            for operand, accepted in zip(bound.operands, _OPERANDS[symbol], strict=True):
                require(operand, accepted, symbol)
        case s.Call("coalesce"):
            check_count("coalesce()", min(len(bound.operands), 1), 1, 1, bound.at)
        case s.Call():
            _check_call(bound)


def _check_call(call: s.Call) -> None:
    name, optional = call.name, 0
    if call.name in AGGREGATES:
        takes = AGGREGATES[call.name].takes
        if any(is_aggregate(each) for operand in call.operands for each in operand.walk()):
            cause = "one aggregating function cannot hold another: put the inner one in a WITH"
            raise syntax_error("NestedAggregation", cause, call.at)
        if is_random(call):
            cause = "an aggregating function cannot hold a random one: put that in a WITH"
            raise syntax_error("NonConstantExpression", cause, call.at)
    elif call.name not in FUNCTIONS:
        cause = unknown(
            "function", call.name, [*(it.name for it in FUNCTIONS.values()), *AGGREGATES]
        )
        raise syntax_error("UnknownFunction", cause, call.at)
    elif call.distinct:
        raise syntax_error("InvalidAggregation", f"{call.name}() takes no DISTINCT", call.at)
    else:
        name, _, takes, _, optional, _ = FUNCTIONS[call.name]
    check_count(f"{name}()", len(call.operands), len(takes) - optional, len(takes), call.at)
    for operand, accepted in zip(call.operands, takes, strict=False):
        require(operand, accepted, f"{name}()")
