"""Builds expressions."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lark import Token

from ...engine import syntax as s
from ...engine.aggregates import AGGREGATES
from ...engine.syntax import Expression, constant
from ...engine.value_types import canonical_name
from ...engine.values import INTEGERS
from ...errors import quoted, syntax_error, unexpected_syntax
from ...greenlets import ticking
from .. import hints
from .literals import parse_number, parse_string, unquote
from .patterns import SHORTEST_FUNCTIONS, LabelTest, PatternBuilder, all_of, as_tuple

_QUANTIFIERS = ("all", "any", "none", "single")
_TRIM_FUNCTIONS = {"both": "btrim", "leading": "ltrim", "trailing": "rtrim"}
_NORMAL_FORMS = ("NFC", "NFD", "NFKC", "NFKD")

PartialTest = Callable[[Expression], Expression]
"""A test that lacks its subject, as in `CASE x WHEN > 1 THEN ...`."""


def _dotted_name(expression: Expression) -> str:
    match expression:
        case s.Variable(name):
            return name
        case s.Property(key):
            return f"{_dotted_name(expression.operands[0])}.{key}"
    raise unexpected_syntax(f"{quoted(expression.text)} is not the name of a function")


def _loop_parts(head: Expression) -> tuple[Expression, Expression] | None:
    """Returns the list and the variable of `x IN list`, which the grammar reads as a test."""
    match head:
        case s.Operation("IN", operands=(s.Variable() as variable, source)):
            return (source, variable) if variable.at == head.at else None  # `(x IN list)` is a test
    return None


def _iteration(kind: str, head: Expression, where: Any, value: Any) -> s.Iteration:
    if not (loop := _loop_parts(head)):
        raise unexpected_syntax("expected a variable, IN and a list before WHERE or |")
    return s.Iteration(kind, operands=(*loop, where or constant(True), value or loop[1]))


def _negated_if(negation: Token | None, test: Expression) -> Expression:
    return s.Logical("NOT", operands=(test,)) if negation else test


class ExpressionBuilder(PatternBuilder):
    expressions = alternatives = alternative = choices = entry = value_type = as_tuple

    _last_label_test: tuple[Expression, Expression] | None = None
    """The test of labels that was built last, and its subject."""

    def logical(self, *children: Any) -> Expression:
        return s.Logical(children[1].type, operands=children[::2])

    def comparison(self, *children: Any) -> Expression:
        pairs = tuple(
            replace(self.infix(*children[i : i + 3]), at=children[i].at)
            for i in ticking(range(0, len(children) - 1, 2))
        )
        return s.Logical("AND", operands=pairs) if len(pairs) > 1 else pairs[0]

    def infix(self, left: Expression, symbol: Token, right: Expression) -> Expression:
        named = {"UNEQUAL": "<>", "BARS": "+", "STARTS": "STARTS WITH", "ENDS": "ENDS WITH"}
        return s.Operation(named.get(symbol.type, symbol.upper()), operands=(left, right))

    def prefix(self, symbol: Token, operand: Expression) -> Expression:
        if symbol.type == "NOT":
            return s.Logical("NOT", operands=(operand,))
        return s.Operation(f"unary {symbol}", operands=(operand,))

    def null_test(self, operand: Expression, negated: Token | None) -> Expression:
        return s.Operation("IS NOT NULL" if negated else "IS NULL", operands=(operand,))

    def property(self, subject: Expression, key: str) -> Expression:
        return s.Property(key, operands=(subject,))

    def type_test(self, operand: Expression, negated: Token | None, types: Any) -> Expression:
        return _negated_if(negated, s.HasType(types, operands=(operand,)))

    def short_type_test(self, operand: Expression, types: Any) -> Expression:
        return self.type_test(operand, None, types)

    def one_type(self, inner: Any, not_null: Token | None) -> s.ValueType:
        if isinstance(inner, Token):
            return s.ValueType(canonical_name(inner), not not_null)
        return s.ValueType("LIST", not not_null, inner)

    def normal_form_test(self, text: Expression, negated: Token | None, words: Token) -> Expression:
        form = constant(words.upper().removesuffix("NORMALIZED").strip() or "NFC")
        return _negated_if(negated, s.Operation("IS NORMALIZED", operands=(text, form)))

    def label_test(self, subject: Expression, test: LabelTest) -> Expression:
        if self._last_label_test and self._last_label_test[0] is subject:  # as in `n:A:B`
            element = self._last_label_test[1]
            combined = all_of([subject, test(element)])
        else:
            element, combined = subject, test(subject)
        self._last_label_test = combined, element
        return combined

    def index(self, subject: Expression, index: Expression) -> Expression:
        return s.Operation("[]", operands=(subject, index))

    def slice(self, subject: Expression, start: Any, _: Token, end: Any) -> Expression:
        bounds = start or constant(0), end or constant(INTEGERS[-1])
        return s.Operation("[..]", operands=(subject, *bounds))

    def function(
        self, callee: Expression, distinct: Any, arguments: Any, where: Any, value: Any
    ) -> Expression:
        name = _dotted_name(callee).lower()
        match name, arguments, where, value:
            case "count", "*", None, None if not distinct:
                return s.Call(name, operands=(constant(True),))
            case _, (head,), _, None if name in _QUANTIFIERS:
                return _iteration(name, head, where, None)
            case _, (s.Subquery("pattern", s.Query(((s.Match((chain,)),),))),), None, None if (
                name in SHORTEST_FUNCTIONS
            ):
                path = s.Variable(" path")
                paths = self._collect(
                    replace(self.shortest(name, chain), name=path.name), None, path
                )
                return paths if name == "allshortestpaths" else s.Call("head", operands=(paths,))
            case "normalize", (text, s.Variable(form)), None, None if form.upper() in _NORMAL_FORMS:
                return s.Call(name, operands=(text, constant(form.upper())))
            case "nullif", (first, second), None, None:
                return s.Case(True, operands=(first, second, constant(None), first))
            case _, tuple() | None, None, None:
                return s.Call(name, bool(distinct), operands=arguments or ())
        hint = hints.for_name(name)
        raise unexpected_syntax(
            f"{name}() cannot be called in this way" + (f": {hint}" if hint else "")
        )

    def reduce(self, total: str, first: Any, item: str, source: Any, step: Any) -> Expression:
        return s.Reduce(operands=(source, s.Variable(item), first, s.Variable(total), step))

    def trim(self, opening: Token, characters: Any, text: Expression) -> Expression:
        name = _TRIM_FUNCTIONS[opening.partition("(")[2].strip().lower() or "both"]
        return s.Call(name, operands=(text, characters) if characters else (text,))

    def number(self, digits: Token) -> Expression:
        return constant(parse_number(digits))

    def string(self, token: Token) -> Expression:
        return constant(parse_string(token))

    def constant(self, token: Token) -> Expression:
        return constant({"TRUE": True, "FALSE": False, "NULL": None}[token.type])

    def variable(self, name: str) -> Expression:
        return s.Variable(name)

    def parameter(self, token: Token) -> Expression:
        return s.Parameter(unquote(token[1:]))

    def list(self, items: Any, where: Any, value: Any) -> Expression:
        match items:
            case (s.Subquery("pattern", s.Query(((s.Match((chain,)),),))),) if value:
                return self._collect(chain, where, value)
            case (
                s.Operation(
                    "=",
                    operands=(
                        s.Variable(name),
                        s.Subquery("pattern", s.Query(((s.Match((chain,)),),))),
                    ),
                ),
            ) if value:
                return self._collect(replace(chain, name=name), where, value)
            case (head,) if where or value or _loop_parts(head):
                return _iteration("list", head, where, value)
        if where or value:
            raise unexpected_syntax("expected a variable, IN and a list before WHERE or |")
        return s.ListOf(operands=items or ())

    def map(self, *entries: tuple[str, Expression]) -> Expression:
        return s.MapOf(tuple(key for key, _ in entries), operands=tuple(v for _, v in entries))

    def map_projection(self, name: str, *selectors: tuple[Any, Expression | None]) -> Expression:
        subject = s.Variable(name, text=name)
        takes_all = any(isinstance(key, Token) for key, _ in selectors)
        entries = [
            (key, value or s.Property(key, operands=(subject,)))
            for key, value in ticking(selectors)
            if not isinstance(key, Token)
        ]
        return s.Operation("{}", operands=(subject, constant(takes_all), self.map(*entries)))

    def selected_property(self, key: str) -> tuple[str, None]:
        return key, None

    def selected_variable(self, name: str) -> tuple[str, Expression]:
        return name, s.Variable(name, text=name)

    def case(self, subject: Any, alternatives: Any, default: Any) -> Expression:
        if not all(len(it) == 1 and isinstance(it[0], Expression) for it, _ in alternatives):
            if subject is None:
                raise unexpected_syntax("this WHEN needs a value after CASE to compare with")
            alternatives = [((self._any_choice(subject, it),), then) for it, then in alternatives]
            subject = None
        pairs = [each for (when,), then in alternatives for each in (when, then)]
        operands = filter(None, (subject, *pairs, default or constant(None)))
        return s.Case(subject is not None, operands=tuple(operands))

    def _any_choice(self, subject: Expression, choices: Any) -> Expression:
        """Returns the condition that a WHEN with several values, or with a comparison, means."""
        tests = (
            it(subject) if callable(it) else s.Operation("=", operands=(subject, it))
            for it in ticking(choices)
        )
        return s.Logical("OR", operands=tuple(tests))

    def partial_infix(self, symbol: Token, right: Expression) -> PartialTest:
        return lambda subject: self.infix(subject, symbol, right)

    def partial_null_test(self, negated: Token | None) -> PartialTest:
        return lambda subject: self.null_test(subject, negated)

    def partial_type_test(self, negated: Token | None, types: Any) -> PartialTest:
        return lambda subject: self.type_test(subject, negated, types)

    def bare_match(self, patterns: Any, where: Any) -> s.Query:
        return s.Query(((s.Match(patterns, where),),))

    def subquery(self, opening: Token, query: s.Query) -> Expression:
        return s.Subquery(opening[:-1].strip().lower(), query)

    def pattern_test(self, *elements: Any) -> Expression:
        return s.Subquery("pattern", self.bare_match((self.chain(*elements),), None))

    def _collect(self, pattern: s.Pattern, where: Any, value: Expression) -> Expression:
        if any(isinstance(each, s.Call) and each.name in AGGREGATES for each in value.walk()):
            raise syntax_error("InvalidAggregation", "a pattern comprehension cannot aggregate")
        clauses = s.Match((pattern,), where), s.Projection((s.Item(value, " item"),))
        return s.Subquery("collect", s.Query((clauses,)))
