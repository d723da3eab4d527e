"""Writes GraphML. A value that GraphML has no type for is written as JSON, and declared as such."""

import re
from collections.abc import Iterable
from typing import Any

from ...shared.contracts.records import Edge, Node
from .files import OutputFile
from .items import Item, quote
from .values import json_text, tag

NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
EXTENSION_NAMESPACE = "urn:epigraph:graphml"

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_LONG_RANGE = range(-(2**63), 2**63)


def write(destination: OutputFile, nodes: Iterable[Node], edges: Iterable[Edge]) -> None:
    keys: dict[tuple[str, str, str], str] = {}

    def element(kind: str, attributes: str, item: Item) -> str:
        data = []
        for name, value in item.properties.items():
            value_type, text = _typed_text(value)
            key = keys.setdefault((kind, name, value_type), f"d{len(keys)}")
            data.append(f'<data key="{key}">{text}</data>')
        return f"    <{kind} {attributes}>{''.join(data)}</{kind}>\n"

    # Keys must be declared before the body, and are known only once the body has been built.
    body = [element("node", f"id={_attribute(node.id)}", node) for node in nodes]
    for edge in edges:
        ends = f"source={_attribute(edge.source)} target={_attribute(edge.target)}"
        if edge.key:
            ends += f" epigraph:key={_attribute(edge.key)}"
        body.append(element("edge", ends, edge))

    with destination.open(destination.path) as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
        file.write(f'<graphml xmlns="{NAMESPACE}" xmlns:epigraph="{EXTENSION_NAMESPACE}">\n')
        file.writelines(_declaration(key, *meaning) for meaning, key in keys.items())
        file.write('  <graph edgedefault="directed">\n')
        file.writelines(body)
        file.write("  </graph>\n</graphml>\n")


def _declaration(key: str, kind: str, name: str, value_type: str) -> str:
    declared = '"string" epigraph:encoding="json"' if value_type == "json" else f'"{value_type}"'
    return f'  <key id="{key}" for="{kind}" attr.name={_attribute(name)} attr.type={declared}/>\n'


def _typed_text(value: Any) -> tuple[str, str]:
    from xml.sax.saxutils import escape  # slow to import, as it brings urllib and ssl

    match value:
        case bool():
            return "boolean", json_text(value)
        case int() if value in _LONG_RANGE:
            return "long", str(value)
        case float():
            return "double", repr(value).replace("nan", "NaN").replace("inf", "Infinity")
        case str() if not _NOT_XML.search(value):
            return "string", escape(value, {"\r": "&#13;"})
    text = _NOT_XML.sub(lambda found: f"\\u{ord(found[0]):04x}", json_text(tag(value)))
    return "json", escape(text)


def _attribute(text: str) -> str:
    from xml.sax.saxutils import quoteattr

    if _NOT_XML.search(text):
        raise ValueError(f"XML cannot hold a character of {quote(text)}; use the epigraph format")
    return quoteattr(text)
