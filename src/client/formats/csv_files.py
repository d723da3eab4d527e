"""Reads and writes CSV. A file holds either nodes or edges, and its header says which."""

import csv
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from ...shared.contracts.records import Edge, Node
from ...shared.errors import LimitExceeded
from . import cells, neo4j_csv
from .columns import (
    HEADER_SEARCH_LINES,
    SEPARATORS,
    Row,
    choose_id_columns,
    heading,
    id_columns,
    read_rows,
)
from .files import InputFile, OutputFile, locate
from .items import KEY_FIELD, Item, check_type

MAX_PROPERTY_COLUMNS = 1000  # in an export, where every row has a cell for every property

_MAX_CELL_CHARACTERS = 2**31 - 1
_EXPORT_NAMES = (".nodes", ".edges")
_EXPORT_STARTS = ('"id"', '"source","target"', '"source"\t"target"')


class CsvTable(NamedTuple):
    header: list[str]
    separator: str
    rows: list[Row]
    first_line: str


def read(source: InputFile) -> Iterator[Item]:
    header, separator, rows, first_line = read_table(
        source,
        lambda row: bool(id_columns(row)) or neo4j_csv.is_header(row),
        "nodes need a column 'id', and edges need 'source' and 'target' "
        "(for bare pairs, use the edgelist format)",
    )
    exported = first_line.startswith(_EXPORT_STARTS) and source.path.stem.endswith(_EXPORT_NAMES)
    if neo4j_csv.is_header(header) and not (exported and id_columns(header)):
        yield from neo4j_csv.read_rows(source, header, rows, separator)
    else:
        ids = choose_id_columns(source, header)
        yield from read_rows(source, header, ids, rows, separator, exported)


def read_table(
    source: InputFile,
    is_header: Callable[[list[str]], bool],
    needs: str,
    *,
    has_comments: bool = True,
) -> CsvTable:
    """Reads a table, skipping any title above its header. Raises `ValueError` if it is malformed.

    `needs` says what a header must have, for the error message. `source.line` is left at the
    header.
    """
    # The limit applies to the whole process, and its default is smaller than a property may be.
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
    lines = source.lines()
    head = list(islice(lines, HEADER_SEARCH_LINES))
    start, separator = _find_header(source, head, is_header, needs)
    found = _rows(source, chain(head[start:], lines), separator)
    header, rows = next(found), []
    for row in found:
        if has_comments and row[0].startswith(cells.COMMENTS):
            source.warn("this row and others that start like it are skipped as comments")
        else:
            rows.append((source.line, row))
    source.line = head[start][0]
    return CsvTable(header, separator, rows, head[0][1])


def write(destination: OutputFile, nodes: Iterable[Node], edges: Iterable[Edge]) -> None:
    path = destination.path
    suffix = path.suffix or ".csv"
    _write_table(destination, path.with_suffix(f".nodes{suffix}"), ["id"], list(nodes))
    _write_table(
        destination, path.with_suffix(f".edges{suffix}"), ["source", "target"], list(edges)
    )


def _find_header(
    source: InputFile,
    head: list[tuple[int, str]],
    is_header: Callable[[list[str]], bool],
    needs: str,
) -> tuple[int, str]:
    """Returns the header's index among the first lines, and the separator that it uses."""
    for index, (number, text) in enumerate(head):
        source.line = number
        if text.startswith(cells.COMMENTS):
            continue
        splits = {
            separator: next(csv.reader([text], delimiter=separator, skipinitialspace=True))
            for separator in "," + SEPARATORS
        }
        widths = {separator: len(row) for separator, row in splits.items() if is_header(row)}
        if widths:
            above = (line.strip(SEPARATORS + ' "\r\n') for _, line in head[:index])
            if any(line and not line.startswith(("#", "sep=")) for line in above):
                source.warn("the lines above this header are skipped")
            return index, max(widths, key=widths.__getitem__)
    source.line = 1
    raise ValueError(f"no header: {needs}")


def _rows(
    source: InputFile, lines: Iterable[tuple[int, str]], separator: str
) -> Iterator[list[str]]:
    """Yields the rows that are not blank, with `source.line` set to the first line of each."""
    starts_row = True

    def texts() -> Iterator[str]:
        nonlocal starts_row
        for number, text in lines:
            if starts_row:
                source.line, starts_row = number, False
            yield text

    try:
        for row in csv.reader(texts(), delimiter=separator, skipinitialspace=True, strict=True):
            starts_row = True
            if any(map(str.strip, row)):
                yield row
    except csv.Error as error:
        raise ValueError(f"a quote in this row is unclosed or misplaced: {error}") from None


def _write_table(destination: OutputFile, path: Path, ids: list[str], items: list[Item]) -> None:
    names = list(dict.fromkeys(name for item in items for name in item.properties))
    if len(names) > MAX_PROPERTY_COLUMNS:
        raise LimitExceeded(
            f"{locate(path)}: {len(names):,} property names are past CSV's limit of "
            f"{MAX_PROPERTY_COLUMNS:,}; use the epigraph format"
        )
    has_keys = any(isinstance(item, Edge) and item.key for item in items)
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    with destination.open(path) as file:
        file.write("\ufeff")  # without it, Excel takes UTF-8 for the local code page
        writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL)
        writer.writerow([*ids, *[KEY_FIELD] * has_keys, *map(heading, names)])
        for item in items:
            check_type(item)
            values = item.properties
            writer.writerow(
                [cells.write_text(getattr(item, field)) for field in ids]
                + (
                    [item.key and cells.write_text(item.key)]
                    if has_keys and isinstance(item, Edge)
                    else []
                )
                + [cells.write_value(values[name]) if name in values else "" for name in names]
            )
