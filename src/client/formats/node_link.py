"""Node-link JSON, as networkx and D3 write it."""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

import msgspec

from ...shared.contracts.records import Edge, Node
from .files import Destination, Source
from .items import IdNames, Item, arcs, keep_edge_key, quote
from .values import escape_name, json_text, tag, unescape_name, untag

_NODE_FIELDS = ("id",)
_EDGE_FIELDS = ("source", "target", "key")
_PROGRESS_STEP_ITEMS = 4096

_decode_object = msgspec.json.Decoder(dict[str, Any]).decode


def read(source: Source) -> Iterator[Item]:
    document = _Document(source)
    directed = document.take_flag("directed")
    multigraph = document.take_flag("multigraph")
    if "nodes" not in document.members or len(document.members.keys() & {"edges", "links"}) != 1:
        raise ValueError("node-link JSON needs a list 'nodes' and one list 'edges' or 'links'")
    names = IdNames()
    has_numbered_nodes = has_nodes = False
    for fields in document.take_list("nodes"):
        original = _take_id(fields, "id")
        has_nodes = True
        has_numbered_nodes |= isinstance(original, int)
        yield Node(names(original), _properties(fields, _NODE_FIELDS))
    for fields in document.take_list("edges" if "edges" in document.members else "links"):
        start, end = _take_id(fields, "source"), _take_id(fields, "target")
        if has_nodes and not has_numbered_nodes and int in (type(start), type(end)):
            raise ValueError("this edge has a number for an end, but no node does; use their ids")
        key = fields.pop("key", None) if multigraph else None
        properties = _properties(fields, _EDGE_FIELDS)
        keep_edge_key(key, properties)
        yield from arcs(names(start), names(end), properties, directed)
    source.line = None
    for name, value in document.members.items():
        if msgspec.json.decode(value) not in ({}, [], None):
            source.warn(f"{quote(name)} is left out: it holds neither nodes nor edges")


def write(destination: Destination, nodes: Iterable[Node], edges: Iterable[Edge]) -> None:
    with destination.open(destination.path) as file:
        file.write('{"directed":true,"multigraph":true,"graph":{},\n"nodes":')
        _write_list(file, ({"id": node.id} | _fields(node, _NODE_FIELDS) for node in nodes))
        file.write(',\n"edges":')
        _write_list(
            file,
            ({"source": e.source, "target": e.target} | _fields(e, _EDGE_FIELDS) for e in edges),
        )
        file.write("}\n")


class _Document:
    """The outer object, with members left undecoded so that each can be found in the text."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._data = source.path.read_bytes().removeprefix(codecs.BOM_UTF8)
        self._bytes_done = 0
        try:
            self._data.decode()
            self.members = msgspec.json.decode(self._data, type=dict[str, msgspec.Raw])
        except UnicodeDecodeError as error:
            source.line = self._line_at(error.start)
            raise
        except msgspec.ValidationError:
            raise ValueError("node-link JSON must be an object with 'nodes' and 'edges'") from None
        except msgspec.DecodeError as error:
            stated = re.search(r"\(byte (\d+)\)", str(error))
            offset = int(stated[1]) if stated else len(self._data)
            source.line = self._line_at(offset)
            near = self._data[max(0, offset - 10) : offset + 20].decode(errors="replace")
            raise ValueError(f"{error} near {quote(near)}") from None

    def take_flag(self, name: str) -> bool:
        flag = msgspec.json.decode(self.members.pop(name, b"true"))
        if not isinstance(flag, bool):
            raise ValueError(f"{name!r} must be true or false, not {quote(flag)}")
        return flag

    def take_list(self, name: str) -> Iterator[dict[str, Any]]:
        text = bytes(self.members.pop(name))
        first = offset = self._data.find(text)
        self._source.line = line = self._line_at(offset)
        if not text.startswith(b"["):
            raise ValueError(f"{name!r} must be a list")
        for count, member in enumerate(msgspec.json.decode(text, type=list[msgspec.Raw])):
            start = self._data.find(member, offset)
            self._source.line = line = line + self._data.count(b"\n", offset, start)
            yield _decode_object(member)
            offset = start + len(member)
            line += self._data.count(b"\n", start, offset)
            if count % _PROGRESS_STEP_ITEMS == 0:
                self._source.reach(self._bytes_done + offset - first)
        self._bytes_done += len(text)

    def _line_at(self, offset: int) -> int:
        return 1 + self._data.count(b"\n", 0, offset)


def _take_id(fields: dict[str, Any], name: str) -> str | int | float | tuple[Any, ...]:
    if name not in fields:
        raise ValueError(f"{name!r} is missing among the fields {quote(list(fields))}")
    return _hashable(fields.pop(name))


def _hashable(value: object) -> str | int | float | tuple[Any, ...]:
    if isinstance(value, list):  # networkx writes a tuple so
        return tuple(map(_hashable, value))
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        return value
    raise ValueError(f"an id must be text or a number, not {quote(value)}")


def _properties(fields: dict[str, Any], reserved: tuple[str, ...]) -> dict[str, Any]:
    return {unescape_name(name, reserved): untag(value) for name, value in fields.items()}


def _fields(item: Item, reserved: tuple[str, ...]) -> dict[str, Any]:
    return {escape_name(name, reserved): tag(value) for name, value in item.properties.items()}


def _write_list(file: TextIO, members: Iterable[dict[str, Any]]) -> None:
    file.write("[")
    for index, member in enumerate(members):
        file.write((",\n" if index else "\n") + json_text(member))
    file.write("\n]")
