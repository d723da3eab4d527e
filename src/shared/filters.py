"""Filters on properties: one language for `find`, listings of edges, search and LangGraph's store.

A filter maps a property's name to a value that it must equal, or to operators:

    {"type": "Class", "methods": {"$gt": 10}, "$or": [{"owner": "ann"}, {"shared": True}]}

A filter is packed as properties are, so a UUID or an enum in it becomes what a write stored.
A bad filter is refused when it is compiled, whether or not any value would have met it.
"""

import operator
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

from . import properties
from .errors import InvalidRequest, LimitExceeded
from .properties import Properties
from .times import stored_time

MAX_CONDITIONS = 256  # each is tried on every node; a long list of values belongs in `$in`

Test = Callable[[Any], bool]

_MISSING = object()
_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_JOINS: dict[str, Callable[[Iterable[bool]], bool]] = {
    "$and": all,
    "$or": any,
    "$nor": lambda results: not any(results),
}
_OTHERS = ("$eq", "$ne", "$in", "$nin", "$exists", "$contains", "$all", "$prefix", "$not")


def matcher(where: bytes) -> Callable[[bytes], bool]:
    """Compile a packed filter into a test of packed properties. Empty bytes never match."""
    wanted = properties.check(where)
    if not wanted:
        return bool
    test, unpack = compile_filter(wanted), properties.unpack
    required = required_text(wanted) or max(exact_values(wanted), key=len, default="").encode()
    return lambda packed: required in packed and bool(packed) and test(unpack(packed))


def required_text(where: Properties) -> bytes:
    """Return bytes that the packed properties of every match must contain.

    Text is stored as plain UTF-8, so this rules out most nodes without unpacking them.
    """
    texts = [values[0] for values in exact_values(where).values() if [*map(type, values)] == [str]]
    return str(max(texts, key=len, default="")).encode()


def compile_filter(where: Properties, *, loose: bool = False) -> Test:
    """Compile a filter into a test of unpacked properties.

    With `loose`, values are compared as in LangGraph's stores: a missing one equals None, a boolean
    equals its number, and a map need only hold the keys that are asked for.
    """
    return _Compiler(loose).value(where, by_keys=True)


def exact_values(where: Properties) -> dict[str, list[Any]]:
    """Return the properties that a filter limits to a list of values, for an index to look up."""
    exact = {}
    for name, wanted in where.items():
        if not isinstance(wanted, dict):
            wanted = {"$eq": wanted}
        values = [wanted["$eq"]] if "$eq" in wanted else wanted.get("$in")
        is_plain = not name.startswith("$") and "." not in name
        if is_plain and isinstance(values, list) and all(map(_equals_only_itself, values)):
            exact[name] = values
    return exact


class _Compiler:
    def __init__(self, loose: bool) -> None:
        self._loose = loose
        self._conditions = 0

    def value(self, wanted: Any, by_keys: bool = False) -> Test:
        self._conditions += 1
        if self._conditions > MAX_CONDITIONS:
            raise LimitExceeded(
                f"a filter has at most {MAX_CONDITIONS} conditions: list values under $in"
            )
        if isinstance(wanted, dict) and not by_keys and stored_time(wanted):
            return self._one_of([wanted])  # such as {"$date": ...}, whose key is no operator
        if isinstance(wanted, dict) and (by_keys or self._loose or _has_operator(wanted)):
            tests = [self._entry(key, inner) for key, inner in wanted.items()]
            if not tests:
                return lambda value: isinstance(value, dict)
            return tests[0] if len(tests) == 1 else _joined(all, tests)
        if isinstance(wanted, list) and (
            _has_operator(wanted) or (self._loose and _has_map(wanted))
        ):
            return partial(_each_in_turn, [*map(self.value, wanted)])
        return self._one_of([wanted])

    def _entry(self, key: Any, wanted: Any) -> Test:
        if _is_operator(key):
            return self._operator(key, wanted)
        test, get = self.value(wanted), _at_path if "." in str(key) else dict.get
        return lambda value: isinstance(value, dict) and test(get(value, key, _MISSING))

    def _operator(self, name: str, operand: Any) -> Test:
        match name, operand:
            case "$eq", _:
                return self._one_of([operand])
            case "$in", list():
                return self._one_of(operand)
            case "$ne", _:
                return _negated(self._one_of([operand]))
            case "$nin", list():
                return _negated(self._one_of(operand))
            case "$not", _:
                return _negated(self.value(operand))
            case "$exists", bool():
                return lambda value: (value is not _MISSING) == operand
            case "$prefix", str():
                return lambda value: isinstance(value, str) and value.startswith(operand)
            case "$contains", _:
                return partial(_contains, self.value(operand), operand)
            case "$all", [_, *_]:
                return _joined(all, [partial(_contains, self.value(it), None) for it in operand])
            case _, str() | int() | float() | bytes() | datetime() | list() if name in _ORDERS:
                return partial(_in_order, _ORDERS[name], operand)
            case _, dict() if name in _ORDERS and stored_time(operand):
                return partial(_in_order, _ORDERS[name], stored_time(operand))
            case _, [_, *_] if name in _JOINS and all(isinstance(it, dict) for it in operand):
                return _joined(_JOINS[name], [self.value(it, by_keys=True) for it in operand])
        raise _refusal(name, operand)

    def _one_of(self, values: list[Any]) -> Test:
        if self._loose and None in values:
            values = [*values, _MISSING]
        key = partial(_comparable, loose=self._loose)
        keys = set(map(key, values))
        times = set(map(stored_time, values)) - {None}
        if not times:
            return lambda value: value in keys if type(value) is str else key(value) in keys
        # Two texts are equal only letter for letter. Any other two forms of one instant are equal.
        given = {stored_time(value) for value in values if not isinstance(value, str)} - {None}
        return lambda value: (
            key(value) in keys or stored_time(value) in (given if type(value) is str else times)
        )


def _refusal(name: str, operand: object) -> InvalidRequest:
    known = [*_OTHERS, *_ORDERS, *_JOINS]
    if name not in known:
        return InvalidRequest(f"unknown operator {name!r} in a filter; known: {', '.join(known)}")
    needs = dict.fromkeys(_JOINS, "a list of one or more filters") | {
        "$in": "a list",
        "$nin": "a list",
        "$all": "a list of one or more values",
        "$exists": "true or false",
        "$prefix": "text",
    }
    needed = needs.get(name, "a number, a text or a time")
    return InvalidRequest(f"the operator {name} takes {needed}, not {operand!r:.80}")


def _is_operator(key: object) -> bool:
    return isinstance(key, str) and key.startswith("$")


def _has_operator(wanted: object) -> bool:
    if isinstance(wanted, dict):
        return any(map(_is_operator, wanted)) or _has_operator([*wanted.values()])
    return isinstance(wanted, list) and any(map(_has_operator, wanted))


def _has_map(wanted: object) -> bool:
    return isinstance(wanted, dict) or (isinstance(wanted, list) and any(map(_has_map, wanted)))


def _at_path(value: Any, key: Any, default: object) -> object:
    """Look up a name with periods as a path through nested maps, unless it is itself a key."""
    if key in value:
        return value[key]
    for step in str(key).split("."):
        value = value.get(step, default) if isinstance(value, dict) else default
    return value


def _joined(join: Callable[[Iterable[bool]], bool], tests: list[Test]) -> Test:
    return lambda value: join(test(value) for test in tests)


def _negated(test: Test) -> Test:
    return lambda value: not test(value)


def _each_in_turn(tests: list[Test], value: object) -> bool:
    return (
        isinstance(value, list)
        and len(value) == len(tests)
        and all(map(operator.call, tests, value))
    )


def _contains(test: Test, text: object, value: object) -> bool:
    if isinstance(value, str):
        return isinstance(text, str) and text in value
    return isinstance(value, list) and any(map(test, value))


def _comparable(value: Any, loose: bool) -> Hashable:
    """Return a hashable form of a value, such that equal values have equal forms."""
    if isinstance(value, list):
        return list, *(_comparable(item, loose) for item in value)
    if isinstance(value, dict):
        return frozenset((key, _comparable(item, loose)) for key, item in value.items())
    return (bool, value) if isinstance(value, bool) and not loose else value


def _in_order(compare: Callable[[Any, Any], bool], operand: Any, value: Any) -> bool:
    """Compare a value with an operand. Values that cannot be compared do not match.

    Text that spells a number or a time counts as one, since a `Decimal` is stored as text.
    """
    if isinstance(value, bool) != isinstance(operand, bool):
        return False
    if isinstance(value, str | dict) or isinstance(operand, str):
        for convert in (_as_number, stored_time):
            if (bound := convert(operand)) is not None and (found := convert(value)) is not None:
                return compare(found, bound)
    with suppress(TypeError):
        return compare(value, operand)
    return False


def _as_number(value: object) -> Decimal | None:
    if isinstance(value, str | int | float):
        with suppress(ArithmeticError):
            return number if not (number := Decimal(str(value))).is_nan() else None
    return None


def _equals_only_itself(value: object) -> bool:
    return not isinstance(value, list | dict) and stored_time(value) is None
