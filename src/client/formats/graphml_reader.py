"""Reads GraphML in one pass, including the labels of Neo4j, TinkerPop and yEd.

A DOCTYPE is refused as soon as it starts. Entities can be declared nowhere else, so none is ever
expanded or fetched.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat

import msgspec

from ...shared.contracts.records import Edge, Node
from ...shared.limits import MAX_NAME_CHARS
from .files import InputFile
from .graphml_writer import EXTENSION_NAMESPACE, NAMESPACE
from .items import Item, arcs, labelled, quote
from .values import untag

_CHUNK_BYTES = 1 << 20
_YED_LABELS = {f"http://www.yworks.com/xml/graphml {kind}Label" for kind in ("Node", "Edge")}
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_PARSERS: dict[str, Callable[[str], Any]] = {
    "boolean": lambda text: _BOOLEANS[text.strip().lower()],
    "byte": int,
    "short": int,
    "int": int,
    "integer": int,
    "long": int,
    "float": float,
    "double": float,
    "string": str,
    "json": lambda text: untag(msgspec.json.decode(text)),
}


@dataclass(slots=True)
class _Element:
    name: str
    attributes: dict[str, str]
    line: int
    text: list[str] = field(default_factory=list)
    properties: dict[str, Any] = field(default_factory=dict)
    has_markup: bool = False
    caption: str = ""
    """The text that yEd draws on it."""

    def require(self, attribute: str) -> str:
        if attribute not in self.attributes:
            raise ValueError(f"<{self.name}> has no {attribute!r}")
        return self.attributes[attribute]


@dataclass
class _Key:
    name: str
    type: str

    def parse(self, text: str) -> Any:
        try:
            return _PARSERS[self.type](text)
        except (KeyError, ValueError, msgspec.DecodeError):
            problem = f"{quote(self.name)} is declared {quote(self.type)} but holds {quote(text)}"
            raise ValueError(problem) from None


def read(source: InputFile) -> Iterator[Item]:
    reader = _Reader(source)
    position = 0
    with source.path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            yield from reader.feed(chunk)
            position += len(chunk)
            source.reach(position)
    yield from reader.feed(b"")


class _Reader:
    def __init__(self, source: InputFile) -> None:
        self._source = source
        self._open: list[_Element] = []
        self._keys: dict[tuple[str, str], _Key] = {}  # by kind of element and id
        self._defaults: dict[str, dict[str, Any]] = {"node": {}, "edge": {}}
        self._directed: list[bool] = []
        self._has_graph = False
        # In a file that Epigraph wrote, `labelV` and `labelE` are plain properties.
        self._is_ours = False
        self._ready: list[tuple[int, Item]] = []
        self._parser = expat.ParserCreate(namespace_separator=" ")
        self._parser.buffer_text = True
        self._parser.StartDoctypeDeclHandler = self._refuse_doctype
        self._parser.StartNamespaceDeclHandler = self._note_namespace
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._text

    def feed(self, chunk: bytes) -> Iterator[Item]:
        """Parse more of the file. An empty chunk ends it."""
        try:
            self._parser.Parse(chunk, not chunk)
        except expat.ExpatError as error:
            self._source.line = error.lineno
            raise ValueError(f"malformed XML: {expat.ErrorString(error.code)}") from None
        except LookupError as error:  # the declared encoding is unknown
            raise ValueError(error) from None
        for line, item in self._ready:
            self._source.line = line
            yield item
        self._ready.clear()

    def _refuse_doctype(self, *_: object) -> None:
        self._source.line = self._parser.CurrentLineNumber
        raise ValueError("a DOCTYPE is not allowed, as it can declare entities; remove it")

    def _note_namespace(self, _: str, uri: str) -> None:
        self._is_ours |= uri == EXTENSION_NAMESPACE

    def _text(self, text: str) -> None:
        if self._open[-1].name in ("data", "default", "caption"):
            self._open[-1].text.append(text)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._source.line = line = self._parser.CurrentLineNumber
        element = _Element(name.removeprefix(NAMESPACE + " "), attributes, line)
        if not self._open:
            if element.name != "graphml":
                raise ValueError(f"not GraphML: the root element is {quote(element.name)}")
        elif self._open[-1].name in ("data", "default", "caption", ""):
            self._open[-1].has_markup = True
            element.name = "caption" if name in _YED_LABELS else ""  # it is part of a value
        elif element.name == "key":
            self._declare(element)
        elif element.name == "graph":
            self._enter_graph(element)
        elif element.name == "hyperedge":
            raise ValueError("hyperedges are not supported")
        elif element.name in ("node", "edge"):
            if not self._directed:
                raise ValueError(f"<{element.name}> is outside any <graph>")
        elif element.name not in ("data", "default"):
            self._source.warn(f"{quote(element.name)} elements are left out")
        self._open.append(element)

    def _end(self, _: str) -> None:
        element = self._open.pop()
        self._source.line = element.line
        if element.name in ("data", "default"):
            self._store(element, self._open[-1])
        elif element.name == "graph":
            self._directed.pop()
        elif element.name == "caption":
            owner = next(
                (it for it in reversed(self._open) if it.name in ("node", "edge")), element
            )
            owner.caption = owner.caption or "".join(element.text).strip()
        elif element.name == "node":
            properties = self._node_properties(element)
            self._ready.append((element.line, Node(element.require("id"), properties)))
        elif element.name == "edge":
            self._finish_edge(element)

    def _declare(self, key: _Element) -> None:
        attributes = key.attributes
        declared = attributes.get("attr.type", "string").lower()
        declared = "json" if "attr.list" in attributes else declared  # as Neo4j writes a list
        declared = attributes.get(f"{EXTENSION_NAMESPACE} encoding", declared)
        id = key.require("id")
        name = attributes.get("attr.name", attributes.get("yfiles.type", id))
        if declared not in _PARSERS:
            self._source.warn(
                f"{quote(name)} has the unknown type {quote(declared)}, and is read as text"
            )
        # Neo4j gives a key for nodes and one for edges the same id.
        self._keys[attributes.get("for", "all"), id] = self._keys["all", id] = _Key(
            name, declared if declared in _PARSERS else "string"
        )

    def _enter_graph(self, graph: _Element) -> None:
        if self._directed:
            self._source.warn("nested graphs are flattened")
        elif self._has_graph:
            raise ValueError("the file holds a second graph; give each graph its own file")
        self._has_graph = True
        default = graph.attributes.get("edgedefault", "directed").lower()
        if default not in ("directed", "undirected"):
            raise ValueError(f"edgedefault must be directed or undirected, not {quote(default)}")
        self._directed.append(default == "directed")

    def _store(self, value: _Element, owner: _Element) -> None:
        key_id = value.require("key") if value.name == "data" else owner.require("id")
        key = self._keys.get((owner.name, key_id)) or self._keys.get(("all", key_id))
        if key is None:
            raise ValueError(f"no <key> above declares {quote(key_id)}")
        text = "".join(value.text)
        if value.has_markup:
            self._source.warn(f"{quote(key.name)} is left out but for labels: it holds markup")
        elif key.type != "string" and not text.strip():
            return
        elif owner.name == "key":
            for kind, defaults in self._defaults.items():
                if owner.attributes.get("for", "all") in (kind, "all"):
                    defaults[key.name] = key.parse(text)
        elif owner.name not in ("node", "edge"):
            self._source.warn(f"{quote(key.name)} is left out: it belongs to no node or edge")
        elif key.name in owner.properties:
            raise ValueError(f"this <{owner.name}> has two values for {quote(key.name)}")
        else:
            owner.properties[key.name] = key.parse(text)

    def _finish_edge(self, edge: _Element) -> None:
        directed = self._directed[-1]
        if "directed" in edge.attributes:
            directed = _Key("directed", "boolean").parse(edge.attributes["directed"])
        if "id" in edge.attributes:
            self._source.multigraph = True
            self._source.warn("edge ids are left out: an edge is known by its ends, type and key")
        properties = self._properties(edge)
        label = edge.attributes.get("label") or (
            None if self._is_ours else properties.pop("labelE", None)
        )
        if label and label == properties.get("label"):  # Neo4j writes it twice
            del properties["label"]
        if "type" not in properties and len(edge.caption) <= MAX_NAME_CHARS:
            label = label or edge.caption
        ends = edge.require("source"), edge.require("target")
        key = edge.attributes.get(f"{EXTENSION_NAMESPACE} key", "")
        whole = Edge(*ends, labelled(properties, [str(label)] if label else []), key)
        self._ready += [(edge.line, arc) for arc in arcs(whole, directed)]

    def _node_properties(self, node: _Element) -> dict[str, Any]:
        properties = self._properties(node)
        if written := node.attributes.get("labels"):  # by Neo4j, as :Person:Actor
            if properties.get("labels") == written:
                del properties["labels"]
            return labelled(properties, [*filter(None, written.split(":"))])
        label = None if self._is_ours else properties.pop("labelV", None)
        return labelled(properties, str(label).split("::") if label else [])

    def _properties(self, element: _Element) -> dict[str, Any]:
        caption = {"label": element.caption} if element.caption else {}
        return self._defaults[element.name] | caption | element.properties
