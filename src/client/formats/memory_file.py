"""Reads and writes `memory.jsonl`, the file of MCP's reference memory server.

Servers that share such a file can corrupt it, and it is often a user's only copy. So a line that
cannot be read is reported and skipped, whereas other formats refuse the whole file.
"""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from ...shared.contracts.entities import Entity, Knowledge, Relation
from ...shared.contracts.events import PutEdge, PutNode
from ...shared.contracts.memory import FACT_PREFIX
from ...shared.contracts.records import Edge, Node
from ...shared.entities import model
from ...shared.entities.pages import PAGE_PREFIX
from ...shared.errors import LimitExceeded
from ...shared.limits import KIB
from ...shared.properties import Properties
from .files import InputFile, OutputFile, locate
from .items import Item, quote
from .memory_copy import MemoryCopy
from .values import json_text

_HEAD_BYTES = 4 * KIB  # how much of a file is examined to recognise the format
_MAX_LISTED_FAULTS = 50  # lines reported one by one; the rest are counted

_FORMAT_KEY = re.compile(
    rb'"(?:format|directed|nodes|edges|links)"\s*:'
    rb'|(?P<memory>"type"\s*:\s*"(?:entity|relation)"|"(?:entity|relation)Type"\s*:)',
    re.IGNORECASE,
)
_BLANKS = re.compile(r"[\s\ufeff]*")  # files that were joined keep their byte order marks
_FIELDS = {"entity": Entity.__struct_encode_fields__, "relation": Relation.__struct_encode_fields__}

# The standard library's decoder is used because it says where a value ends, and msgspec's does not.
_decode_at = json.JSONDecoder().raw_decode


def is_memory_file(path: Path) -> bool:
    """Returns whether a JSON file is a memory file, going by its content or else by its name."""
    if path.suffix.lower() not in (".json", ".jsonl"):
        return False
    try:
        head = b""
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(_HEAD_BYTES)
    except OSError:
        return False  # whichever format reads it will say why
    if key := _FORMAT_KEY.search(head):
        return bool(key["memory"])
    return path.stem.lower().rpartition(".")[2] == "memory"


def read(source: InputFile) -> Iterator[Item]:
    knowledge = _Reader(source).read()
    source.line = None
    edits = MemoryCopy().merge(knowledge).edits
    yield from (Node(it.id, it.properties) for it in edits if isinstance(it, PutNode))
    yield from (
        Edge(it.source, it.target, it.properties) for it in edits if isinstance(it, PutEdge)
    )


def write(destination: OutputFile, nodes: Iterable[Node], edges: Iterable[Edge]) -> None:
    edges = [*edges]
    copy = MemoryCopy(nodes, edges)
    knowledge = copy.knowledge()
    kinds = ("entity", knowledge.entities), ("relation", knowledge.relations)
    with destination.open(destination.path) as file:
        for kind, records in kinds:
            for record in msgspec.to_builtins(records):
                file.write(model.with_surrogates(json_text({"type": kind} | record)) + "\n")
    ends = {end for edge in edges for end in (edge.source, edge.target)}
    unfit = [
        id for id, node in copy.nodes.items() if not (_fits(id, node) and (node or id in ends))
    ]
    facts = {id for id in unfit if id.startswith(FACT_PREFIX)}
    if facts:
        destination.warn(
            "facts are written as observations, with no dates, keys or sources; those that do not"
            " hold now, or are about no entity, are left out"
        )
    partial = [id for id in unfit if id not in facts]
    if partial:
        destination.warn(
            "an entity has only a type and observations; nodes that are left out in part or"
            f" in whole: {len(partial):,}, as {quote(partial[0])}"
        )
    whole = sum(
        source in facts or _edge_fits(label, edge)
        for (source, _, label), edge in copy.edges.items()
    )
    if count := len(edges) - whole:
        destination.warn(
            f"a relation has only a type; edges whose other properties are left out: {count:,}"
        )


def _fits(id: str, node: Properties) -> bool:
    """Returns whether a node can be written as an entity without losing anything."""
    shown = {"type", "observations", "continued"}
    if node.get("name") == model.name_of(id, node):
        shown.add("name")
    intact = node.get("observations", []) == model.observations_in(node)
    return id.startswith(PAGE_PREFIX) or (intact and node.keys() <= shown)


def _edge_fits(label: str, edge: Properties) -> bool:
    return edge.keys() <= {"type", "order", *model.naming(label, model.name_of(label, edge))}


class _Reader:
    def __init__(self, source: InputFile) -> None:
        self._source = source
        self._entities: dict[str, Entity] = {}
        self._known: dict[str, set[str]] = {}  # the observations of each name that has recurred
        self._relations: list[Relation] = []
        self._faults: list[tuple[int | None, str]] = []

    def read(self) -> Knowledge:
        source = self._source
        for number, text in source.lines():
            source.line = number
            self._read_line(model.without_surrogates(text))
        if self._faults and not (self._entities or self._relations):
            source.line, fault = self._faults[0]
            raise ValueError(
                f"{fault}, and no other line holds an entity or a relation; a memory file has one"
                ' on each line, such as {"type":"entity","name":"Ann","entityType":"person"}'
            )
        for line, fault in self._faults[:_MAX_LISTED_FAULTS]:
            source.on_warning(f"{locate(source.path, line)}: left out: {fault}")
        if unlisted := len(self._faults[_MAX_LISTED_FAULTS:]):
            source.on_warning(
                f"{locate(source.path)}: more that is left out, by line: {unlisted:,}"
            )
        return Knowledge([*self._entities.values()], self._relations)

    def _read_line(self, text: str) -> None:
        """Reads one line. It has several objects if a file with no final newline was appended
        to."""
        end = 0
        while (start := _past_blanks(text, end)) < len(text):
            try:
                value, end = _decode_at(text, start)
            except (ValueError, RecursionError):
                value = None
            if not isinstance(value, dict):
                self._fault(f"{quote(text[start:].strip())} is not a JSON object")
                return
            try:
                self._take(value)
            except msgspec.ValidationError as error:
                self._fault(f"this is not a valid {value['type']}: {error}")
            except LimitExceeded as error:
                raise ValueError(error) from None

    def _take(self, record: dict[str, Any]) -> None:
        kind = str(record.get("type", "")).strip().lower()
        if kind not in _FIELDS:
            self._fault(f"the 'type' is {quote(kind)}, not 'entity' or 'relation'")
            return
        fields = {key: record[key] for key in _FIELDS[kind] if key in record}
        if kind == "entity":
            fields["observations"] = record.get("observations") or []
            entity = msgspec.convert({"entityType": ""} | fields, Entity)
            model.check_sizes([entity.name, entity.entity_type, *entity.observations])
            self._add(entity)
        else:
            relation = msgspec.convert(fields, Relation)
            model.check_sizes(fields.values())
            self._relations.append(relation)
        for key in sorted(record.keys() - fields.keys() - {"type"}):
            self._source.warn(f"the field {quote(key)} is left out of every {kind}")

    def _add(self, entity: Entity) -> None:
        first = self._entities.setdefault(entity.name, entity)
        if first is entity:
            return
        if entity.name not in self._known:
            self._known[entity.name] = set(first.observations)
        known = self._known[entity.name]
        first.observations += [text for text in entity.observations if text not in known]
        known.update(entity.observations)
        first.entity_type = first.entity_type or entity.entity_type
        if entity.entity_type not in ("", first.entity_type):
            self._fault(
                f"the type {quote(entity.entity_type)}, as an earlier line makes"
                f" {quote(entity.name)} a {quote(first.entity_type)}; the observations are merged"
            )

    def _fault(self, message: str) -> None:
        self._faults.append((self._source.line, message))


def _past_blanks(text: str, start: int) -> int:
    blanks = _BLANKS.match(text, start)
    assert blanks
    return blanks.end()
