"""Epigraph's own format: JSON Lines, between a versioned header and a footer with the counts."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import msgspec

from ...shared.contracts.query import Constraint
from ...shared.contracts.records import Edge, Node
from .files import InputFile, OutputFile
from .items import Item
from .values import json_text, tag_each, untag_each

VERSION = 1


class _Header(msgspec.Struct, omit_defaults=True):
    format: Literal["epigraph"]
    version: int
    constraints: list[Constraint] = []


class _Record(msgspec.Struct, tag_field="kind", forbid_unknown_fields=True):
    pass


class _Node(_Record, tag="node"):
    id: str
    properties: dict[str, Any] = {}


class _Edge(_Record, tag="edge"):
    source: str
    target: str
    properties: dict[str, Any] = {}
    key: str | msgspec.UnsetType = msgspec.UNSET


class _Vector(_Record, tag="vector"):
    id: str
    vector: list[float]


class _End(_Record, tag="end"):
    nodes: int
    edges: int
    vectors: int = 0

    def __str__(self) -> str:
        return f"{self.nodes:,} nodes, {self.edges:,} edges and {self.vectors:,} vectors"


_decode = msgspec.json.Decoder(_Node | _Edge | _Vector | _End).decode


def read(source: InputFile) -> Iterator[Item]:
    lines = _filled_lines(source)
    source.constraints += _read_header(next(lines, "")).constraints
    found = _End(nodes=0, edges=0)
    for text in lines:
        record = _decode(text)
        if isinstance(record, _Node):
            found.nodes += 1
            yield Node(record.id, untag_each(record.properties))
        elif isinstance(record, _Edge):
            found.edges += 1
            yield Edge(
                record.source, record.target, untag_each(record.properties), record.key or ""
            )
        elif isinstance(record, _Vector):
            found.vectors += 1
            if source.on_embedding:
                source.on_embedding(record.id, record.vector)
            else:
                source.warn("vectors are left out")
        elif record != found:
            raise ValueError(f"the file should hold {record}, but holds {found}")
        elif next(lines, None):
            raise ValueError("data follows the end record")
        else:
            return
    raise ValueError("the file is truncated: its end record is missing")


def write(destination: OutputFile, nodes: Iterable[Node], edges: Iterable[Edge]) -> None:
    end = _End(nodes=0, edges=0, vectors=len(destination.vectors))
    with destination.open(destination.path) as file:
        file.write(json_text(_Header("epigraph", VERSION, [*destination.constraints])) + "\n")
        for node in nodes:
            end.nodes += 1
            file.write(json_text(_Node(node.id, tag_each(node.properties))) + "\n")
        for edge in edges:
            end.edges += 1
            record = _Edge(
                edge.source, edge.target, tag_each(edge.properties), edge.key or msgspec.UNSET
            )
            file.write(json_text(record) + "\n")
        for node_id, vector in destination.vectors.items():
            file.write(json_text(_Vector(node_id, list(vector))) + "\n")
        file.write(json_text(end) + "\n")


def _filled_lines(source: InputFile) -> Iterator[str]:
    for number, text in source.lines():
        source.line = number
        if not text.isspace():
            yield text


def _read_header(text: str) -> _Header:
    try:
        header = msgspec.json.decode(text, type=_Header)
    except msgspec.DecodeError as error:
        if "$.constraints" in str(error):
            raise
        expected = json_text(_Header("epigraph", VERSION))
        raise ValueError(f"not an Epigraph export, which starts with {expected}") from None
    if (version := header.version) != VERSION:
        raise ValueError(
            f"the file has format version {version}, and this Epigraph reads version {VERSION}; "
            "upgrade Epigraph"
        )
    return header
