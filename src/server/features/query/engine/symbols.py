"""What the operators of expressions do, such as `+`, `IN` and `=~`."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Any
from unicodedata import is_normalized

import re2

from ..errors import QueryError, argument_error, past_limit, quoted, type_error
from ..greenlets import in_thread, ticking
from .temporal import Duration, Moment, parse_any, toward_zero
from .values import (
    BOOLEAN,
    DURATION,
    INTEGER,
    LIST,
    NUMBER,
    STRING,
    Value,
    check_list_size,
    check_string_size,
    checked_integer,
    comparable,
    equals,
    expect,
    name_of,
)

_MAX_PATTERN_CHARS = 4096
_INLINE_MATCH_WORK = 200_000  # the text's length times the pattern's size: about a millisecond
_MAX_MATCH_WORK = 200_000_000  # a second or so, for a thread that nothing can stop

_REGEX_OPTIONS = re2.Options()
_REGEX_OPTIONS.log_errors = False
_REGEX_OPTIONS.never_capture = True
_REGEX_OPTIONS.max_mem = 256 * 1024  # which also bounds the time to compile one

ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def as_text(value: Value) -> str:
    if type(value) is bool:
        return "true" if value else "false"
    if type(value) is float and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return str(value)


def _mismatch(symbol: str, left: Value, right: Value) -> QueryError:
    return type_error(f"{symbol} does not apply to {name_of(left)} and {name_of(right)}")


def _arithmetic(
    symbol: str,
    integers: Callable[[int, int], Any],
    floats: Callable[[float, float], float],
    others: Callable[[Value, Value], Value] = lambda left, right: None,
) -> Callable[[Value, Value], Value]:
    def apply(left: Value, right: Value) -> Value:
        if type(left) in NUMBER and type(right) in NUMBER:
            if type(left) is float or type(right) is float or symbol == "^":
                return floats(left, right)
            return checked_integer(integers(left, right))
        if left is None or right is None:
            return None
        if (result := others(left, right)) is None:
            raise _mismatch(symbol, left, right)
        return result

    return apply


def _add(left: Value, right: Value) -> Value:
    if type(left) is list or type(right) is list:
        left, right = (each if type(each) is list else [each] for each in (left, right))
        check_list_size(len(left) + len(right))
        return left + right
    if str in (kinds := {type(left), type(right)}) and kinds <= STRING | NUMBER | BOOLEAN:
        left, right = as_text(left), as_text(right)
        check_string_size(len(left) + len(right))
        return left + right
    if type(left) is Duration and type(right) is Moment:
        left, right = right, left
    return left.plus(duration) if (duration := _duration_for(left, right)) else None


def _duration_for(time: Value, value: Value) -> Duration | None:
    """Returns a value as a duration to add to a time. Text counts, as queries return that."""
    value = parse_any(value) if type(value) is str else value
    return value if type(time) in (Moment, Duration) and type(value) is Duration else None


def _subtract(left: Value, right: Value) -> Value:
    return left.plus(duration.times(-1)) if (duration := _duration_for(left, right)) else None


def _multiply(left: Value, right: Value) -> Value:
    if type(right) is Duration:
        left, right = right, left
    fits = type(left) is Duration and type(right) in NUMBER
    return left.times(Fraction(repr(right))) if fits else None


def _divide(left: Value, right: Value) -> Value:
    fits = type(left) is Duration and type(right) in NUMBER
    return left.times(1 / Fraction(repr(_nonzero(right)))) if fits else None


def _nonzero(divisor: Value) -> Value:
    if divisor == 0:
        raise QueryError("ArithmeticError", "DivisionByZero", "division by zero")
    return divisor


def _divide_integers(left: int, right: int) -> int:
    return toward_zero(left, abs(_nonzero(right)))[0] * (1 if right > 0 else -1)


def _divide_floats(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def _remainder_of_floats(left: float, right: float) -> float:
    return math.fmod(left, right) if right and not math.isinf(left) else math.nan


def _power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except OverflowError:
        return -math.inf if base < 0 and exponent % 2 else math.inf
    except ValueError:
        return math.inf if base == 0 else math.nan


def _negate(value: Value) -> Value:
    if expect(value, NUMBER | DURATION, "-") is None:
        return None
    if type(value) is Duration:
        return value.times(-1)
    return checked_integer(-value) if type(value) is int else -value


def _ordering(holds: Callable[[Any, Any], Any]) -> Callable[[Value, Value], bool | None]:
    return lambda left, right: (pair := comparable(left, right)) and holds(*pair)


def _differs(left: Value, right: Value) -> bool | None:
    same = equals(left, right)
    return None if same is None else not same


def _is_in(value: Value, items: Value) -> bool | None:
    if expect(items, LIST, "IN") is None:
        return None
    verdict: bool | None = False
    for item in ticking(items):
        same = equals(value, item)
        if same:
            return True
        if same is None:
            verdict = None
    return verdict


def _of_strings(test: Callable[[str, str], bool]) -> Callable[[Value, Value], bool | None]:
    return lambda left, right: test(left, right) if type(left) is type(right) is str else None


@lru_cache(64)
def _regex(pattern: str) -> Any:
    """Compiles a pattern with RE2, whose time is linear in the text whatever the pattern."""
    if len(pattern) > _MAX_PATTERN_CHARS:
        raise past_limit("RegexSize", f"a pattern has at most {_MAX_PATTERN_CHARS} characters")
    try:
        return in_thread(re2.compile, pattern, _REGEX_OPTIONS)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise argument_error(f"cannot use the pattern {quoted(pattern)}: {cause}") from None


def _matches(text: str, pattern: str) -> bool:
    regex = _regex(pattern)
    if (work := len(text) * regex.programsize) > _MAX_MATCH_WORK:
        raise past_limit("RegexSize", "the pattern is too large for so long a text")
    if work > _INLINE_MATCH_WORK:
        return in_thread(regex.fullmatch, text) is not None
    return regex.fullmatch(text) is not None


def _slice(items: Value, start: Value, end: Value) -> Value:
    expect(items, LIST, "a slice")
    if None in (items, expect(start, INTEGER, "a slice"), expect(end, INTEGER, "a slice")):
        return None
    return items[start:end]


SYMBOLS: dict[str, Callable[..., Value]] = {
    "+": _arithmetic("+", operator.add, operator.add, _add),
    "-": _arithmetic("-", operator.sub, operator.sub, _subtract),
    "*": _arithmetic("*", operator.mul, operator.mul, _multiply),
    "/": _arithmetic("/", _divide_integers, _divide_floats, _divide),
    "%": _arithmetic("%", lambda a, b: toward_zero(a, abs(_nonzero(b)))[1], _remainder_of_floats),
    "^": _arithmetic("^", _power, _power),
    "unary -": _negate,
    "unary +": lambda value: expect(value, NUMBER | DURATION, "+"),
    "=": equals,
    "<>": _differs,
    **{symbol: _ordering(holds) for symbol, holds in ORDERINGS.items()},
    "IN": _is_in,
    "IS NULL": lambda value: value is None,
    "IS NOT NULL": lambda value: value is not None,
    "STARTS WITH": _of_strings(str.startswith),
    "ENDS WITH": _of_strings(str.endswith),
    "CONTAINS": _of_strings(str.__contains__),
    "IS NORMALIZED": _of_strings(lambda text, form: is_normalized(form, text)),  # type: ignore[arg-type]
    "=~": _of_strings(_matches),
    "[..]": _slice,
}

PREDICATES = {"=", "<>", *ORDERINGS, "IN", "IS NULL", "IS NOT NULL", "=~"}
PREDICATES |= {"STARTS WITH", "ENDS WITH", "CONTAINS"}
"""The operators whose result is always a boolean or null."""
