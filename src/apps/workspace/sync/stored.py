"""How documents lie in the agent's graph.

    @workspace/<path>    a WorkspaceFile, whose `parts` are text and slots, in order
    any id               a Lesson or a Note, which fills a slot and cites its file and line

An entry's text is in its own node alone, so to change, remove or purge that node changes the file.
Text that a person did not type is escaped when it fills a slot.
"""

from collections import defaultdict
from typing import Any, NamedTuple
from uuid import uuid4

import msgspec
from msgspec import Struct

from ....client.api.graph import Graph
from ....client.api.modes import Blocking
from ....shared.contracts.records import Node
from ....shared.errors import Conflict, InvalidRequest
from .. import generated, layout, markdown
from ..entries import Entry, entries_in
from ..folder import digest, lines_of, normalised, redacted, text_of
from ..replacing import Changed
from .merge import align
from .run import CAUSE

FILE, LESSON, NOTE = "WorkspaceFile", "Lesson", "Note"

_PREFIX = "@workspace/"


class Slot(Struct, array_like=True):
    id: str
    marker: str
    typed: str
    """Marks the text that a person last typed here."""


class Stored(NamedTuple):
    """A document as the daemon has it."""

    text: str
    node: Node | None
    filled: list[tuple[Slot, str]]
    is_as_typed: bool
    removed: list[Slot]
    """Those whose node is gone."""


class StoredDocuments:
    """All of a workspace's documents in the graph."""

    def __init__(self, graph: Graph[Blocking]) -> None:
        self._graph = graph
        files = {node.id: node for node in graph.find(FILE) if node.id.startswith(_PREFIX)}
        self.files = {id.removeprefix(_PREFIX): node for id, node in files.items()}
        self._entries = {
            node.id: node
            for node in graph.find(LESSON) + graph.find(NOTE)
            if isinstance(text := node.properties.get("text"), str) and text.strip()
        }

    def new_lessons(self) -> list[str]:
        """The ids of those that the agent has added, which are in no file yet."""
        parts = (node.properties.get("parts") for node in self.files.values())
        slots = (slot for each in parts if isinstance(each, list) for slot in each)
        placed = {str(slot[0]) for slot in slots if isinstance(slot, list) and slot}
        lessons = (id for id, node in self._entries.items() if node.properties["type"] == LESSON)
        return [id for id in lessons if id not in placed]

    def read(self, path: str, added: list[str]) -> Stored:
        node = self.files.get(path)
        try:
            parts = msgspec.convert(node.properties.get("parts") if node else [], list[str | Slot])
        except ValueError as error:
            raise InvalidRequest(f"the node {_PREFIX}{path} is damaged ({error})") from None
        pieces, filled, removed, is_as_typed = [], [], [], True
        typed = "".join(part if isinstance(part, str) else "- entry\n" for part in parts)
        if added and any("date" in it.labels for it in entries_in(f"{typed}- new\n")[-1:]):
            parts.append("\n# Other lessons\n\n")  # or they would seem to be part of the last
        for part in (*parts, *(Slot(id, "- ", "") for id in added)):
            if isinstance(part, str):
                pieces.append(part)
            elif entry := self._entries.get(part.id):
                text = entry.properties["text"]
                if _mark(text) != part.typed:
                    text, is_as_typed = markdown.escaped(text), False
                pieces.append(f"{part.marker}{text}\n")
                filled.append((part, text))
            else:
                removed.append(part)
        text = generated.split(normalised(redacted("".join(pieces)).replace("\0", ""))).typed
        return Stored(text, node, filled, is_as_typed and not removed, removed)

    def as_typed(self, slot: Slot) -> str:
        """From the node's history. Empty if no person typed it, or if it was purged."""
        revisions = self._graph.history(slot.id) if slot.typed else []
        states = (state for revision in revisions for state in (revision.before, revision.after))
        texts = (str((state or {}).get("text")) for state in states)
        return next((f"{slot.marker}{text}\n" for text in texts if _mark(text) == slot.typed), "")

    def write(self, path: str, stored: Stored, text: str) -> bool:
        """All or nothing. Raises `Changed` if the agent was quicker; False if nothing differs."""
        kind, lines = _kind_of_entries(path), lines_of(text)
        entries = entries_in(text) if kind else []
        parts: list[Any] = []
        changes: dict[str, dict[str, Any]] = {}
        old_labels = {pair for it in entries_in(stored.text) for pair in it.labels.items()}
        removed, end = {slot.id for slot, _ in stored.filled}, 0
        for entry, former in zip(entries, _previous_slots(entries, stored.filled), strict=True):
            id = former[0].id if former else f"{kind.lower()}-{uuid4()}"
            changes[id] = {"type": kind, "source": {"file": path, "line": entry.start + 1}}
            if former and former[1] == entry.text:
                typed = former[0].typed
            else:
                typed, changes[id]["text"] = _mark(entry.text), entry.text
            if typed:  # what the agent added is under whichever heading came last
                changes[id] |= self._relabelling(id, entry, old_labels)
            parts += [text_of(lines[end : entry.start]), [id, entry.marker, typed]]
            removed.discard(id)
            end = entry.end
        parts = [*filter(None, [*parts, text_of(lines[end:])])]
        changes[_PREFIX + path] = {"type": FILE, "parts": parts}
        return self._apply(path, stored, changes, removed)

    def _relabelling(
        self, id: str, entry: Entry, old_labels: set[tuple[str, str]]
    ) -> dict[str, str | None]:
        """None removes a label. One that the agent set, and no heading gave, stays."""
        present = self._entries[id].properties if id in self._entries else {}
        return {
            key: entry.labels.get(key)
            for key in ("date", "title")
            if key not in present or (key, str(present[key])) in old_labels
        }

    def _apply(
        self, path: str, stored: Stored, changes: dict[str, dict[str, Any]], removed: set[str]
    ) -> bool:
        file_id = _PREFIX + path
        try:
            with self._graph.batch(cause=CAUSE) as batch:
                batch.expect(file_id, stored.node.version if stored.node else 0)
                for id, properties in changes.items():
                    node = stored.node if id == file_id else self._entries.get(id)
                    given = {key: to for key, to in properties.items() if to is not None}
                    if node is None:
                        batch.add_node(id, given)
                    elif any(node.properties.get(key) != to for key, to in properties.items()):
                        unset = properties.keys() - given.keys()
                        batch.update_node(id, given, unset=unset, if_version=node.version)
                for id in removed:
                    batch.expect(id, self._entries[id].version)
                    batch.remove_node(id)
        except Conflict as error:
            raise Changed(f"{path} changed in the daemon during the sync ({error})") from None
        return batch.written.changed


def _kind_of_entries(path: str) -> str:
    name = layout.name_of(path)
    if layout.day_of(path) or name in (layout.REVIEWS, layout.MEMORY, layout.BRAIN):
        return NOTE
    return LESSON if name == layout.LESSONS else ""


def _previous_slots(
    entries: list[Entry], filled: list[tuple[Slot, str]]
) -> list[tuple[Slot, str] | None]:
    """An entry that is moved or rewritten keeps its node, and so its edges and history."""
    by_text = defaultdict(list)
    for at, (_, text) in reversed([*enumerate(filled)]):
        by_text[text].append(at)
    origins = {at: by_text[it.text].pop() for at, it in enumerate(entries) if by_text[it.text]}
    taken = {*origins.values()}
    for old, new in align([text for _, text in filled], [it.text for it in entries]).items():
        if old not in taken:
            origins.setdefault(new, old)
    return [filled[origins[at]] if at in origins else None for at in range(len(entries))]


def _mark(text: str) -> str:
    return digest(text)[:12]
