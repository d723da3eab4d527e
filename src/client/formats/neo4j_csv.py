"""Reads Neo4j's two kinds of CSV: the files that `neo4j-admin` imports, and those that APOC
exports.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from ...shared.contracts.records import Edge, Node
from . import cells
from .columns import Reader, Row, column_readers, filled_cells, id_columns, id_in, warn_of_total
from .files import InputFile
from .items import Item, labelled, quote

_HEADING = re.compile(r"(.*?)(?::([a-z_]+)(\[\])?\s*(?:\(([^()]*)\))?\s*(?:\{.*\})?)?", re.I | re.S)
_APOC_ROLES = {
    "_id": "id",
    "_labels": "label",
    "_start": "start_id",
    "_end": "end_id",
    "_type": "type",
}
_FLOATS = ("float", "double")
# Neo4j reads all but `true` as false. A cell such as `yes` or `1` surely does not mean that.
_BOOLEANS = {"true": True} | dict.fromkeys(("false", "f", "no", "n", "0"), False)
_GROUPED_THOUSANDS = re.compile(r",\d{3}(?!\d)")
_READERS: dict[str, Reader] = {
    **dict.fromkeys(
        ("byte", "short", "int", "long"), lambda cell: int(cell.strip().removesuffix(".0"))
    ),
    **dict.fromkeys(_FLOATS, float),
    "boolean": lambda cell: _BOOLEANS[cell.strip().lower()],
}
_COMMA_READERS = _READERS | dict.fromkeys(
    _FLOATS, lambda cell: float(cells.read_comma_decimal(cell))
)
_KINDS = {*_READERS, *_APOC_ROLES.values(), "ignore", "string", "char", "point", "vector"}
_KINDS |= {"date", "time", "localtime", "datetime", "localdatetime", "duration"}


class _Column(NamedTuple):
    name: str
    kind: str
    """A role such as `start_id`, or a property's type. Empty if the heading gives none."""
    is_list: bool = False
    group: str = ""
    """The id space, as in `:ID(Person)`. An id is unique only within its space."""

    def read(self, readers: dict[str, Reader], cell: str) -> Any:
        read = readers.get(self.kind, str.strip)
        try:
            return [*map(read, cell.split(";"))] if self.is_list else read(cell)
        except (KeyError, ValueError):
            raise ValueError(
                f"{quote(self.name)} is declared {quote(self.kind)} but holds {quote(cell)}"
            ) from None


def is_header(header: Sequence[str]) -> bool:
    if id_columns(header) and not any(
        cell.strip().lower().startswith((":", "_labels")) for cell in header
    ):
        return False  # a heading such as dc:id is just a name
    kinds = {_column(cell).kind for cell in header}
    # Other programs' tables have an `_id` too.
    has_id = "id" in kinds and ("_id" not in map(str.lower, header) or "label" in kinds)
    return has_id or {"start_id", "end_id"} <= kinds


def read_rows(
    source: InputFile, header: list[str], rows: list[Row], separator: str
) -> Iterator[Item]:
    source.multigraph = True
    columns = [*map(_column, header)]
    kinds = [column.kind for column in columns]
    if max(map(kinds.count, ("id", "start_id", "end_id"))) > 1:
        raise ValueError("an id of several columns is not supported; join them into one")
    untyped = {at: column.name for at, column in enumerate(columns) if not column.kind}
    for name in untyped.values():
        if ":" in name:
            source.warn(f"{quote(name)} ends in no type of Neo4j's, so all of it is the name")
    readers = _typed_readers(columns, rows, separator)
    readers |= column_readers(source, untyped, rows, separator)

    def id_of(row: list[str], kind: str) -> str:
        at = kinds.index(kind)
        id = id_in(row, at, header)
        if header[at].strip().lower() in _APOC_ROLES:  # these are whole numbers
            id = id.removesuffix(".0")  # as pandas saves a column that has gaps
        return f"{columns[at].group}:{id}" if columns[at].group else id

    for source.line, row in rows:
        properties: dict[str, Any] = {}
        labels: list[str] = []
        by_name: dict[str, str] = {}
        filled = dict(filled_cells(row, header))
        for at, cell in filled.items():
            column = columns[at]
            if column.kind == "label":  # APOC writes :Person:Actor
                labels += filter(None, map(str.strip, cell.split(":" if cell[0] == ":" else ";")))
            elif column.kind == "type":
                labels.append(cell.strip())
            elif column.name and column.kind not in ("start_id", "end_id", "ignore"):
                # APOC names a column twice, for nodes and for edges, but a row fills only one.
                if by_name.setdefault(column.name, cell) != cell:
                    raise ValueError(f"the header names the column {quote(column.name)} twice")
                properties[column.name] = readers[at](cell)
        properties = labelled(properties, labels)
        is_node = "id" in kinds and not any(kinds[at] == "start_id" for at in filled)
        if is_node or "end_id" not in kinds:
            warn_of_total(source, id_of(row, "id"))
            yield Node(id_of(row, "id"), properties)
        else:
            if "id" in kinds:
                _check_edge_row(row, {kinds[at]: cell.strip() for at, cell in filled.items()})
            warn_of_total(source, id_of(row, "start_id"))
            yield Edge(id_of(row, "start_id"), id_of(row, "end_id"), properties)


def _typed_readers(columns: list[_Column], rows: list[Row], separator: str) -> dict[int, Reader]:
    """Returns a reader for each column.

    Floats have decimal commas if semicolons separate the cells, or if a comma can be nothing else.
    """
    floats = [at for at, column in enumerate(columns) if column.kind in _FLOATS]
    numbers = (row[at] for _, row in rows for at in floats if at < len(row) and "," in row[at])
    has_commas = any(separator == ";" or not _GROUPED_THOUSANDS.search(it) for it in numbers)
    readers = _COMMA_READERS if has_commas else _READERS
    return {at: partial(column.read, readers) for at, column in enumerate(columns)}


def _check_edge_row(row: list[str], by_kind: dict[str, str]) -> None:
    """Raises unless a row of a mixed file is a proper edge: with a type, and no id or labels."""
    if by_kind.keys() & {"id", "label"} or "type" not in by_kind:
        raise ValueError(
            f"the row {quote(row)} is neither a node, with no start, nor an edge, with a type and"
            " no id or labels; remove it if it holds totals or units"
        )


def _column(heading: str) -> _Column:
    if role := _APOC_ROLES.get(heading.strip().lower()):
        return _Column("", role)
    parts = _HEADING.fullmatch(heading.strip())
    assert parts
    if parts[2] and parts[2].lower() not in _KINDS:  # such as dc:title
        return _Column(heading.strip(), "")
    return _Column(parts[1], (parts[2] or "").lower(), bool(parts[3]), parts[4] or "")
