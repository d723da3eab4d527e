"""Reads and writes edge lists: on each line two ids, and then a weight, properties or nothing.

If there is a header, it names the columns. Any two words are a valid edge, so a line that could be
either an edge or a title is refused.
"""

import ast
import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import msgspec

from ...shared.contracts.records import Edge, Node
from .cells import read_comma_decimal, read_value
from .columns import HEADER_SEARCH_LINES, SEPARATORS, Row, id_columns, read_rows, warn_of_total
from .files import InputFile, OutputFile
from .items import KEY_FIELD, Item, quote
from .values import escape_name, json_text, tag, unescape_name, untag

_COMMENTS = ("#", "%", "//", "```")
_BLANKS = SEPARATORS + " \r\n"
_PLAIN_ID = re.compile(r"\w[\w.:@/+-]*")
_QUOTED = re.compile(r'"[^"]*"')
# Quoted ids are matched only so that a brace or a `#` inside them is skipped.
_TAIL = re.compile(r'"[^"]*"|(?<=[\s;,|])(\{\s*["\'}]|# )')
_NUMPY_TYPE = re.compile(r"np\.(?:float\d+|u?int\d+|str_)|array")
_CONSTANTS: dict[str, Any] = {
    **{name: float(name) for name in ("nan", "NaN", "inf", "Infinity")},
    "np.True_": True,
    "np.False_": False,
    "true": True,
    "false": False,
    "null": None,
}
_NUMBERED_ROWS_AS_EVIDENCE = 3


class _Line(NamedTuple):
    number: int
    text: str
    properties: str


def read(source: InputFile) -> Iterator[Item]:
    lines = _lines(source)
    head = list(islice(lines, HEADER_SEARCH_LINES))
    if not head:
        return
    start = _find_header(source, head)
    source.line = head[start or 0].number
    separator = _separator(head[start or 0].text)
    if start is None:
        _refuse_title(head)
        for line in chain(head, lines):
            source.line = line.number
            edge = _edge(_split(line.text, separator), line.properties, separator)
            warn_of_total(source, edge.source)
            yield edge
    else:
        header = _split(head[start].text, separator)
        rows: list[Row] = []
        for line in chain(head[start + 1 :], lines):
            source.line = line.number
            rows.append((line.number, [*_split(line.text, separator), line.properties]))
        source.line = head[start].number
        yield from read_rows(source, header, id_columns(header), rows, separator)


def write(destination: OutputFile, nodes: Iterable[Node], edges: Iterable[Edge]) -> None:
    unlinked, with_properties = set(), 0
    for node in nodes:
        unlinked.add(node.id)
        with_properties += bool(node.properties)
    with destination.open(destination.path) as file:
        for edge in edges:
            unlinked.difference_update((edge.source, edge.target))
            fields = {
                escape_name(name, [KEY_FIELD]): tag(it) for name, it in edge.properties.items()
            }
            properties = json_text(fields | {KEY_FIELD: edge.key} if edge.key else fields)
            file.write(f"{_field(edge.source)}\t{_field(edge.target)}\t{properties}\n")
    if unlinked or with_properties:
        destination.warn(
            f"an edge list holds only edges; left out: nodes without edges ({len(unlinked):,}) "
            f"and the properties of nodes ({with_properties:,})"
        )


def _lines(source: InputFile) -> Iterator[_Line]:
    """Yields the lines that hold data, each split from its properties and without its comment."""
    for number, whole in source.lines():
        text, properties = whole.strip(), ""
        if text.startswith(_COMMENTS) or not text.strip(_BLANKS):
            continue
        if "{" in text or "#" in text:
            tail = next((found for found in _TAIL.finditer(text) if found[1]), None)
            if tail:
                properties = "" if tail[1] == "# " else text[tail.start() :]
                text = text[: tail.start()]
        yield _Line(number, text.rstrip(_BLANKS), properties)


def _separator(text: str) -> str:
    unquoted = _QUOTED.sub("", text)
    if "\t" not in unquoted and re.fullmatch(r"(\S*[^\s;,|] +){2}-?\d+,\d+", unquoted):
        return " "  # the comma is the weight's decimal mark
    return next((separator for separator in SEPARATORS if separator in unquoted), " ")


def _split(text: str, separator: str) -> list[str]:
    if '"' in text:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=True))
    if separator == " " or separator not in text:
        return text.split()
    return [cell.strip() for cell in text.split(separator)]


def _cells(line: _Line) -> list[str]:
    """Splits a line leniently, because it may be a title and not a well-formed row."""
    text = line.text.replace('"', "")
    return _split(text, _separator(text))


def _find_header(source: InputFile, head: list[_Line]) -> int | None:
    for index, line in enumerate(head):
        header = _cells(line)
        if line.properties or len(id_columns(header)) != 2:
            continue
        for above in head[:index]:
            source.line = above.number
            if len(_cells(above)) == len(header):
                raise ValueError(
                    f"{quote(above.text)} may be an edge, or a title for line {line.number}; "
                    "start a title with #, or put a header on the first line"
                )
            source.warn("the lines above the header are skipped")
        return index
    return None


def _refuse_title(head: list[_Line]) -> None:
    numbered = [[cell.isdigit() for cell in _cells(line)[:2]] for line in head]
    first, *rest = numbered
    stands_out = not any(first) and len(rest) >= _NUMBERED_ROWS_AS_EVIDENCE and all(map(all, rest))
    if stands_out and not head[0].properties:
        raise ValueError(
            f"{quote(head[0].text)} looks like a title, as the ids below are numbers; "
            "start it with #, or put the header 'source target' above it if it is an edge"
        )


def _edge(row: list[str], properties: str, separator: str) -> Edge:
    if len(row) == 2 and all(row):
        fields = _parse_properties(properties) if properties else {}
        key = str(fields.pop(KEY_FIELD, ""))
        named = {unescape_name(name, [KEY_FIELD]): value for name, value in fields.items()}
        return Edge(row[0], row[1], named, key)
    if len(row) == 3 and all(row) and not properties:
        weight = (read_comma_decimal if separator == ";" and "," in row[2] else read_value)(row[2])
        if type(weight) in (int, float):
            return Edge(row[0], row[1], {"weight": weight})
    raise ValueError(
        f"expected two ids and at most a weight such as 1.5, found {quote(row)}; "
        "start a comment with #, or name the columns in a header such as 'source target type'"
    )


def _parse_properties(text: str) -> dict[str, Any]:
    try:
        try:
            parsed = msgspec.json.decode(text)
        except msgspec.DecodeError:  # networkx writes Python's notation
            parsed = ast.literal_eval(_Literals().visit(ast.parse(text, mode="eval")))
        return {name: untag(it) for name, it in msgspec.convert(parsed, dict[str, Any]).items()}
    except (SyntaxError, TypeError, ValueError, MemoryError, msgspec.DecodeError):
        raise ValueError(f"{quote(text)} is not a map of properties") from None


class _Literals(ast.NodeTransformer):
    """Rewrites what Python and NumPy print for values such as `np.float64(1.5)` and `nan`."""

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(_CONSTANTS[node.id]) if node.id in _CONSTANTS else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return self.visit_Name(ast.Name(ast.unparse(node)))

    def visit_Call(self, node: ast.Call) -> Any:
        wraps_a_value = len(node.args) == 1 and _NUMPY_TYPE.fullmatch(ast.unparse(node.func))
        return self.visit(node.args[0]) if wraps_a_value else node


def _field(node_id: str) -> str:
    if _PLAIN_ID.fullmatch(node_id):
        return node_id
    if not node_id or "\n" in node_id or "\r" in node_id:
        raise ValueError(f"an edge list cannot hold the id {quote(node_id)}; use another format")
    return '"' + node_id.replace('"', '""') + '"'
