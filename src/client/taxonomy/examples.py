"""Reads labelled examples, from Python values and from CSV or JSON files."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from ...shared.contracts.taxonomy_records import Example
from ...shared.errors import InvalidRequest
from .parsing import (
    bare,
    check_file,
    checked,
    fields_of,
    items_of,
    located,
    numbered_lines,
    path_axes_of,
    read_json,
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
_PATH = re.compile(r"[a-z][\w.-]*(?:/[a-z][\w.-]*)+\s*")


def path_of(given: GivenPath) -> list[str]:
    """Returns a path as a list of ids. Text is split at `/` or `>`."""
    parts = re.split("[/>\u203a]", given) if isinstance(given, str) else given
    return [part.strip() if isinstance(part, str) else part for part in parts]


def example_of(given: object) -> Example:
    """Returns an `Example` made from a pair or a mapping. Raises `ValueError` if it is invalid."""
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
    """Reads a JSON list, JSON lines, or a table with the columns `text` and `path`."""
    examples = []
    for location, item in _items(path):
        with located(f"{path}, {location}"):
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
    from ..formats.csv_files import read_table  # its package would slow every classification
    from ..formats.files import InputFile

    check_file(path)
    # The only warning is about a title above the header.
    source = InputFile(path, lambda warning: None)
    try:
        table = read_table(
            source, _is_header, "it needs a header with text and path", has_comments=False
        )
        if len(columns := _columns(table.header)) > len({*columns}):
            raise ValueError("the header names a column twice")
        header = [*map(bare, table.header)]
        for source.line, row in table.rows:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                raise InvalidRequest(
                    f"{path}, line {source.line} has too many cells:"
                    f" quote a text that holds {table.separator!r}"
                )
            if any(_holds_a_row(cell, table.separator) for cell in cells):
                raise ValueError("a quote in this row takes in the rows below it: close it")
            if [*map(bare, cells)] != header:
                named = zip(header, cells, strict=False)
                yield f"line {source.line}", {name: cell for name, cell in named if cell}
    except ValueError:
        with located(f"{path}, line {source.line}"):
            raise


def _columns(row: list[str]) -> list[str]:
    return [field for name in row for field in fields_of({name: ""}, _KEYS)]


def _is_header(row: list[str]) -> bool:
    return {"text", "path"} <= {*_columns(row)}


def _holds_a_row(cell: str, separator: str) -> bool:
    """Returns whether a cell seems to contain whole rows, as happens between two stray quotes."""
    parts = (
        part for line in cell.split("\n") if separator in line for part in line.split(separator)
    )
    return "\n" in cell and any(map(_PATH.fullmatch, parts))
