"""How Cypher reads the labels and properties of stored nodes and edges.

`shared.labels` says how they are stored. This module adds one rule. A node that has a *name*, which
is an id that a caller chose, also answers to the keys that the rest of the API uses: if it has no
property `id`, `type` or `labels`, those read its id, its first label and its further labels. So
does `type` on an edge between two such nodes. A node whose id Cypher generated has only the
properties that it was given, as in Neo4j.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any
from uuid import uuid4

from msgspec import Struct, field, msgpack

from ....shared.labels import FURTHER_LABELS, is_label_list, without_labels
from ....shared.properties import Properties, unpack
from ...graph.node_indexes import property_reader

API_KEYS = ("id", "type", "labels")
"""The keys that a named node answers to. To hide one, it stores null as `property.KEY`."""

_GENERATED = "-8c1f-"  # the third group of a UUID of version 8, whose layout is the maker's own


class _Labelling(Struct, gc=False):
    type: Any = None
    labels: Any = None
    further: Any = field(default=None, name=FURTHER_LABELS)


_read_labelling = msgpack.Decoder(_Labelling).decode


def generate_id() -> str:
    """Returns a new UUID that `is_generated` recognises."""
    random = str(uuid4())
    return random[:13] + _GENERATED + random[19:]


def is_generated(id: str) -> bool:
    return len(id) == 36 and id.startswith(_GENERATED, 13)


def labels_in(packed: bytes) -> Sequence[str]:
    """Returns the labels of a node with these packed properties."""
    found = _read_labelling(packed)
    first = (found.type,) if type(found.type) is str else ()
    further = found.labels if found.further is None else found.further
    if further is None or not is_label_list(further):
        return first
    return list(dict.fromkeys([*first, *further]))


def properties_in(packed: bytes, is_node: bool = True) -> Properties:
    """Returns the properties that `properties()` lists, with their values as they are stored."""
    ordinary = without_labels(unpack(packed), is_node)
    return {key: value for key, value in ordinary.items() if value is not None}


@lru_cache(1024)
def node_reader(key: str) -> Callable[[str, bytes], Any]:
    """Returns a function that reads one property, given a node's id and packed properties."""
    read = property_reader(key)
    if key not in API_KEYS:
        return lambda id, packed: read(packed).value

    def read_api_key(id: str, packed: bytes) -> Any:
        if b"property." in packed or b"cypher." in packed:
            stored = unpack(packed)
            is_hidden = f"property.{key}" in stored
            if (value := without_labels(stored).get(key)) is not None or is_hidden:
                return value
        value = read(packed).value
        if not is_generated(id):
            return id if value is None and key == "id" else value
        holds_labels = type(value) is str if key == "type" else is_label_list(value)
        return None if holds_labels and key != "id" else value

    return read_api_key


def edge_property(key: str, source: str, target: str, packed: bytes) -> Any:
    """Reads one property of the edge between the nodes with these ids."""
    if key != "type":
        return property_reader(key)(packed).value
    return node_reader(key)(target if is_generated(target) else source, packed)
