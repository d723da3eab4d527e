"""Interprets a table's header and columns, and turns each row into a node or an edge."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ...shared.contracts.records import Edge, Node
from . import cells
from .files import InputFile
from .items import KEY_FIELD, Item, arcs, quote
from .values import escape_name, unescape_name

SEPARATORS = "\t;,|"
HEADER_SEARCH_LINES = 50

Row = tuple[int | None, list[str]]
"""A line's number and its cells."""
Reader = Callable[[str], Any]

_END_NAMES = (
    ("source", "target"),
    ("source_id", "target_id"),
    ("from", "to"),
    ("src", "dst"),
    ("fromnodeid", "tonodeid"),
)
_KNOWN_PROPERTIES = ("type", "weight")
_OWN_NAMES = {
    "id",
    KEY_FIELD.lower(),
    *_KNOWN_PROPERTIES,
    *(it for pair in _END_NAMES for it in pair),
}
_LOCAL_NUMBER = re.compile(r"[-+\u2212(]?[$€£]?\s?[.,]?\d[\d.,'\u2019\uff0e\s]*[%$€£)-]?")
_POINT_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)


class _Reserved:
    """The property names that must be escaped, because they have a meaning in a header."""

    def __contains__(self, name: object) -> bool:
        return name not in _KNOWN_PROPERTIES and _fold(str(name)) in _OWN_NAMES


def heading(name: str) -> str:
    return cells.write_text(escape_name(name, _Reserved()))


def id_columns(header: Sequence[str]) -> list[int]:
    """Returns the columns of an edge's two ends or of a node's id. Empty if it is no header."""
    names = [_fold(cell) for cell in header]
    for wanted in (*_END_NAMES, ("id",)):
        if all(name in names for name in wanted):
            return [names.index(name) for name in wanted]
    return []


def choose_id_columns(source: InputFile, header: Sequence[str]) -> list[int]:
    """Returns the id columns of a header that may name both an id and two ends.

    An edge may have an id, and a node such as an email may have a `from` and a `to`. The file's
    name decides if it can, and otherwise the likelier meaning of the header does.
    """
    names, ends = [_fold(cell) for cell in header], id_columns(header)
    if len(ends) == 1 or "id" not in names:
        return ends
    id, words = [names.index("id")], set(re.findall("[a-z]+", source.path.stem.lower()))
    if words & {"edge", "edges", "links", "rels", "relations", "relationships"}:
        return ends
    if words & {"node", "nodes", "vertices"}:
        return id
    if names[ends[0]] != "from" or id[0] > min(ends):
        return ends
    are_edges = {*names} <= {"id", "from", "to", "label", "", *_KNOWN_PROPERTIES}
    read, other = ("edges", "nodes") if are_edges else ("nodes", "edges")
    source.warn(f"the rows are read as {read}; if they are {other}, name the file *.{other}.csv")
    return ends if are_edges else id


def warn_of_total(source: InputFile, first_id: str) -> None:
    if _TOTAL.fullmatch(first_id):
        source.warn(f"{quote(first_id)} is read as an id; remove the row if it is a total")


def column_readers(
    source: InputFile,
    names: dict[int, str],
    rows: list[Row],
    separator: str,
    exported: bool = False,
) -> dict[int, Reader]:
    """Returns a reader for each named column, chosen by looking at all its cells.

    `exported` says that Epigraph seems to have written the file, so a column may mix text and
    values.
    """
    columns: dict[int, dict[str, int | None]] = {index: {} for index in names}
    for line, row in rows:
        for index, cell in enumerate(row):
            if index in columns and cell.strip():
                columns[index].setdefault(cell, line)
    # Spreadsheets separate by semicolons where the decimal mark is a comma.
    numeric = [at for at in columns if separator == ";" and cells.are_comma_decimals(columns[at])]
    has_commas = any("," in cell for at in numeric for cell in columns[at])
    readers: dict[int, Reader] = {}
    for index, column in columns.items():
        if names[index] == "type":
            readers[index] = cells.read_text
        elif exported and all(cells.write_value(cells.read_exported(it)) == it for it in column):
            readers[index] = cells.read_exported
        elif has_commas and index in numeric:
            readers[index] = cells.read_comma_decimal
        else:
            readers[index] = _plain_reader(source, names[index], column, separator)
    return readers


def _plain_reader(
    source: InputFile, name: str, column: dict[str, int | None], separator: str
) -> Reader:
    """Returns the reader for a column. `column` maps each distinct cell to its first line."""

    def warn(cell: str, message: str) -> None:
        source.line = column[cell]
        source.warn(message)

    text = cells.first_text(column) or cells.first_alike(column)
    if text is None:
        grouped = (cell for cell in column if _POINT_GROUPED.fullmatch(cell.strip()))
        if separator == ";" and (cell := next(grouped, "")):
            warn(cell, f"the point in column {quote(name)} is read as a decimal point")
        for cell in filter(cells.NO_NUMBER.__contains__, column):
            warn(cell, f"{quote(cell)} in column {quote(name)} is kept as text")
        return cells.read_value
    if any(_LOCAL_NUMBER.fullmatch(cell.strip()) for cell in column):
        warn(
            text,
            f"column {quote(name)} is kept as text, as it holds {quote(text)}; "
            "for numbers, write all of it as in -1234.5",
        )
    return cells.read_as_text


def filled_cells(row: Sequence[str], header: Sequence[str]) -> Iterator[tuple[int, str]]:
    for index, cell in enumerate(row):
        if cell.strip():
            if index >= len(header) or not header[index].strip():
                raise ValueError(f"{quote(cell)} is in column {index + 1}, which has no heading")
            yield index, cell


def id_in(row: Sequence[str], index: int, header: Sequence[str]) -> str:
    if index >= len(row) or not row[index].strip():
        raise ValueError(f"the row {quote(row)} has no {quote(header[index].strip())}")
    return cells.read_text(row[index])


def read_rows(
    source: InputFile,
    header: list[str],
    ids: list[int],
    rows: list[Row],
    separator: str,
    exported: bool = False,
) -> Iterator[Item]:
    """Yields a node or an edge for each row. `ids` are the columns of its id or its two ends."""
    id_headings = [header[index].strip() for index in ids]
    keys = [at for at, cell in enumerate(header) if len(ids) == 2 and cell.strip() == KEY_FIELD]
    names = {
        index: _property_name(cell)
        for index, cell in enumerate(header)
        if cell.strip() and index not in ids + keys
    }
    taken, seen = set(map(_fold, id_headings)), set()
    for index, name in names.items():
        if name in seen or _fold(header[index]) in taken:
            raise ValueError(f"the header names the column {quote(name)} twice")
        seen.add(name)
    data, headings = [], [*map(str.strip, header)]
    for source.line, row in rows:
        if names and not exported and [*map(str.strip, row[: len(header)])] == headings:
            source.warn("this row repeats the header, and is skipped")
        else:
            data.append((source.line, row))
    readers = column_readers(source, names, data, separator, exported)
    for source.line, row in data:
        found = [id_in(row, index, header) for index in ids]
        if found == id_headings and not exported:
            source.warn("this row is read as data; remove it if it repeats the header")
        properties, directed, key = {}, True, ""
        for index, cell in filled_cells(row, header):
            if index in keys:
                key = cells.read_text(cell)
            elif index in ids:
                continue
            elif names[index] == "type" and len(ids) == 2 and _fold(cell) in cells.DIRECTIONS:
                directed = cells.DIRECTIONS[_fold(cell)]
                source.warn(
                    f"{_fold(cell)!r} is read as the edge's direction, as in Gephi; "
                    "put an apostrophe before it to make it the type"
                )
            else:
                properties[names[index]] = readers[index](cell)
        warn_of_total(source, found[0])
        if len(ids) == 2:
            yield from arcs(Edge(found[0], found[1], properties, key), directed)
        else:
            yield Node(found[0], properties)


def _fold(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _property_name(cell: str) -> str:
    if _fold(cell) in _KNOWN_PROPERTIES:
        return _fold(cell)
    return unescape_name(cells.read_text(cell), _Reserved())
