"""The scalar functions. A function's declaration gives its checks, at compile time and after."""

import math
import random
import re
import unicodedata
from collections.abc import Callable, Iterator
from decimal import Context, Decimal
from functools import partial
from operator import mul
from typing import NamedTuple, TypeVar
from uuid import uuid4

from .....shared.limits import MAX_VECTOR_DIMENSIONS
from ..errors import QueryError, argument_error
from ..greenlets import ticking
from .symbols import as_text
from .value_types import value_type
from .values import (
    ANY,
    BOOLEAN,
    DURATION,
    EDGE,
    FLOAT,
    INTEGER,
    INTEGERS,
    KEYED,
    LIST,
    MAP,
    MOMENT,
    NODE,
    NUMBER,
    PATH,
    STRING,
    Edge,
    Node,
    Type,
    Value,
    check_list_size,
    check_string_size,
    checked_integer,
    expect,
    gather,
    name_of,
)
from .view import View

F = TypeVar("F", bound=Callable[..., Value])

_NUMERAL = re.compile(r"\s*+[+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?|Infinity|NaN)\s*+")
_ROUNDING = Context(prec=800)
_ROUNDING_MODES = ("CEILING", "FLOOR", "UP", "DOWN", "HALF_EVEN", "HALF_UP", "HALF_DOWN")
_FLOAT_DIGITS = 330


class Function(NamedTuple):
    name: str
    run: Callable[..., Value]
    takes: tuple[Type, ...]
    returns: Type
    optional: int
    """How many of the last arguments may be left out."""
    view: bool
    """Whether `run` takes the view first."""


FUNCTIONS: dict[str, Function] = {}
"""By name in lower case. If an argument is null, the result is null and the function is not run."""
RANDOM = ("rand", "randomuuid")


def function(
    name: str, *takes: Type, returns: Type = ANY, optional: int = 0, view: bool = False
) -> Callable[[F], F]:
    def declare(run: F) -> F:
        FUNCTIONS[name.lower()] = Function(name, run, takes, returns, optional, view)
        return run

    return declare


# Nodes, relationships and paths


@function("id", NODE | EDGE, returns=STRING, view=True)
@function("elementId", NODE | EDGE, returns=STRING, view=True)
def _id(view: View, element: Node | Edge) -> str:
    if isinstance(element, Node):
        return str(view.ids[element.slot])
    return repr((view.ids[element.source], element.type, element.key, view.ids[element.target]))


function("labels", NODE, returns=LIST, view=True)(View.labels)
function("properties", KEYED, returns=MAP, view=True)(View.properties)
function("keys", KEYED, returns=LIST, view=True)(lambda view, of: list(view.properties(of)))
function("type", EDGE, returns=STRING)(lambda edge: edge.type)
function("startNode", EDGE, returns=NODE)(lambda edge: Node(edge.source))
function("endNode", EDGE, returns=NODE)(lambda edge: Node(edge.target))
function("nodes", PATH, returns=LIST)(lambda path: list(path.nodes))
function("relationships", PATH, returns=LIST)(lambda path: list(path.edges))
function("length", PATH, returns=INTEGER)(lambda path: len(path.edges))

# Lists

function("size", LIST | STRING, returns=INTEGER)(len)
function("isEmpty", LIST | STRING | MAP, returns=BOOLEAN)(lambda items: not items)
function("head", LIST)(lambda items: items[0] if items else None)
function("last", LIST)(lambda items: items[-1] if items else None)
function("tail", LIST, returns=LIST)(lambda items: items[1:])
function("reverse", LIST | STRING, returns=LIST | STRING)(lambda items: items[::-1])


def lazy_range(start: Value, end: Value, step: Value = 1) -> range:
    for value in (start, end, step):
        if type(value) is not int:
            cause = f"range() takes integers, not {name_of(value)}"
            raise argument_error(cause, "InvalidArgumentType")
    if step == 0:
        raise argument_error("the step of range() cannot be 0", "NumberOutOfRange")
    return range(start, end + (1 if step > 0 else -1), step)


@function("range", ANY, ANY, ANY, returns=LIST, optional=1)
def _range(*arguments: Value) -> list[int]:
    numbers = lazy_range(*arguments)
    check_list_size((numbers.stop - numbers.start) // numbers.step)
    return gather(numbers)


# Strings

OF_TEXT: dict[str, Callable[[str], str]] = {
    "toLower": str.lower,
    "lower": str.lower,
    "toUpper": str.upper,
    "upper": str.upper,
    "trim": str.strip,
}
"""The functions that take one string and return another."""
for _name, _method in OF_TEXT.items():
    function(_name, STRING, returns=STRING)(_method)
for _name, _strip in {"btrim": str.strip, "ltrim": str.lstrip, "rtrim": str.rstrip}.items():
    function(_name, STRING, STRING, returns=STRING, optional=1)(_strip)
function("char_length", STRING, returns=INTEGER)(len)
function("character_length", STRING, returns=INTEGER)(len)


@function("normalize", STRING, STRING, returns=STRING, optional=1)
def _normalize(text: str, form: Value = "NFC") -> str:
    check_string_size(len(normal := unicodedata.normalize(form, text)))
    return normal


def _count(value: int) -> int:
    if value < 0:
        raise argument_error("a position or a length cannot be negative", "NumberOutOfRange")
    return value


function("left", STRING, INTEGER, returns=STRING)(lambda text, size: text[: _count(size)])
function("right", STRING, INTEGER, returns=STRING)(
    lambda text, size: text[max(len(text) - _count(size), 0) :]
)


@function("substring", STRING, INTEGER, INTEGER, returns=STRING, optional=1)
def _substring(text: str, start: int, size: int = INTEGERS[-1]) -> str:
    return text[_count(start) : start + _count(size)]


@function("replace", STRING, STRING, STRING, returns=STRING)
def _replace(text: str, old: str, new: str) -> str:
    check_string_size(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


@function("split", STRING, STRING | LIST, returns=LIST)
def _split(text: str, given: Value) -> list[str] | None:
    separators = given if type(given) is list else [given]
    if None in [expect(each, STRING, "split()") for each in ticking(separators)]:
        return None
    if "" in separators:
        return gather(each for each in text if each not in separators)

    def pieces() -> Iterator[str]:
        start = 0
        ahead = {each: text.find(each) for each in ticking(separators)}  # where each occurs next
        while ahead := {each: at for each, at in ahead.items() if at >= 0}:
            first = min(ahead, key=ahead.__getitem__)
            yield text[start : ahead[first]]
            start = ahead[first] + len(first)
            for each, at in ticking(ahead.items()):
                ahead[each] = at if at >= start else text.find(each, start)
        yield text[start:]

    return gather(pieces())


# Numbers


def _total(run: Callable[..., float], *numbers: float) -> float:
    """Runs a function of floats. Where Python raises an error, returns infinity or NaN."""
    try:
        return float(run(*numbers))
    except OverflowError:
        return math.copysign(math.inf, numbers[0])
    except ValueError:
        return -math.inf if numbers[0] == 0 else math.nan


for _name, _run in {
    **{name: getattr(math, name) for name in ("sqrt", "exp", "log", "log10", "ceil", "floor")},
    **{name: getattr(math, name) for name in ("sin", "cos", "tan", "asin", "acos", "atan")},
    "degrees": math.degrees,
    "radians": math.radians,
    "cot": lambda angle: 1 / math.tan(angle) if angle else math.inf,
    "haversin": lambda angle: (1 - math.cos(angle)) / 2,
}.items():
    function(_name, NUMBER, returns=FLOAT)(partial(_total, _run))

function("atan2", NUMBER, NUMBER, returns=FLOAT)(math.atan2)
function("abs", NUMBER, returns=NUMBER)(
    lambda number: checked_integer(abs(number)) if type(number) is int else abs(number)
)
function("sign", NUMBER, returns=INTEGER)(lambda number: (number > 0) - (number < 0))
function("isNaN", NUMBER, returns=BOOLEAN)(math.isnan)
function("pi", returns=FLOAT)(lambda: math.pi)
function("e", returns=FLOAT)(lambda: math.e)
function("rand", returns=FLOAT)(random.random)
function("randomUUID", returns=STRING)(lambda: str(uuid4()))


@function("round", NUMBER, NUMBER, STRING, returns=FLOAT, optional=2)
def _round(number: float, precision: float = 0, mode: str | None = None) -> float:
    """Rounds as Neo4j does. With no mode, a tie goes away from zero, or up at precision 0."""
    if mode is not None and mode not in _ROUNDING_MODES:
        raise argument_error(f"the modes of round() are {', '.join(_ROUNDING_MODES)}")
    if not math.isfinite(number):
        return number
    if (digits := int(precision)) == 0 and mode is None and number % 1 == 0.5:
        return number + 0.5
    unit = Decimal(1).scaleb(-max(-_FLOAT_DIGITS, min(digits, _FLOAT_DIGITS)))
    return float(Decimal(repr(number)).quantize(unit, f"ROUND_{mode or 'HALF_UP'}", _ROUNDING))


# Vectors. As in Neo4j, each similarity is from 0 to 1.


def _check_vectors(one: list[Value], other: list[Value]) -> None:
    if not 0 < len(one) == len(other) <= MAX_VECTOR_DIMENSIONS:
        cause = f"the vectors need the same size, from 1 to {MAX_VECTOR_DIMENSIONS}"
        raise argument_error(f"{cause}, and have {len(one)} and {len(other)}")
    items = one + other
    if not (NUMBER.issuperset(map(type, items)) and all(map(math.isfinite, items))):
        raise argument_error("a vector holds only finite numbers")


@function("vector.similarity.cosine", LIST, LIST, returns=FLOAT)
def _cosine_similarity(one: list[float], other: list[float]) -> float:
    _check_vectors(one, other)
    if not (norms := math.hypot(*one) * math.hypot(*other)):
        raise argument_error("a vector of zeros has no direction")
    return min(max((1 + math.fsum(map(mul, one, other)) / norms) / 2, 0.0), 1.0)


@function("vector.similarity.euclidean", LIST, LIST, returns=FLOAT)
def _euclidean_similarity(one: list[float], other: list[float]) -> float:
    _check_vectors(one, other)
    gaps = [float(a) - b for a, b in zip(one, other, strict=True)]
    return 1 / (1 + sum(map(mul, gaps, gaps)))


# Types and conversions

function("valueType", ANY, returns=STRING)(value_type)  # `expressions` also runs it for null


def _to_boolean(value: Value) -> bool | None:
    if type(value) is str:
        return {"true": True, "false": False}.get(value.strip().lower())
    return bool(value)


def _to_float(value: Value) -> float | None:
    return None if type(value) is str and not _NUMERAL.fullmatch(value) else float(value)


def _to_integer(value: Value) -> int | None:
    if type(value) is str:
        is_whole = len(value) < _FLOAT_DIGITS and re.fullmatch(r"\s*[+-]?\d+\s*", value)
        value = int(value) if is_whole else _to_float(value)
    return checked_integer(int(value)) if value is not None and math.isfinite(value) else None


def _or_null(run: Callable[[Value], Value], accepted: Type, value: Value) -> Value:
    try:
        return run(value) if type(value) in accepted else None
    except QueryError:
        return None


def _each(run: Callable[[Value], Value], items: list[Value]) -> list[Value]:
    return gather(map(run, items))


for _name, _convert, _accepted, _result in (
    ("toBoolean", _to_boolean, BOOLEAN | STRING | INTEGER, BOOLEAN),
    ("toFloat", _to_float, NUMBER | STRING, FLOAT),
    ("toInteger", _to_integer, NUMBER | STRING | BOOLEAN, INTEGER),
    ("toString", as_text, NUMBER | STRING | BOOLEAN | MOMENT | DURATION, STRING),
):
    function(_name, _accepted, returns=_result)(_convert)
    _lenient = partial(_or_null, _convert, _accepted)
    function(f"{_name}OrNull", ANY, returns=_result)(_lenient)
    function(f"{_name}List", LIST, returns=LIST)(partial(_each, _lenient))
