"""Labelled examples, as callers give them and as files hold them."""

import csv
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from io import StringIO
from pathlib import Path
from typing import Any

import msgspec

from ...shared.contracts.taxonomy_records import Example
from ...shared.errors import InvalidRequest
from .parsing import (
    bare,
    checked,
    fields_of,
    items_of,
    located,
    numbered_lines,
    path_axes_of,
    read_json,
    read_text,
)

GivenPath = str | Sequence[str]
GivenExample = Example | tuple[str, GivenPath] | Mapping[str, Any]

_KEYS = {
    "text": "message",
    "path": "label",
    "axes": "proposedAxes",
    "channel": "channel",
    "sender": "sender",
}
_DELIMITERS = ",;\t|"
_HEADER_LINES = 20  # that may come before the header


def path_of(given: GivenPath) -> list[str]:
    """Text is split at / or >."""
    parts = re.split("[/>\u203a]", given) if isinstance(given, str) else given
    return [part.strip() if isinstance(part, str) else part for part in parts]


def example_of(given: object) -> Example:
    """Raises `ValueError`."""
    if isinstance(given, Example):
        given = msgspec.structs.asdict(given)
    elif isinstance(given, list | tuple) and len(given) == 2:
        given = {"text": given[0], "path": given[1]}
    fields = fields_of(given, _KEYS)
    if not (fields.get("text") and isinstance(fields.get("path"), str | list | tuple)):
        raise ValueError("an example needs a text and a path")
    shaped = {"path": path_of(fields["path"]), "axes": path_axes_of(fields.get("axes", {}))}
    return checked(fields | shaped, Example)


def read_examples(path: Path) -> list[Example]:
    """A JSON list, JSON lines, or a table with the columns `text` and `path`."""
    examples = []
    for place, item in _items(path):
        with located(f"{path}, {place}"):
            examples.append(example_of(item))
    if not examples:
        raise InvalidRequest(f"{path} holds no examples")
    return examples


def _items(path: Path) -> Iterator[tuple[str, object]]:
    if path.suffix.lower() == ".json":
        with located(path):
            items = items_of(read_json(path), "examples")
        yield from ((f"example {number}", item) for number, item in enumerate(items, 1))
    elif path.suffix.lower() in (".jsonl", ".ndjson"):
        for number, line in numbered_lines(path):
            with located(f"{path}, line {number}"):
                yield f"line {number}", json.loads(line)
    else:
        yield from _rows(path)


def _rows(path: Path) -> Iterator[tuple[str, object]]:
    lines = StringIO(read_text(path)).readlines()
    start, delimiter, header = _find_header(path, lines)
    rows = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    try:
        for row in rows:
            cells, place = [cell.strip() for cell in row], f"line {start + 1 + rows.line_num}"
            if any(cells[len(header) :]):
                raise InvalidRequest(
                    f"{path}, {place} has too many cells: quote a text that holds {delimiter!r}"
                )
            if any(cells) and [*map(bare, cells)] != header:
                yield place, {name: cell for name, cell in zip(header, cells, strict=False) if cell}
    except csv.Error as error:
        raise InvalidRequest(f"{path}, line {start + 1 + rows.line_num}: {error}") from None


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_HEADER_LINES]):
        for delimiter in _DELIMITERS:
            header = [bare(cell).strip('"') for cell in line.split(delimiter)]
            named = [field for name in header for field in fields_of({name: ""}, _KEYS)]
            if {"text", "path"} <= {*named}:
                if len(named) > len({*named}):
                    raise InvalidRequest(f"{path}, line {number + 1} names a column twice")
                return number, delimiter, header
    raise InvalidRequest(f"{path} needs a header with the columns text and path")
