"""From the parser's tree to the syntax tree. Each method builds the grammar's rule of its name."""

import math
import re
from dataclasses import replace
from typing import Any

from lark import ParseTree, Token, Tree

from .....shared.contracts.query import MAX_QUERY_CLAUSES, MAX_QUERY_NESTING
from ..engine import syntax as s
from ..engine.aggregates import AGGREGATES
from ..engine.syntax import Expression, constant
from ..engine.values import INTEGERS
from ..errors import QueryError, past_limit, quoted, syntax_error
from ..fibers import buffer, tick, ticking
from . import hints

_INTEGER = re.compile(r"0x[0-9a-fA-F]+|0o[0-7]+|0|[1-9][0-9]*")
_FLOAT = re.compile(r"[0-9]*\.[0-9]+([eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+")
_LONGEST_INTEGER_CHARS = 64
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", **{c: c for c in "\\'\"`"}}
_QUANTIFIERS = ("all", "any", "none", "single")
_SHORTEST = {"shortestpath": "one", "allshortestpaths": "all"}


def _misplaced(cause: str) -> QueryError:
    return syntax_error("UnexpectedSyntax", cause)


def _number(text: str, sign: int = 1) -> int | float:
    if _INTEGER.fullmatch(text):
        if len(text) > _LONGEST_INTEGER_CHARS or sign * int(text, 0) not in INTEGERS:
            raise syntax_error("IntegerOverflow", f"{quoted(text)} does not fit in 64 bits")
        return sign * int(text, 0)
    if not _FLOAT.fullmatch(text):
        raise syntax_error("InvalidNumberLiteral", f"{quoted(text)} is not a number")
    if math.isinf(float(text)):
        raise syntax_error("FloatingPointOverflow", f"{quoted(text)} is too large for a float")
    return sign * float(text)


def _unescape(escape: re.Match[str]) -> str:
    tick()
    code = escape[1]
    if len(code) > 1:
        return chr(int(code[1:], 16))
    if code in "uU":
        raise syntax_error("InvalidUnicodeLiteral", "\\u needs four hexadecimal digits")
    return _ESCAPED.get(code, escape[0])  # so that a regular expression keeps its `\d`


def _unquote(name: str) -> str:
    return name[1:-1].replace("``", "`") if name.startswith("`") else str(name)


def _dotted_name(expression: Expression) -> str:
    match expression:
        case s.Variable(name):
            return name
        case s.Property(key):
            return f"{_dotted_name(expression.operands[0])}.{key}"
    raise _misplaced(f"{quoted(expression.text)} is not the name of a function")


def _loop(head: Expression) -> tuple[Expression, Expression] | None:
    """The list and the variable of `x IN list`, which the grammar reads as any other test."""
    match head:
        case s.Operation("IN", operands=(s.Variable() as variable, source)):
            return (source, variable) if variable.at == head.at else None  # not in brackets
    return None


def _iteration(kind: str, head: Expression, where: Any, value: Any) -> s.Iteration:
    if not (loop := _loop(head)):
        raise _misplaced("expected a variable, IN and a list before WHERE or |")
    return s.Iteration(kind, operands=(*loop, where or constant(True), value or loop[1]))


def _as_tuple(_: object, *children: Any) -> tuple[Any, ...]:
    return children


class Builder:
    def __init__(self, text: str) -> None:
        self._text = text
        self._made: Any = buffer([])  # so that large trees are freed node by node

    def build(self, tree: ParseTree, depth: int) -> Any:
        start, end = tree.meta.start_pos, tree.meta.end_pos
        if depth > MAX_QUERY_NESTING:
            raise past_limit("Nesting", f"it is nested past {MAX_QUERY_NESTING} levels", start)
        try:
            match tree.data, tree.children:
                case "prefix", ["-", Tree(data="number", children=[Token() as digits])]:
                    # The smallest integer has no positive counterpart.
                    built: Any = constant(_number(digits, -1))
                case rule, children:
                    built = getattr(self, rule)(
                        *[
                            each
                            if each is None or isinstance(each, Token)
                            else self.build(each, depth + 1)
                            for each in ticking(children)
                        ]
                    )
        except QueryError as error:
            raise error.near(start) from None
        self._made.append(built)
        if isinstance(built, s.Syntax):
            vars(built).update(at=start, text=self._text[start:end])
        return built

    patterns = expressions = items = order = yield_items = alternatives = _as_tuple
    alternative = entry = labels = label_names = yields = merge_action = details = _as_tuple
    imports = _as_tuple

    def clauses(self, *clauses: s.Clause) -> tuple[s.Clause, ...]:
        if len(clauses) > MAX_QUERY_CLAUSES:
            raise past_limit("QuerySize", f"a query has at most {MAX_QUERY_CLAUSES} clauses")
        return clauses

    def statement(self, explain: Token | None, query: s.Query) -> s.Query:
        return replace(query, explain=bool(explain))

    def query(self, *children: Any) -> s.Query:
        if len(kinds := {*children[1::2]}) > 1:
            raise syntax_error("InvalidClauseComposition", "UNION and UNION ALL cannot be mixed")
        return s.Query(children[::2], distinct=True in kinds)

    def union(self, word: Token | None) -> bool:
        return word is None or word.type == "DISTINCT"

    def match(self, optional: Token | None, patterns: Any, where: Any) -> s.Match:
        return s.Match(patterns, where, bool(optional))

    def bare_match(self, patterns: Any, where: Any) -> s.Query:
        return s.Query(((s.Match(patterns, where),),))

    def unwind(self, source: Expression, name: str) -> s.Unwind:
        return s.Unwind(source, name)

    def with_clause(self, projection: s.Projection, where: Any) -> s.Projection:
        return replace(projection, final=False, where=where)

    def return_clause(self, projection: s.Projection) -> s.Projection:
        return projection

    def projection(self, distinct: Any, items: Any, order: Any, skip: Any, limit: Any) -> s.Clause:
        star = isinstance(items[0], Token)
        return s.Projection(items[star:], True, star, bool(distinct), order or (), skip, limit)

    def item(self, expression: Expression, alias: str | None) -> s.Item:
        return s.Item(expression, alias)

    def sort_key(self, key: Expression, direction: Token | None) -> tuple[Expression, bool]:
        return key, direction is not None and direction.type.startswith("DESC")

    def call(self, name: str, arguments: Any, yields: Any) -> s.CallProcedure:
        outputs, where = yields or (None, None)
        return s.CallProcedure(name, arguments, outputs, where)

    def procedure(self, *names: str) -> str:
        return ".".join(names)

    def arguments(self, expressions: Any) -> Any:
        return expressions or ()

    def yield_item(self, output: str, alias: str | None) -> tuple[str, str]:
        return output, alias or output

    def call_subquery(self, imports: Any, query: s.Query) -> s.CallSubquery:
        return s.CallSubquery(imports, query)

    def create(self, patterns: Any) -> s.Create:
        return s.Create(patterns)

    def merge(self, pattern: s.Pattern, *actions: tuple[Token, s.Set]) -> s.Merge:
        on_match, on_create = (
            tuple(each for on, action in actions if on.type == event for each in action.assignments)
            for event in ("MATCH", "CREATE")
        )
        return s.Merge(pattern, on_match, on_create)

    def set(self, *assignments: s.Assignment) -> s.Set:
        return s.Set(assignments)

    def assignment(self, target: Expression, symbol: Any, value: Any) -> s.Assignment:
        return s.Assignment(target, symbol and str(symbol), value)

    def remove(self, *targets: Expression) -> s.Remove:
        return s.Remove(targets)

    def delete(self, detach: Token | None, targets: Any) -> s.Delete:
        return s.Delete(targets, bool(detach))

    def foreach(self, name: str, source: Expression, clauses: Any) -> s.Foreach:
        return s.Foreach(name, source, clauses)

    def pattern(self, name: str | None, chain: s.Pattern) -> s.Pattern:
        return replace(chain, name=name)

    def shortest(self, function: str, chain: s.Pattern) -> s.Pattern:
        if function.lower() not in _SHORTEST:
            raise _misplaced(f"expected shortestPath or allShortestPaths, not {quoted(function)}")
        return replace(chain, shortest=_SHORTEST[function.lower()])  # type: ignore[arg-type]

    def chain(self, *elements: Any) -> s.Pattern:
        return s.Pattern(elements[::2], elements[1::2])

    def node(self, name: str | None, labels: Any, properties: Any, where: Any) -> s.NodePattern:
        return s.NodePattern(name, labels or (), properties, where)

    def relationship(self, left: Token | None, details: Any, right: Token | None) -> s.EdgePattern:
        direction: s.Direction = "both" if bool(left) == bool(right) else "in" if left else "out"
        name, types, length, properties, where = details or (None,) * 5
        return s.EdgePattern(direction, name, types or (), length, properties, where)

    def length(self, star: Token | None, least: Any, *rest: Any) -> tuple[int, int | None]:
        if not star:
            raise syntax_error("InvalidRelationshipPattern", "a range of lengths starts with *")
        return 1 if least is None else least, rest[-1] if rest else least

    def bound(self, minus: Token | None, digits: Token) -> int:
        if minus or not isinstance(length := _number(digits), int):
            raise syntax_error("InvalidRelationshipPattern", "a length is a whole number from 0")
        return length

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

    def label_test(self, subject: Expression, label: str) -> Expression:
        if isinstance(subject, s.HasLabels):
            return replace(subject, labels=(*subject.labels, (label,)))
        return s.HasLabels(((label,),), operands=(subject,))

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
                name in _SHORTEST
            ):
                path = s.Variable(" path")
                paths = self._collect(
                    replace(self.shortest(name, chain), name=path.name), None, path
                )
                return paths if _SHORTEST[name] == "all" else s.Call("head", operands=(paths,))
            case _, tuple() | None, None, None:
                return s.Call(name, bool(distinct), operands=arguments or ())
        hint = hints.for_name(name)
        raise _misplaced(f"{name}() cannot be called in this way" + (f": {hint}" if hint else ""))

    def reduce(self, total: str, first: Any, item: str, source: Any, step: Any) -> Expression:
        return s.Reduce(operands=(source, s.Variable(item), first, s.Variable(total), step))

    def number(self, digits: Token) -> Expression:
        return constant(_number(digits))

    def string(self, token: Token) -> Expression:
        text = _ESCAPE.sub(_unescape, token[1:-1])
        try:  # two escapes may be the halves of one character
            return constant(text.encode("utf-16", "surrogatepass").decode("utf-16"))
        except UnicodeError:
            raise syntax_error("InvalidUnicodeLiteral", "it has half a surrogate pair") from None

    def constant(self, token: Token) -> Expression:
        return constant({"TRUE": True, "FALSE": False, "NULL": None}[token.type])

    def variable(self, name: str) -> Expression:
        return s.Variable(name)

    def parameter(self, token: Token) -> Expression:
        return s.Parameter(_unquote(token[1:]))

    def name(self, token: Token) -> str:
        return _unquote(token)

    def parenthesised(self, inner: s.Syntax) -> s.Syntax:
        return inner

    where = parenthesised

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
            case (head,) if where or value or _loop(head):
                return _iteration("list", head, where, value)
        if where or value:
            raise _misplaced("expected a variable, IN and a list before WHERE or |")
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
        pairs = [each for pair in alternatives for each in pair]
        operands = filter(None, (subject, *pairs, default or constant(None)))
        return s.Case(subject is not None, operands=tuple(operands))

    def subquery(self, opening: Token, query: s.Query) -> Expression:
        return s.Subquery(opening[:-1].strip().lower(), query)

    def pattern_test(self, *elements: Any) -> Expression:
        return s.Subquery("pattern", self.bare_match((self.chain(*elements),), None))

    def _collect(self, pattern: s.Pattern, where: Any, value: Expression) -> Expression:
        if any(isinstance(each, s.Call) and each.name in AGGREGATES for each in value.walk()):
            raise syntax_error("InvalidAggregation", "a pattern comprehension cannot aggregate")
        clauses = s.Match((pattern,), where), s.Projection((s.Item(value, " item"),))
        return s.Subquery("collect", s.Query((clauses,)))
