"""Values of any declared type, most of which mean something to the daemon.

A field's name suggests its values: first those that replies have held under that name, such as
cursors and fences, then those that the fixture holds.
"""

import re
import struct
from collections import defaultdict, deque
from datetime import UTC, datetime
from functools import cache
from random import Random
from typing import Any

from msgspec import inspect
from msgspec.msgpack import encode

from .mutation import ODD_NUMBERS, ODD_TEXTS, ODD_VALUES

_MEMORY = 4
_RECORDS = 64
_ANSWERED_AS = {"after": "cursor", "if_version": "version", "root_node_id": "node_id"}
_PROPERTIES = {
    "type": ("calls", "Service", "Fact"),
    "about": (["a"], "a"),
    "observations": (["the port is 8443"], []),
    "$or": ([{"weight": {"$gt": 0}}, {"tags": {"$contains": "a"}}],),
    "text": ("the port is 8443", "a slow query"),
    "weight": (1, 0.5, 3),
    "confidence": (1, 0.2),
    "score": (0.1, 0.9),
    "created_at": (1_700_000_000, "2024-05-01T12:00:00Z"),
    "last_access": (1_700_000_000.5,),
    "lifecycle_state": ("archived",),
    "embedding": ([1, 0, 0.5], [0.5, 0.5, 0]),
    "tags": (["a"], []),
    "deadline": ("2030-01-01T00:00:00Z",),
}
_SHORT_WAITS = ("wait", "seconds")


class Values:
    def __init__(self, random: Random, words: dict[str, list[Any]]) -> None:
        """`words` gives values for the fields whose names match each pattern."""
        self.random = random
        self.subject = ""
        """What is learned about one subject, such as a graph, is not used for another."""
        self._words = cache(
            lambda name: next((v for key, v in words.items() if re.fullmatch(key, name)), None)
        )
        self._learned: dict[object, deque[Any]] = defaultdict(lambda: deque(maxlen=_MEMORY))
        self._records: dict[str, deque[Any]] = defaultdict(lambda: deque(maxlen=_RECORDS))

    def learn(self, result: Any, depth: int = 3) -> None:
        if isinstance(result, list) and result and depth:
            self.learn(result[-1], depth - 1)
        elif isinstance(result, dict) and depth:
            self._learned[frozenset(result)].append(result)
            self._records[self.subject].append(result)
            for name, value in result.items():
                if isinstance(value, str | int):
                    self._learned[self.subject, name, type(value)].append(value)
                self.learn(value, depth - 1)

    def fields(self, kind: inspect.StructType) -> Any:
        """A struct in its wire form."""
        given = [
            f
            for f in kind.fields
            if f.required or f.name in _SHORT_WAITS or self.random.random() < 0.4
        ]
        together = self._together(kind)

        def value(field: inspect.Field) -> Any:
            return together.get(field.name) or self.of(field.type, field.name)

        if not kind.array_like:
            tag = {kind.tag_field: kind.tag} if kind.tag_field else {}
            return tag | {field.encode_name: value(field) for field in given}
        names = {field.name for field in given}
        length = kind.fields.index(given[-1]) + 1 if given else 0
        return [kind.tag] * bool(kind.tag) + [
            value(field) if field.name in names else _default(field)
            for field in kind.fields[:length]
        ]

    def of(self, kind: inspect.Type, name: str) -> Any:
        random = self.random
        match kind:
            case inspect.Metadata():
                return self.of(kind.type, name)
            case inspect.UnionType():
                return self.of(random.choice(kind.types), name)
            case inspect.StrType():
                return self._known(name, str) or random.choice(self._words("id"))
            case inspect.IntType() | inspect.FloatType():
                return self._number(kind, name)
            case inspect.BytesType() | inspect.RawType():
                return self.blob(name)
            case inspect.BoolType():
                return random.random() < 0.3
            case inspect.NoneType():
                return None
            case inspect.LiteralType():
                return random.choice(kind.values)
            case inspect.EnumType():
                return random.choice(list(kind.cls)).value
            case inspect.DateTimeType():
                return datetime(random.choice((1, 1970, 2026, 9999)), 1, 1, tzinfo=UTC)
            case inspect.StructType():
                seen = self._learned.get(frozenset(field.name for field in kind.fields))
                return random.choice(seen) if seen and random.random() < 0.5 else self.fields(kind)
            case inspect.CollectionType():
                if (known := self._known(name, list)) is not None:
                    return known
                return [self.of(kind.item_type, name) for _ in self._some(kind)]
            case inspect.TupleType():
                return [self.of(item, name) for item in kind.item_types]
            case inspect.DictType():
                keys = [self.of(kind.key_type, name) for _ in self._some(kind)]
                return {key: self.of(kind.value_type, name) for key in keys}
            case inspect.AnyType():
                return self.properties()
        raise NotImplementedError(f"teach {__name__} to make a {kind}")

    def properties(self) -> dict[str, Any]:
        random = self.random
        return {
            key: random.choice(_PROPERTIES[key] if random.random() < 0.8 else ODD_VALUES)
            for key in random.sample(list(_PROPERTIES), random.choice((0, 1, 1, 2, 3)))
        }

    def blob(self, name: str) -> Any:
        if name == "vector":
            return struct.pack("<3f", *self.random.choices((0, 1, -1, 0.5, 3e38, 1e-45), k=3))
        return self._known(name, bytes) or encode(self.properties())

    def _together(self, kind: inspect.StructType) -> dict[str, Any]:
        """Fields that fit each other, as a task and its fence do, from one recent result."""
        if self.random.random() < 0.5:
            for record in reversed(self._records[self.subject]):
                if sum(field.name in record for field in kind.fields if field.required) > 1:
                    return {name: v for name, v in record.items() if isinstance(v, str | int)}
        return {}

    def _known(self, name: str, kind: type) -> Any:
        random = self.random
        if kind is str and random.random() < 0.03:
            return random.choice(ODD_TEXTS)
        learned = self._learned.get((self.subject, _ANSWERED_AS.get(name, name), kind))
        words = [word for word in self._words(name) or () if type(word) is kind]
        if learned and random.random() < (0.3 if words else 0.8):
            return random.choice(learned)
        return random.choice(words) if words else None

    def _number(self, kind: inspect.IntType | inspect.FloatType, name: str) -> Any:
        random, whole = self.random, isinstance(kind, inspect.IntType)
        if name in _SHORT_WAITS:
            return random.choice((0, 0.001))
        if random.random() < 0.15:
            bounds = [n for n in (kind.ge, kind.gt, kind.le) if n is not None]
            odd = [n for n in ODD_NUMBERS if isinstance(n, int) or not whole]
            return random.choice(random.choice((bounds or odd, odd)))
        if (known := self._known(name, int)) is not None and whole:
            return known
        return random.choice((1, 1, 2, 2, 3, 8, 0) if whole else (0.5, 0.85, 1, 1.0))

    def _some(self, kind: inspect.CollectionType | inspect.DictType) -> range:
        return range(max(kind.min_length or 0, self.random.choice((0, 1, 1, 2, 3))))


def _default(field: inspect.Field) -> Any:
    return field.default_factory() if callable(field.default_factory) else field.default
