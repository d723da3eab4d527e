"""Node-link JSON, as networkx and D3 write it."""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import Any, TextIO, cast

import msgspec

from ...shared.contracts.records import Edge, Node
from .files import InputFile, OutputFile
from .items import IdNames, Item, arcs, multigraph_edge, multigraph_key, quote, whole
from .values import escape_name, json_text, tag, unescape_name, untag

_NODE_FIELDS = ("id",)
_EDGE_FIELDS = ("source", "target", "key")
_PROGRESS_STEP_ITEMS = 4096

# Python writes NaN and Infinity without quotes. Strings are matched only so that they are skipped.
_NOT_FINITE = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|(NaN|-?Infinity)')

_decode_object = msgspec.json.Decoder(dict[str, Any]).decode


def read(source: InputFile) -> Iterator[Item]:
    document = _Document(source)
    directed = document.take_flag("directed") is not False
    multigraph = document.take_flag("multigraph")
    source.multigraph = bool(multigraph)
    lists = document.members.keys() & {"edges", "links"}
    if "nodes" not in document.members or len(lists) != 1:
        raise ValueError("node-link JSON needs a list 'nodes' and one list 'edges' or 'links'")
    nodes = [(source.line, fields) for fields in document.take_list("nodes")]
    if "links" in lists and not any("id" in fields for _, fields in nodes):
        _give_ids([fields for _, fields in nodes])
    names, ids = IdNames(), []
    for source.line, fields in nodes:
        ids.append(_take_id(fields, "id"))
        yield Node(names(ids[-1]), _properties(fields, _NODE_FIELDS))
    edges = [
        (source.line, _take_id(fields, "source"), _take_id(fields, "target"), fields)
        for fields in document.take_list(*lists)
    ]
    by_index = "links" in lists and _are_indexes({end for edge in edges for end in edge[1:3]}, ids)
    has_only_named_nodes = bool(ids) and not any(isinstance(id, int) for id in ids)
    listed = set(ids)
    for source.line, start, end, fields in edges:
        if by_index:
            source.warn("the ends of links are read as positions in the list of nodes, from 0")
            start, end = ids[cast("int", start)], ids[cast("int", end)]
        elif has_only_named_nodes and int in (type(start), type(end)):
            raise ValueError("this edge has a number for an end, but no node does; use their ids")
        elif listed and not listed >= {start, end}:
            source.warn("ends that are not among the nodes, as in this edge, are added to them")
        key = None if multigraph is False else fields.pop("key", None)
        edge = multigraph_edge(names(start), names(end), key, _properties(fields, _EDGE_FIELDS))
        yield from arcs(edge, directed)
    source.line = None
    for name, value in document.members.items():
        if msgspec.json.decode(value) not in ({}, [], None):
            source.warn(f"{quote(name)} is left out: it holds neither nodes nor edges")


def _give_ids(nodes: list[dict[str, Any]]) -> None:
    """Gives ids to D3's nodes, which have none: their names if distinct, or else their indexes."""
    names = {name for node in nodes if isinstance(name := node.get("name"), str) and name}
    for index, node in enumerate(nodes):
        node["id"] = node["name"] if len(names) == len(nodes) else index


def _are_indexes(ends: set[Any], ids: list[Any]) -> bool:
    """Returns whether links name nodes by index, as in networkx 1 and D3 3. Ids win if both fit."""
    fit_indexes = all(type(end) is int and 0 <= end < len(ids) for end in ends)
    return fit_indexes and not {*map(str, ends)} <= {*map(str, ids)}


def write(destination: OutputFile, nodes: Iterable[Node], edges: Iterable[Edge]) -> None:
    with destination.open(destination.path) as file:
        file.write('{"directed":true,"multigraph":true,"graph":{},\n"nodes":')
        _write_list(file, ({"id": node.id} | _fields(node, _NODE_FIELDS) for node in nodes))
        file.write(',\n"edges":')
        _write_list(file, map(_edge_fields, edges))
        file.write("}\n")


class _Document:
    """The file's outer object. Its members are left undecoded, so that their lines can be found."""

    def __init__(self, source: InputFile) -> None:
        self._source = source
        self._data = source.path.read_bytes().removeprefix(codecs.BOM_UTF8)
        if b"NaN" in self._data or b"Infinity" in self._data:
            self._data = _NOT_FINITE.sub(
                lambda found: b'{"$float":"%s"}' % found[1] if found[1] else found[0], self._data
            )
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

    def take_flag(self, name: str) -> bool | None:
        flag = msgspec.json.decode(self.members.pop(name, b"null"))
        if not isinstance(flag, bool | None):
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
    return whole(_hashable(fields.pop(name)))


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


def _edge_fields(edge: Edge) -> dict[str, Any]:
    key = {"key": multigraph_key(edge)} if edge.key else {}
    return {"source": edge.source, "target": edge.target, **key, **_fields(edge, _EDGE_FIELDS)}


def _write_list(file: TextIO, members: Iterable[dict[str, Any]]) -> None:
    file.write("[")
    for index, member in enumerate(members):
        file.write((",\n" if index else "\n") + json_text(member))
    file.write("\n]")
