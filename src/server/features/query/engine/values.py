"""Cypher's values: how they compare, sort and group, and how properties hold them.

Null, booleans, numbers, strings, lists and maps are Python's own. None is ever changed in place.
"""

import gc
from collections.abc import Hashable, Iterable
from datetime import datetime
from itertools import islice
from types import NoneType
from typing import Any

from msgspec import Struct

from .....shared.contracts.query import MAX_LIST_ITEMS, MAX_STRING_CHARS
from ....graph.neighbours import add_unseen
from ..errors import QueryError, past_limit, type_error
from ..greenlets import buffer, tick, ticking
from . import temporal
from .temporal import Duration, Moment

Value = Any
Row = list[Value]
"""A value for each variable and parameter of a query, at its slot. The first is the `View`."""
Type = frozenset[type]
"""The classes that a value may have. Any value may also be null."""

INTEGERS = range(-(2**63), 2**63)
_SHORT_LIST_ITEMS = 4096
_SHORT_STRING_CHARS = 1024
_MOST_YOUNG_ITEMS = 200_000
_SHARDS = 61

_young_items = 0


class Node(Struct, frozen=True, gc=False):
    slot: int


class Edge(Struct, frozen=True, gc=False):
    source: int
    target: int
    type: str
    key: str


class Path(Struct, frozen=True, gc=False):
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]


_NAMES: dict[type, str] = {
    NoneType: "null",
    bool: "a boolean",
    int: "an integer",
    float: "a float",
    str: "a string",
    bytes: "bytes",
    list: "a list",
    dict: "a map",
    Node: "a node",
    Edge: "a relationship",
    Path: "a path",
    Moment: "a date or time",
    Duration: "a duration",
}

ANY: Type = frozenset(_NAMES) - {NoneType}
BOOLEAN: Type = frozenset({bool})
INTEGER: Type = frozenset({int})
FLOAT: Type = frozenset({float})
NUMBER = INTEGER | FLOAT
STRING: Type = frozenset({str})
LIST: Type = frozenset({list})
MAP: Type = frozenset({dict})
NODE: Type = frozenset({Node})
EDGE: Type = frozenset({Edge})
PATH: Type = frozenset({Path})
MOMENT: Type = frozenset({Moment})
DURATION: Type = frozenset({Duration})
KEYED = MAP | NODE | EDGE

PLAIN = frozenset({NoneType, bool, int, float, str, bytes})
"""The classes that are the same in a query, in a property and in an answer."""


def describe(kinds: Iterable[type]) -> str:
    return " or ".join(name for kind, name in _NAMES.items() if kind in kinds)


def name_of(value: Value) -> str:
    return _NAMES[type(value)]


def expect(value: Value, accepted: Type, what: str, detail: str = "InvalidArgumentType") -> Value:
    if value is not None and type(value) not in accepted:
        raise type_error(f"{what} takes {describe(accepted)}, not {name_of(value)}", detail)
    return value


def checked_integer(value: int) -> int:
    if value not in INTEGERS:
        raise QueryError("ArithmeticError", "IntegerOverflow", "the result does not fit in 64 bits")
    return value


def check_list_size(size: int) -> None:
    if size > MAX_LIST_ITEMS:
        raise past_limit("ListSize", f"a list holds at most {MAX_LIST_ITEMS} items")


def check_string_size(size: int) -> None:
    if size > MAX_STRING_CHARS:
        raise past_limit("StringSize", f"a string holds at most {MAX_STRING_CHARS} characters")


def gather(items: Iterable[Value]) -> list[Value]:
    """Make a list of any length, in turns."""
    global _young_items
    gathered: list[Value] = []
    try:
        gathered += islice(ticking(items), MAX_LIST_ITEMS + 1)
        check_list_size(len(gathered))
    except BaseException:
        buffer(gathered)
        raise
    _young_items += len(gathered)
    if _young_items > _MOST_YOUNG_ITEMS:
        # The garbage collector is triggered by the number of lists, not of their items. Left to
        # itself, it would walk too many items in one pass and stall the event loop.
        _young_items = 0
        gc.collect(1)
    return gathered


def equals(one: Value, other: Value) -> bool | None:
    kind = type(one)
    if one is None or other is None:
        return None
    if kind is not type(other):
        if kind in NUMBER:
            return type(other) in NUMBER and one == other
        if not (times := _as_times(one, other)):
            return False
        (one, other), kind = times, type(times[0])
    if kind is list:
        return len(one) == len(other) and _all_equal(zip(one, other, strict=True))
    if kind is dict:
        return one.keys() == other.keys() and _all_equal((one[key], other[key]) for key in one)
    if kind is Moment:
        return (times := _as_times(one, other)) is not None and times[0].key() == times[1].key()
    return bool(one == other)


def _as_times(one: Value, other: Value) -> tuple[Value, Value] | None:
    """Returns two values as times of the same kind, or None if they cannot be read as that.

    JSON has no times, so text that is compared with a time is read as one.
    """
    if type(one) is str and type(other) in (Moment, Duration):
        one = temporal.parse_any(one)
    elif type(other) is str and type(one) in (Moment, Duration):
        other = temporal.parse_any(other)
    if type(one) is type(other) is Moment:
        if {one.kind, other.kind} == {"datetime", "localdatetime"}:
            one, other = (it.without_zone() if it.is_naive else it for it in (one, other))
        return (one, other) if one.kind == other.kind else None
    return (one, other) if type(one) is type(other) is Duration else None


def _all_equal(pairs: Iterable[tuple[Value, Value]]) -> bool | None:
    verdict: bool | None = True
    for one, other in ticking(pairs):
        same = equals(one, other)
        if same is False:
            return False
        verdict = verdict and same
    return verdict


def comparable(one: Value, other: Value) -> tuple[Any, Any] | None:
    """Returns two Python values that `<` orders as Cypher does these, or None if it does not."""
    kind = type(one)
    if kind in NUMBER:
        return (one, other) if type(other) in NUMBER else None
    if kind is Moment or type(other) is Moment:
        return (times := _as_times(one, other)) and (times[0].key(), times[1].key())
    if kind is not type(other):
        return None
    if kind is str or kind is bool:
        return one, other
    if kind is list:
        for left, right in ticking(zip(one, other, strict=False)):
            if not equals(left, right):
                return comparable(left, right)
        return len(one), len(other)
    return None


class _Long:
    """Part of a sort key that may be slow to compare, so that a sort can pause there."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return hash(self.value)

    def __eq__(self, other: Any) -> Any:
        tick()
        return self.value == other.value

    def __lt__(self, other: Any) -> Any:
        tick()
        return self.value < other.value


def order_key(value: Value) -> tuple[Any, ...]:
    """Puts all values in one order, in which null is last."""
    kind = type(value)
    if kind is int or kind is float:
        return (10, value) if value == value else (11,)
    if kind is str:
        if len(value) < _SHORT_STRING_CHARS:
            return 8, value
        return 8, value[:_SHORT_STRING_CHARS], _Long(value)
    match value:
        case None:
            return (12,)
        case bool():
            return 9, value
        case dict():
            entries = ((key, order_key(value[key])) for key in ticking(sorted(value)))
            return 0, _Long(tuple(entries))
        case Node(slot):
            return 1, slot
        case Edge():
            return 2, value.source, value.target, value.type, value.key
        case list():
            return 3, _Long(tuple(map(order_key, ticking(value))))
        case Path(nodes, edges):
            return 4, order_key([nodes[0], *edges])
        case Moment():
            return 5, value.key()
        case Duration():
            return 6, value.key()
    return 7, _Long(value)


OWN_KEYS = frozenset({NoneType, str, int, Node, Edge})
"""The classes whose values are their own group keys."""


def group_key(value: Value) -> Hashable:
    """Returns a key that is equal for what DISTINCT takes as one: 1 and 1.0, nulls, or NaNs."""
    kind = type(value)
    own = kind in OWN_KEYS or (kind is float and value == value)
    return value if own else order_key(value)


class Seen:
    """A set of group keys. A large one is split, as resizing it would stall the event loop."""

    __slots__ = ("_parts",)

    def __init__(self) -> None:
        self._parts: list[set[Hashable]] = [set()]

    def add(self, key: Hashable) -> bool:
        """Adds the key, and returns whether it was new."""
        parts = self._parts
        part = parts[0] if len(parts) == 1 else parts[hash(key) % _SHARDS]
        if key in part:
            return False
        part.add(key)
        if len(parts) == 1 and len(part) == _SHORT_LIST_ITEMS:
            self._parts = [buffer(set()) for _ in range(_SHARDS)]
            for each in part:
                self.add(each)
        return True

    def add_all(self, keys: list[Value]) -> list[Value]:
        """Adds the keys, and returns those that were new."""
        part, *others = self._parts
        if others or len(part) + len(keys) >= _SHORT_LIST_ITEMS:
            return [*filter(self.add, keys)]
        return add_unseen(part, keys)


def from_stored(value: Any) -> Value:
    """Returns a property or a parameter as a Cypher value, with its times converted."""
    kind = type(value)
    if kind in PLAIN:
        return value
    if kind is datetime:
        return temporal.from_datetime(value)
    if kind is list:
        if len(value) < _SHORT_LIST_ITEMS and PLAIN.issuperset(map(type, value)):
            return value
        return list(map(from_stored, ticking(value)))
    if len(value) == 1 and (time := temporal.from_tagged(value)):
        return time
    return {str(key): from_stored(item) for key, item in ticking(value.items())}


def to_stored(value: Value, room: list[int]) -> Any:
    """Returns a value as a property holds it.

    `room` holds the number of bytes that are left. It is counted on the way, because a value that
    is small in memory can contain another one many times.
    """
    kind = type(value)
    room[0] -= 1 + (len(value) if kind is str or kind is bytes else 0)
    if room[0] < 0:
        raise past_limit("PropertySize", "this is too large for a node or a relationship to hold")
    if kind in PLAIN:
        return value
    if kind is list:
        return [to_stored(item, room) for item in ticking(value)]
    if kind is dict:
        return {to_stored(k, room): to_stored(item, room) for k, item in ticking(value.items())}
    if kind is Moment or kind is Duration:
        return temporal.to_stored(value)
    raise type_error(f"a property cannot hold {name_of(value)}", "InvalidPropertyType")
