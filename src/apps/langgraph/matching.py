"""LangGraph's filters on values, and its conditions on namespaces."""

import operator
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import Any

from langgraph.store.base import MatchCondition

from .entries import Namespace

Test = Callable[[Any], bool]

_ANY_LABEL = "*"


def value_test(wanted: object) -> Test:
    """A bad filter is refused here, whether or not any item would have met it."""
    if isinstance(wanted, list | tuple):
        return partial(_each_in_turn, [*map(value_test, wanted)])
    if not isinstance(wanted, Mapping):
        return partial(operator.eq, wanted)
    if any(str(key).startswith("$") for key in wanted):
        tests = [_operator_test(name, operand) for name, operand in wanted.items()]
        return lambda value: all(test(value) for test in tests)
    return fields_test(wanted)


def fields_test(wanted: Mapping[str, Any]) -> Test:
    tests = {key: value_test(inner) for key, inner in wanted.items()}
    return lambda value: (
        isinstance(value, dict) and all(test(value.get(key)) for key, test in tests.items())
    )


def _each_in_turn(tests: list[Test], value: object) -> bool:
    return (
        isinstance(value, list)
        and len(value) == len(tests)
        and all(map(operator.call, tests, value))
    )


def _operator_test(name: str, operand: object) -> Test:
    if name not in _OPERATORS:
        raise ValueError(f"unsupported operator {name!r}; known: {', '.join(_OPERATORS)}")
    return lambda value: _OPERATORS[name](value, operand)


def _in_order(compare: Callable[[Any, Any], bool], value: Any, operand: Any) -> bool:
    """Text that spells a number counts as one. What cannot be compared does not match."""
    if isinstance(value, str) or isinstance(operand, str):
        with suppress(TypeError, ValueError):
            return compare(float(value), float(operand))
    with suppress(TypeError):
        return compare(value, operand)
    return False


_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": partial(_in_order, operator.gt),
    "$gte": partial(_in_order, operator.ge),
    "$lt": partial(_in_order, operator.lt),
    "$lte": partial(_in_order, operator.le),
}


def namespace_test(condition: MatchCondition) -> Test:
    if condition.match_type not in ("prefix", "suffix"):
        raise ValueError(f"unsupported match type {condition.match_type!r}; known: prefix, suffix")
    path, step = condition.path, 1 if condition.match_type == "prefix" else -1
    return lambda namespace: (
        len(namespace) >= len(path)
        and all(
            wanted in (label, _ANY_LABEL)
            for wanted, label in zip(path[::step], namespace[::step], strict=False)
        )
    )


def fixed_start(condition: MatchCondition) -> Namespace:
    """The labels that every namespace which meets the condition starts with."""
    path = condition.path if condition.match_type == "prefix" else ()
    return tuple(takewhile(lambda label: label != _ANY_LABEL, path))
