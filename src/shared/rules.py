"""A rule engine, which turns the facts about an action into `allow`, `ask` or `deny`.

- Of the rules that apply, the most specific wins, and of equally specific ones the strictest. Their
  order does not matter.
- A rule that cannot be evaluated gives `ask`, but it never overrides another rule's `deny`.
"""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, Literal, get_args

from msgspec import Struct

Decision = Literal["allow", "ask", "deny"]
Facts = Mapping[str, Any]

DECISIONS: tuple[Decision, ...] = get_args(Decision)
"""From the loosest to the strictest."""

COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}

WILDCARDS = frozenset("*?[")

Specificity = tuple[int, int, int]
"""How specific a rule is: the number of its tests that narrow it, of those that are exact, and of
their literal characters.
"""


class Judgement(Struct, frozen=True):
    decision: Decision
    rule: str


class _Unevaluable(Exception):
    pass


class Matches(Struct, frozen=True):
    """The fact is text that one of these globs matches."""

    fact: str
    globs: tuple[str, ...]

    def test(self, facts: Facts) -> Specificity | None:
        text = _look_up(facts, self.fact, (str,))
        return max((_weigh(glob) for glob in self.globs if fnmatchcase(text, glob)), default=None)


class Compares(Struct, frozen=True):
    """The fact is a number on one side of a bound."""

    fact: str
    comparison: str
    bound: float

    def test(self, facts: Facts) -> Specificity | None:
        number = _look_up(facts, self.fact, (int, float))
        return (1, 0, 0) if COMPARISONS[self.comparison](number, self.bound) else None


class Rule(Struct, frozen=True):
    """A decision that applies if all its tests pass.

    A fact's name may be a path, as `attributes.cost`.
    """

    name: str
    decision: Decision
    tests: tuple[Matches | Compares, ...] = ()


def judge(rules: Iterable[Rule], facts: Facts, default: Judgement) -> Judgement:
    """Return the judgement of the rules that apply, or `default` if none does."""
    applying: list[tuple[Specificity, Judgement]] = []
    doubtful: list[tuple[Specificity, Judgement]] = []
    for rule in rules:
        if found := _evaluate(rule, facts):
            specificity, failure = found
            if failure:
                doubtful.append((specificity, Judgement("ask", f"{rule.name} ({failure})")))
            else:
                applying.append((specificity, Judgement(rule.decision, rule.name)))
    winner = max(applying, key=_rank, default=((-1, 0, 0), default))
    return winner[1] if winner[1].decision == "deny" else max([winner, *doubtful], key=_rank)[1]


def strictest(judgements: Iterable[Judgement]) -> Judgement:
    """Return the strictest judgement, or the first of several that are equally strict."""
    return max(judgements, key=lambda judgement: DECISIONS.index(judgement.decision))


def _evaluate(rule: Rule, facts: Facts) -> tuple[Specificity, str] | None:
    """Return None if one of a rule's tests fails.

    Otherwise return its specificity, and the reason if a test could not be evaluated.
    """
    weights: list[Specificity] = [(0, 0, 0)]
    failure = ""
    for test in rule.tests:
        try:
            weight = test.test(facts)
        except _Unevaluable as error:
            # Count the test as if it had passed, so that leaving a fact out cannot make a rule less
            # specific.
            failure = str(error)
            weight = max(map(_weigh, test.globs)) if isinstance(test, Matches) else (1, 0, 0)
        if weight is None:
            return None
        weights.append(weight)
    narrowing, exact, literal = map(sum, zip(*weights, strict=True))
    return (narrowing, exact, literal), failure


def _rank(candidate: tuple[Specificity, Judgement]) -> tuple[Specificity, int]:
    return candidate[0], DECISIONS.index(candidate[1].decision)


def _weigh(glob: str) -> Specificity:
    glob = re.sub(r"\[!?.[^]]*]", "?", glob)  # a set stands for one character, and is no literal
    literal = sum(char not in WILDCARDS for char in glob)
    return int(literal > 0), int(literal == len(glob)), literal


def _look_up(facts: Facts, path: str, types: tuple[type, ...]) -> Any:
    value: Any = facts
    for step in path.split("."):
        if not isinstance(value, Mapping) or step not in value:
            raise _Unevaluable(f"{path} is missing")
        value = value[step]
    if type(value) not in types:
        raise _Unevaluable(f"{path} is not {'text' if str in types else 'a number'}")
    return value
