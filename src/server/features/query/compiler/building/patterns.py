"""Builds patterns and label expressions."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from lark import Token

from ...engine import syntax as s
from ...engine.syntax import Expression
from ...errors import quoted, syntax_error, unexpected_syntax
from .literals import parse_number, unquote

LabelTest = Callable[[Expression], Expression]
"""A label expression. Given a node or a relationship, it returns the test of that."""

SHORTEST_FUNCTIONS = {
    "shortestpath": s.Selector(1, counts_lengths=False, is_function=True),
    "allshortestpaths": s.Selector(1, counts_lengths=True, is_function=True),
}

_Bounds = tuple[int, int | None]


def as_tuple(_: object, *children: Any) -> tuple[Any, ...]:
    return children


def all_of(tests: Sequence[Expression]) -> Expression:
    """Joins tests of one element's labels with AND. Plain ones become a single `HasLabels`."""
    plain = [each for each in tests if isinstance(each, s.HasLabels)]
    if len(plain) == len(tests):
        return replace(plain[0], labels=tuple(group for each in plain for group in each.labels))
    return s.Logical("AND", operands=tuple(tests)) if tests[1:] else tests[0]


def _any_of(tests: Sequence[Expression]) -> Expression:
    plain = [each for each in tests if isinstance(each, s.HasLabels) and len(each.labels) == 1]
    if len(plain) == len(tests):
        return replace(plain[0], labels=(tuple(name for it in plain for name in it.labels[0]),))
    return s.Logical("OR", operands=tuple(tests))


def _selector(words: str) -> s.Selector | None:
    """Reads `ALL SHORTEST`, `SHORTEST 2 GROUPS` and the like. `ANY` takes the shortest too."""
    words = words.lower()
    if words.startswith("all") and "shortest" not in words:
        return None
    number = re.search("[0-9]+", words)
    if (limit := int(parse_number(number[0])) if number else 1) == 0:
        raise unexpected_syntax("the number of paths must be greater than 0")
    return s.Selector(limit, counts_lengths=words.startswith("all") or "group" in words)


class PatternBuilder:
    patterns = details = as_tuple

    def __init__(self) -> None:
        self.last_uses: dict[str, int] = {}

    def name(self, token: Token) -> str:
        self.last_uses[name := unquote(token)] = token.start_pos or 0
        return name

    def parenthesised(self, inner: Any) -> Any:
        return inner

    where = parenthesised

    def pattern(self, name: str | None, selector: Token | None, chain: s.Pattern) -> s.Pattern:
        if name is not None and chain.name is not None:
            raise unexpected_syntax("a path has one name")
        if selector and chain.selector:
            raise unexpected_syntax(f"leave out either {selector} or the function")
        chosen = _selector(selector) if selector else chain.selector
        return replace(chain, name=chain.name if name is None else name, selector=chosen)

    def shortest(self, function: str, chain: s.Pattern) -> s.Pattern:
        if function.lower() not in SHORTEST_FUNCTIONS:
            cause = f"expected shortestPath or allShortestPaths, not {quoted(function)}"
            raise unexpected_syntax(cause)
        return replace(chain, selector=SHORTEST_FUNCTIONS[function.lower()])

    def chain(self, *parts: s.NodePattern | s.EdgePattern | s.Pattern) -> s.Pattern:
        """Adds the anonymous nodes that may be left out beside a quantified path."""
        nodes: list[s.NodePattern] = []
        edges: list[s.EdgePattern] = []
        for part in parts:
            if isinstance(part, s.Pattern):
                if len(parts) > 1:
                    raise unexpected_syntax("a part of a path in brackets needs a quantifier")
                return part
            follows_node = len(nodes) > len(edges)
            if isinstance(part, s.EdgePattern):
                nodes += [] if follows_node else [s.NodePattern()]
                edges.append(part)
            elif follows_node:
                cause = "put a comma or a relationship between two nodes"
                raise unexpected_syntax(cause, part.at)
            else:
                nodes.append(part)
        nodes += [] if len(nodes) > len(edges) else [s.NodePattern()]
        return s.Pattern(tuple(nodes), tuple(edges))

    def group(
        self, name: str | None, chain: s.Pattern, where: Any, bounds: _Bounds | None
    ) -> s.Pattern | s.EdgePattern:
        if where and chain.where:
            where = s.Logical("AND", operands=(chain.where, where))
        inner = replace(chain, name=name or chain.name, where=where or chain.where)
        if bounds is None:
            return inner
        if not inner.edges or inner.name or any(edge.length for edge in inner.edges):
            cause = "a quantified path needs a relationship, and has no name or quantifier inside"
            raise unexpected_syntax(cause)
        return s.EdgePattern(inner.edges[0].direction, length=bounds, repeated=inner)

    def quantified(self, edge: s.EdgePattern, bounds: _Bounds | None) -> s.EdgePattern:
        if bounds and edge.length:
            raise unexpected_syntax("give a relationship either a * or a quantifier")
        return replace(edge, length=bounds) if bounds else edge

    def quantifier(self, *parts: Any) -> _Bounds:
        if isinstance(parts[0], Token):
            return int(parts[0] == "+"), None
        least, most = parts[0] or 0, parts[-1]
        if most is not None and most < max(least, 1):
            cause = "a quantifier's upper bound is at least 1, and at least its lower bound"
            raise syntax_error("InvalidRelationshipPattern", cause)
        return least, most

    def node(self, name: str | None, labels: Any, properties: Any, where: Any) -> s.NodePattern:
        return s.NodePattern(name, labels, properties, where)

    def relationship(self, left: Token | None, details: Any, right: Token | None) -> s.EdgePattern:
        direction: s.Direction = "both" if bool(left) == bool(right) else "in" if left else "out"
        return s.EdgePattern(direction, *details or ())

    def length(self, star: Token | None, least: Any, *rest: Any) -> _Bounds:
        if not star:
            raise syntax_error("InvalidRelationshipPattern", "a range of lengths starts with *")
        return 1 if least is None else least, rest[-1] if rest else least

    def bound(self, minus: Token | None, digits: Token) -> int:
        if minus or not isinstance(length := parse_number(digits), int):
            raise syntax_error("InvalidRelationshipPattern", "a length is a whole number from 0")
        return length

    def labels(self, *tests: LabelTest) -> Expression:
        return self.every_label(*tests)(s.ELEMENT)

    def label(self, token: Token) -> LabelTest:
        at = token.start_pos or 0
        return lambda subject: s.HasLabels(((unquote(token),),), operands=(subject,), at=at)

    def any_label(self, *tests: LabelTest) -> LabelTest:
        return lambda subject: _any_of([test(subject) for test in tests])

    def every_label(self, *tests: LabelTest) -> LabelTest:
        return lambda subject: all_of([test(subject) for test in tests])

    def not_label(self, test: LabelTest) -> LabelTest:
        return lambda subject: s.Logical("NOT", operands=(test(subject),))

    def wildcard(self, *_: Token) -> LabelTest:
        return lambda subject: s.Operation(":%", operands=(subject,))

    def dynamic_label(self, opening: Token, names: Expression) -> LabelTest:
        symbol = ":$any" if "any" in opening.lower() else ":$all"
        return lambda subject: s.Operation(symbol, operands=(subject, names), at=names.at)
