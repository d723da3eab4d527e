"""Prints commands' results.

Agents write the text that people read here, so control characters are escaped. No text can then
control the terminal or pass for another line.
"""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import click
import msgspec

from ...shared.contracts.base import Tagged
from ...shared.properties import unpack

# Control characters, line separators and the marks that reorder text.
_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def safe(text: str) -> str:
    return _UNSAFE.sub(lambda match: json.dumps(match[0])[1:-1], text)


def plain(value: object) -> Any:
    """Returns a value as dicts and lists. A Struct becomes a dict, even one that travels as an
    array.
    """
    if isinstance(value, msgspec.Struct):
        fields = msgspec.structs.asdict(value)
        if fields.get("key") == "" and value.__struct_config__.omit_defaults:
            del fields["key"]  # few edges have one, and a column of blanks would only distract
        if isinstance(value, Tagged) and (tag := value.__struct_config__.tag):
            fields = {"change": tag, **fields}
        if "packed" in fields:
            fields["properties"] = unpack(fields.pop("packed"))
        return plain(fields)
    if isinstance(value, Mapping):
        return {
            plain(key) if isinstance(key, str) else to_json(key).strip('"'): plain(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, str) and not value.isascii():  # a file's name need not be UTF-8
        return value.encode(errors="backslashreplace").decode()
    return value


def to_json(value: object) -> str:
    return safe(msgspec.json.encode(plain(value)).decode())


def show(result: object, as_json: bool) -> None:
    if as_json:
        click.echo(to_json(result))
    elif (value := plain(result)) not in (None, [], {}):
        click.echo("\n".join(_lines(value)))


def show_line(item: object, as_json: bool) -> None:
    click.echo(to_json(item) if as_json else "  ".join(map(_cell, plain(item).values())))


def show_error(code: str, message: str, as_json: bool) -> None:
    line = safe(
        json.dumps({"code": code, "message": message}) if as_json else f"epigraph: {message}"
    )
    click.echo(line, err=True)


def _cell(value: object) -> str:
    if value is None or value == []:
        return "-"
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return safe(", ".join(value))
    return safe(value) if isinstance(value, str) else to_json(value)


def _lines(value: Any) -> list[str]:
    if isinstance(value, dict):
        return aligned([[safe(key), _cell(item)] for key, item in value.items()])
    if isinstance(value, list) and isinstance(value[0], dict):
        columns = list(dict.fromkeys(key for row in value for key in row))
        rows = [[_cell(row.get(column)) for column in columns] for row in value]
        return aligned([[safe(column).upper() for column in columns], *rows])
    return list(map(_cell, value)) if isinstance(value, list) else [_cell(value)]


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [min(max(map(len, column)), 60) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
