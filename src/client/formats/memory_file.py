"""`memory.jsonl`, the file of MCP's reference memory server.

Servers that share one such file can tear it, and it is often a user's only copy. So a line that
cannot be read is reported and passed over, where other formats refuse the file.
"""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from ...shared.contracts.records import Edge, Node
from ...shared.entities import model as model
from ...shared.entities.draft import Draft
from ...shared.entities.model import Entity, Knowledge, Relation
from ...shared.entities.view import MemoryView
from ...shared.errors import LimitExceeded
from ...shared.limits import KIB
from .files import Destination, Source, locate
from .items import Item, quote
from .values import json_text

_HEAD_BYTES = 4 * KIB  # what is looked at to tell this format from the others in JSON
_MAX_LISTED_FAULTS = 50  # lines reported one by one; the rest are counted

_TELLING_KEY = re.compile(
    rb'"(?:format|directed|nodes|edges|links)"\s*:'
    rb'|(?P<memory>"type"\s*:\s*"(?:entity|relation)"|"(?:entity|relation)Type"\s*:)',
    re.IGNORECASE,
)
_BLANKS = re.compile(r"[\s\ufeff]*")  # files that were joined keep their byte order marks
_ENTITY_KEYS = {"type", *Entity.__struct_encode_fields__}
_RELATION_KEYS = {"type", *Relation.__struct_encode_fields__}

# Unlike msgspec's, it says where a value ends.
_decode_at = json.JSONDecoder().raw_decode


def is_memory_file(path: Path) -> bool:
    """Two other formats have its suffixes. What a file holds decides, or else its name."""
    if path.suffix.lower() not in (".json", ".jsonl"):
        return False
    try:
        head = b""
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(_HEAD_BYTES)
    except OSError:
        return False  # whichever format reads it will say why
    if key := _TELLING_KEY.search(head):
        return bool(key["memory"])
    return path.stem.lower().rpartition(".")[2] == "memory"


def read(source: Source) -> Iterator[Item]:
    knowledge = _Reader(source).read()
    source.line = None
    draft, view = Draft(MemoryView()), MemoryView()
    draft.merge(knowledge)
    view.apply(draft.edits)
    yield from (Node(id, properties) for id, properties in view.nodes.items())
    yield from (Edge(*key[:2], properties) for key, properties in view.edges.items())


def write(destination: Destination, nodes: Iterable[Node], edges: Iterable[Edge]) -> None:
    view = MemoryView(nodes, edges)
    knowledge = view.everything()
    kinds = ("entity", knowledge.entities), ("relation", knowledge.relations)
    with destination.open(destination.path) as file:
        for kind, records in kinds:
            for record in msgspec.to_builtins(records):
                file.write(model.with_surrogates(json_text({"type": kind} | record)) + "\n")
    partial = [
        id
        for id, node in view.nodes.items()
        if not (model.shows_all_of(id, node) and (node or view.edges_at(id)))
    ]
    if partial:
        destination.warn(
            "an entity has only a type and observations; nodes that are left out in part or"
            f" in whole: {len(partial):,}, as {quote(partial[0])}"
        )
    if count := sum(not model.shows_all_of_edge(*edge) for edge in view.edges.items()):
        destination.warn(
            f"a relation has only a type; edges whose other properties are left out: {count:,}"
        )


class _Reader:
    def __init__(self, source: Source) -> None:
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
            raise ValueError(f"{fault}, and no other line holds an entity or a relation")
        for line, fault in self._faults[:_MAX_LISTED_FAULTS]:
            source.on_warning(f"{locate(source.path, line)}: left out: {fault}")
        if unlisted := len(self._faults[_MAX_LISTED_FAULTS:]):
            source.on_warning(
                f"{locate(source.path)}: more that is left out, by line: {unlisted:,}"
            )
        return Knowledge([*self._entities.values()], self._relations)

    def _read_line(self, text: str) -> None:
        """A line has several objects if a file with no final newline was appended to."""
        end = 0
        while (start := _past_blanks(text, end)) < len(text):
            try:
                value, end = _decode_at(text, start)
            except (ValueError, RecursionError):
                value = None
            if not isinstance(value, dict):
                self._fault(f"{quote(text[start:].strip())} is no valid JSON object")
                return
            try:
                self._take(value)
            except msgspec.ValidationError as error:
                self._fault(f"this is no valid {value['type']}: {error}")
            except LimitExceeded as error:
                raise ValueError(error) from None

    def _take(self, record: dict[str, Any]) -> None:
        kind = str(record.get("type", "")).strip().lower()
        if kind == "entity":
            observations = {"observations": record.get("observations") or []}
            entity = msgspec.convert({"entityType": ""} | record | observations, Entity)
            entity.check()
            self._add(entity)
        elif kind == "relation":
            relation = msgspec.convert(record, Relation)
            relation.check()
            self._relations.append(relation)
        else:
            self._fault(f"the 'type' is {quote(kind)}, not 'entity' or 'relation'")
            return
        for key in sorted(record.keys() - (_ENTITY_KEYS if kind == "entity" else _RELATION_KEYS)):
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
