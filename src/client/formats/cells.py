"""Writes values as the cells of a table, and reads them back.

- An empty cell is an absent property. Spaces around a cell are ignored.
- A column is read as numbers, booleans and JSON only if all its cells are such, and otherwise as
  text. So in a column that also has 3.10.2, or both 3.1 and 3.10, the value 3.10 stays text.
- Text that a spreadsheet would run as a formula, or that would read back as another type, is
  written after an apostrophe. Reading removes an apostrophe only where writing would have added
  one.
"""

import math
import re
from collections.abc import Collection, Iterable
from typing import Any

import msgspec

from .values import json_text, tag, untag

COMMENTS = ("# ", "```")
DIRECTIONS = {"directed": True, "undirected": False}
"""The words that Gephi puts in an edge's `Type` column, and whether each means directed."""

NO_NUMBER = frozenset({"-", "n/a", "N/A", "NA", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!"})
"""Placeholders for a missing number. They are read as text, but do not make a column text."""

_RISKY_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20", *COMMENTS)
_WORDS = {"true": True, "false": False, "null": None}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,19}")
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+(?:[eE][-+]?[0-9]+)?|[eE][-+][0-9]+)")
_PADDED = re.compile(r"[0-9]+\.[0-9]*[1-9]0+")
_COMMA_DECIMAL = re.compile(
    r"-?(?:0|[1-9][0-9]*|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]+(?:[eE][-+]?[0-9]+)?)?"
)
_PYTHON_NUMBER = re.compile(
    r"np\.(?:float|u?int)[0-9]+\(([-+.0-9e]+|nan|-?inf)\)|(nan|NaN|-?inf|-?Infinity)"
)
_NULLS = ("null", "NULL")  # not "Null", which may be a surname
_MSGPACK_INTEGERS = range(-(2**63), 2**64)


def write_text(text: str) -> str:
    return "'" + text if _needs_guard(text) else text


def read_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _needs_guard(cell) else cell.strip()


def write_value(value: Any) -> str:
    if isinstance(value, str):
        return write_text(value)
    # An exponent gets a sign, because `1e100` is read as text: it is more often a product code.
    return re.sub(r"^(-?[0-9]e)(?=[0-9])", r"\1+", json_text(tag(value)))


def read_value(cell: str) -> Any:
    """Returns the value of one cell, without regard to the rest of its column."""
    if cell.startswith("'"):
        return read_text(cell)
    if found := _PYTHON_NUMBER.fullmatch(text := cell.strip()):
        return float(text) if found[2] else read_value(found[1])
    return _parse(text)


def read_comma_decimal(cell: str) -> Any:
    """Returns a cell's value, where numbers are written like 1.300,25."""
    is_number = _COMMA_DECIMAL.fullmatch(cell.strip())
    return read_value(cell.replace(".", "").replace(",", ".") if is_number else cell)


def read_exported(cell: str) -> Any:
    """Undoes `write_value`."""
    return read_text(cell) if cell.startswith("'") else _parse(cell.strip())


def read_as_text(cell: str) -> str | None:
    return None if cell.strip() in _NULLS else read_text(cell)


def are_comma_decimals(cells: Iterable[str]) -> bool:
    return all(
        _COMMA_DECIMAL.fullmatch(cell.strip()) or cell in (*_NULLS, *NO_NUMBER) for cell in cells
    )


def first_text(cells: Iterable[str]) -> str | None:
    """Returns the first cell that is not a number, boolean or JSON, and has no apostrophe."""
    plain = (cell for cell in cells if not cell.startswith("'") and cell not in NO_NUMBER)
    return next((cell for cell in plain if isinstance(read_value(cell), str)), None)


def first_alike(cells: Collection[str]) -> str | None:
    """Returns the first cell such as 3.10 that would equal another, such as 3.1, as a number."""
    padded = (cell for cell in cells if _PADDED.fullmatch(cell))
    return next((cell for cell in padded if cell.rstrip("0") in cells), None)


def _needs_guard(text: str) -> bool:
    bare = text.lstrip("'")
    if not bare or bare != bare.strip() or bare.startswith(_RISKY_STARTS):
        return True
    if bare.lower() in DIRECTIONS:
        return True
    # Spreadsheets drop the zeros of 007, and brackets may open JSON.
    return bare.isdigit() or bare.startswith(("[", "{")) or not isinstance(read_value(bare), str)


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
