"""Values as the cells of a table.

- An empty cell is an absent property. Space around a cell means nothing.
- A cell is a number, true, false, null, a JSON list or object, or else text.
- Text that a spreadsheet would run, or that would read back as anything else, is written behind an
  apostrophe. Reading removes an apostrophe only where writing would have put one.
"""

import math
import re
from typing import Any

import msgspec

from .values import json_text, tag, untag

COMMENTS = ("# ", "```")
DIRECTIONS = {"directed": True, "undirected": False}
"""What Gephi puts in an edge's `Type` column, and whether each means one direction."""

_RISKY_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20", *COMMENTS)
_WORDS = {"true": True, "false": False, "null": None}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,19}")
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+(?:[eE][-+]?[0-9]+)?|[eE][-+][0-9]+)")
_MSGPACK_INTEGERS = range(-(2**63), 2**64)


def write_text(text: str) -> str:
    return "'" + text if _needs_guard(text) else text


def read_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _needs_guard(cell) else cell.strip()


def write_value(value: Any) -> str:
    return write_text(value) if isinstance(value, str) else json_text(tag(value))


def read_value(cell: str) -> Any:
    return read_text(cell) if cell.startswith("'") else _parse(cell.strip())


def _needs_guard(text: str) -> bool:
    bare = text.lstrip("'")
    if not bare or bare != bare.strip() or bare.startswith(_RISKY_STARTS):
        return True
    if bare.lower() in DIRECTIONS:
        return True
    # Spreadsheets drop the zeros of 007, and brackets may open JSON.
    return bare.isdigit() or bare.startswith(("[", "{")) or not isinstance(_parse(bare), str)


def _parse(text: str) -> Any:
    if _INTEGER.fullmatch(text):
        return int(text) if int(text) in _MSGPACK_INTEGERS else text
    if _DECIMAL.fullmatch(text):
        return float(text) if math.isfinite(float(text)) else text
    if text.startswith(("[", "{")):
        try:
            return untag(msgspec.json.decode(text))
        except msgspec.DecodeError:
            return text
    return _WORDS.get(text.lower(), text)
