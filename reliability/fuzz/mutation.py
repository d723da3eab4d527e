"""Mutations of a valid input: as bytes, as text, and as a tree of values."""

import struct
from datetime import UTC, datetime
from random import Random
from typing import Any

from msgspec import Raw
from msgspec.msgpack import Ext

ODD_NUMBERS = (
    *(0, 1, -1, 2, 255, 2**31 - 1, 2**31, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1, -(2**63)),
    *(0.0, -0.0, 0.5, 5e-324, 1e-300, 1e39, 1e300, -1e308),
    *map(float, ("nan", "inf", "-inf")),
)
ODD_TEXTS = (
    *("", " ", "\0", "\n", "\r", "\t", "\x1b[2J", "\u202e", "\ufeff", "\u2028", "\U0010ffff"),
    *("é", "İ", "ß", "٣", "²", "名前", "\U0001f9ea", "e\u0301", "x" * 256, "9" * 250, "y" * 1025),
    *"\"'\\/|,;:=*?[]{}<>&#%@$~-.()`",
    *("..", "../", "%s", "{0}", "%00", "[!", "[z-a]", "null", "true", "NaN", "1e999", "-1", "0"),
    *("9" * 20, "\\ud800", "\\u0000", "&#0;", "&a;", "<!--", "]]>", "---", "~nobody-here/"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59.9999999-23:59", "2020-02-30"),
    *("@operator", "@daemon", "@intent/", "@taxonomy/", "agent:", "channel:group:", "shards:"),
)
_LONG_TEXTS = (
    "[" * 1200,
    '{"a":' * 1200,
    "<a>" * 1200,
    "9" * 5000,
    " " * 5000,
    "*a" * 100,
    "> " * 500,
)


def _timestamp(seconds: int, nanoseconds: int) -> Raw:
    return Raw(b"\xc7\x0c\xff" + struct.pack(">Iq", nanoseconds, seconds))


ODD_VALUES = (
    *(None, True, False, b"", b"\xff", [], {}, [[]], [None], {"": {}}, {1: 2}, {(1,): 2}),
    *(limit.replace(tzinfo=UTC) for limit in (datetime.min, datetime.max)),
    *(_timestamp(2**62, 0), _timestamp(253402300799, 999_999_999), _timestamp(0, 2**32 - 1)),
    *(Ext(5, b"x"), Raw(b"\xa2\xff\xfe"), Raw(b"\xa3\xed\xa0\x80"), Raw(b"\xca\x7f\xc0\0\0")),
    *(Raw(b"\x91" * levels + b"\0") for levels in (61, 62, 63, 64, 300, 900)),
    Raw(b"\x82\xa1k" + b"\x91" * 900 + b"\0\xa1k\0"),  # the repeat hides the first value
    Raw(b"\x82\xa4type\x01\xa4type\xa1t"),
    *ODD_NUMBERS,
    *ODD_TEXTS[:20],
)
_ODD_BYTES = (
    *(bytes([byte]) for byte in b"\x00\x7f\x80\x81\x90\x91\xa0\xc0\xc1\xc3\xc4\xcb\xcf\xd4\xff"),
    *(bytes([header]) + b"\xff" * 4 for header in b"\xc6\xc9\xdb\xdd\xdf"),
    b"\x91" * 1200,
)
_ODD_WORDS = tuple(text.encode() for text in ODD_TEXTS + _LONG_TEXTS)


def mutate_bytes(random: Random, data: bytes, pieces: tuple[bytes, ...] = _ODD_BYTES) -> bytes:
    for _ in range(random.choice((1, 1, 1, 2, 4))):
        start = random.randint(0, len(data))
        end = start + random.choice((0, 1, 1, 2, 4, 16))
        match random.randrange(12):
            case 0:
                data = data[:start]
            case 1 | 2:
                data = data[:start] + data[end:]
            case 3:
                data = data[:start] + random.randbytes(end - start) + data[end:]
            case 4 | 5 if start < len(data):
                flipped = data[start] ^ 1 << random.randrange(8)
                data = data[:start] + bytes([flipped]) + data[start + 1 :]
            case 6:
                elsewhere = random.randint(0, len(data))
                data = data[:start] + data[elsewhere:][: random.randrange(80)] + data[start:]
            case _:
                data = data[:start] + random.choice(pieces) + data[end:]
    return data


def mutate_file(random: Random, data: bytes) -> bytes:
    """For a format that is text, though what comes out need not be."""
    if random.random() < 0.85:
        return mutate_bytes(random, data, _ODD_WORDS)
    lines = data.splitlines(keepends=True) or [b""]
    lines[random.randrange(len(lines))] = random.choice(lines) * random.randrange(3)
    return b"".join(lines)


def mutate_text(random: Random, text: str) -> str:
    return mutate_file(random, text.encode()).decode(errors="replace")


def mutate_tree(random: Random, value: Any, odd: tuple[Any, ...] = ODD_VALUES) -> Any:
    """A copy in which one part, at any depth, is wrong, missing or repeated."""
    if isinstance(value, list | dict) and value and random.random() < 0.95:
        copy = value.copy()
        key = random.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
        match random.randrange(12), copy:
            case 0, _:
                del copy[key]
            case 1, list():
                copy.insert(key, copy[key])
            case 1, dict():
                copy[random.choice(ODD_TEXTS)] = copy[key]
            case _:
                copy[key] = mutate_tree(random, copy[key], odd)
        return copy
    if random.random() < 0.7:
        match value:
            case str():
                return random.choice((mutate_text(random, value), random.choice(ODD_TEXTS)))
            case bytes():
                return mutate_bytes(random, value)
            case int() | float():
                return random.choice(ODD_NUMBERS)
    return random.choice(odd)
