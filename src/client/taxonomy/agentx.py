"""Converts to and from the JSON that AgentX uses in its files and routes.

An optional key with no value is left out, and is never null.
"""

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from ...shared.contracts.taxonomy_records import (
    MAX_CLASSIFIED_CHARS,
    Axis,
    LedgerEntry,
    TaxonomyNode,
    TaxonomySchema,
)
from ...shared.errors import InvalidRequest
from ...shared.limits import MAX_NAME_CHARS
from ...shared.taxonomy import is_id
from ...shared.times import parse_time
from .parsing import checked, fields_of, items_of, path_axes_of, texts_of

Json = dict[str, Any]


def _keys(same: str, **renamed: str) -> dict[str, str]:
    return {name: name for name in same.split()} | renamed


_SCHEMA = _keys("version levels", leaf_input="leafInput", leaf_output="leafOutput")
_LEVEL = _keys("id axes description")
_AXIS = _keys("name type values optional description", ref_level="refLevel")
_NODE = _keys("id level axes", parent_id="parentId", created_at="createdAt", created_by="createdBy")
_LINE = _keys(
    "",
    time="ts",
    fingerprint="msgHash",
    agent="agentId",
    **_keys("channel sender path"),
    axes="proposedAxes",
    **_keys("leaf source status confidence"),
    text="preview",
)
_EXACT_ID = "exactId"  # AgentX ignores the keys that it does not know
_CACHED = _keys("fingerprint path leaf", time="updatedAt")


def read_schema(given: object) -> TaxonomySchema:
    """Reads a schema. Unknown keys are refused, so that a misspelt `optional` is noticed."""
    schema = fields_of(given, _SCHEMA, closed=True)
    levels = [fields_of(it, _LEVEL, closed=True) for it in items_of(schema.get("levels"), "levels")]
    for level in levels:
        level["axes"] = [*map(_read_axis, items_of(level.get("axes", []), "axes"))]
    leaves = {
        key: _read_axis(schema[key]) for key in ("leaf_input", "leaf_output") if key in schema
    }
    return checked(schema | leaves | {"levels": levels}, TaxonomySchema)


def _read_axis(given: object) -> Json:
    axis = fields_of(given, _AXIS, closed=True)
    return axis | {"type": str(axis.get("type", "enum" if "values" in axis else "free")).lower()}


def read_node(given: object) -> TaxonomyNode:
    node = fields_of(given, _NODE)
    node["axes"] = texts_of(node.get("axes", {}))
    if "created_at" in node:
        node["created_at"] = _read_time(node["created_at"])
    return checked(node, TaxonomyNode)


def read_exact_id(given: object) -> str | None:
    """Returns the original id that `Spelling` saved in a node when it changed the id, if any."""
    exact = given.get(_EXACT_ID) if isinstance(given, dict) else None
    return (
        exact if isinstance(exact, str) and is_id(exact) and len(exact) <= MAX_NAME_CHARS else None
    )


def read_line(given: object) -> LedgerEntry:
    return _read_entry(fields_of(given, _LINE))


def read_cached(given: object) -> LedgerEntry:
    return _read_entry(fields_of(given, _CACHED) | {"source": "cache", "status": "approved"})


def _read_entry(line: Json) -> LedgerEntry:
    line["time"] = _read_time(line["time"]) if "time" in line else datetime.now(UTC)
    line["axes"] = path_axes_of(line.get("axes", {}))
    line["leaf"] = texts_of(line.get("leaf", {}))
    line["confidence"] = share_of(line.get("confidence"))
    for key in line.keys() & {"fingerprint", "source", "status"}:
        line[key] = str(line[key]).strip().lower()
    for key in line.keys() & {"agent", "channel", "sender", "text"}:
        line[key] = str(line[key])[:MAX_CLASSIFIED_CHARS]
    return checked(line, LedgerEntry)


def share_of(confidence: object) -> float | None:
    """Returns a confidence if it is a number from 0 to 1, and otherwise None."""
    try:
        share = msgspec.convert(confidence, float, strict=False)
    except ValueError:
        return None
    return share if 0 <= share <= 1 else None


def _read_time(given: object) -> datetime:
    try:
        return parse_time(str(given))
    except InvalidRequest:
        raise ValueError(f"{given!r} is not a time such as 2026-04-30T17:05:00.000Z") from None


def write_schema(schema: TaxonomySchema) -> Json:
    written = _write(schema, _SCHEMA)
    written["levels"] = [
        _write(level, _LEVEL) | {"axes": [*map(_write_axis, level.axes)]} for level in schema.levels
    ]
    return {key: _write_axis(it) if isinstance(it, Axis) else it for key, it in written.items()}


def _write_axis(axis: Axis) -> Json:
    return {key: value for key, value in _write(axis, _AXIS).items() if value is not False}


def write_node(node: TaxonomyNode) -> Json:
    return _write(node, _NODE) | {"parentId": node.parent_id}


def respelt_node(
    node: TaxonomyNode, schema: TaxonomySchema, spell: Callable[[str], str]
) -> TaxonomyNode:
    """Returns a node with `spell` applied to every id in it."""
    axes = (axis for level in schema.levels if level.id == node.level for axis in level.axes)
    refs = {
        it.name: spell(node.axes[it.name])
        for it in axes
        if it.type == "ref" and it.name in node.axes
    }
    parent = node.parent_id and spell(node.parent_id)
    return replace(node, id=spell(node.id), parent_id=parent, axes=node.axes | refs)


def respelt_line(entry: LedgerEntry, spell: Callable[[str], str]) -> LedgerEntry:
    """Returns a ledger line with `spell` applied to every id in it."""
    axes = {spell(id): given for id, given in entry.axes.items()}
    return replace(entry, path=[*map(spell, entry.path)], axes=axes)


class Spelling:
    """Writes ids in a form that AgentX accepts.

    The releases of AgentX whose schema has version 1 fail on a dot in an id. For those, a dot is
    written as a dash, and the node keeps its original id under an extra key.
    """

    def __init__(self, schema: TaxonomySchema, nodes: Iterable[TaxonomyNode]) -> None:
        self._schema = schema
        self.exact = {node.id: node.id for node in nodes}
        """The original ids, by the ids as they are written."""
        self._written: dict[str, str] = {}
        for id in [id for id in self.exact if self.spell(id) != id]:
            written = self.spell(id)
            while written in self.exact:
                written += "_"
            self.exact[written], self._written[id] = id, written

    def spell(self, id: str) -> str:
        return id if self._schema.version > 1 else self._written.get(id, id.replace(".", "-"))

    def write_node(self, node: TaxonomyNode) -> Json:
        exact = {_EXACT_ID: node.id} if node.id in self._written else {}
        return write_node(respelt_node(node, self._schema, self.spell)) | exact

    def write_line(self, entry: LedgerEntry) -> Json:
        return _write(respelt_line(entry, self.spell), _LINE)

    def write_cached(self, entry: LedgerEntry) -> Json:
        return _write(respelt_line(entry, self.spell), _CACHED)


def _write(record: msgspec.Struct, keys: Mapping[str, str]) -> Json:
    values = ((key, getattr(record, field)) for field, key in keys.items())
    return {
        key: _write_time(value) if isinstance(value, datetime) else value
        for key, value in values
        if value is not None
    }


def _write_time(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
