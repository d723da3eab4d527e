"""Syncs a workspace's Markdown and JSON files with the agent's graph, in both directions.

A file is the node `@workspace/<path>`, of type WorkspaceFile. Its `parts` are pieces of text and
slots, in order. A slot stands for one entry, whose text is in a Lesson or a Note node. So changing,
removing or purging that node changes the file. Text that a person did not type is escaped when it
fills a slot.

The file is written before the graph is. If a person saves the file in the middle of a sync, neither
write happens.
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
from .. import layout, markdown, notes
from ..config import Resolution
from ..folder import digest, lines_of, normalised, redacted, text_of
from ..notes import NoteEntry, entries_in
from ..replacing import Changed
from ..skills import skill_folders
from .merge import LineConflict, Merged, align, merge
from .run import CAUSE, Disagreement, Run

FILE, LESSON, NOTE = "WorkspaceFile", "Lesson", "Note"

_PREFIX = "@workspace/"


class Slot(Struct, array_like=True):
    """A position in a file that is filled with the text of the node `id`."""

    id: str
    marker: str
    typed: str
    """A digest of the text that a person last typed here."""


class StoredDocument(NamedTuple):
    """A document as the daemon has it."""

    text: str
    node: Node | None
    filled: list[tuple[Slot, str]]
    is_as_typed: bool
    removed: list[Slot]
    """The slots whose nodes no longer exist."""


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
        """Returns the ids of the lessons that the agent has added, which are in no file yet."""
        parts = (node.properties.get("parts") for node in self.files.values())
        slots = (slot for each in parts if isinstance(each, list) for slot in each)
        placed = {str(slot[0]) for slot in slots if isinstance(slot, list) and slot}
        lessons = (id for id, node in self._entries.items() if node.properties["type"] == LESSON)
        return [id for id in lessons if id not in placed]

    def read(self, path: str, added: list[str]) -> StoredDocument:
        """Returns the graph's version of a file, with the lessons in `added` appended."""
        node = self.files.get(path)
        try:
            parts = msgspec.convert(node.properties.get("parts") if node else [], list[str | Slot])
        except ValueError as error:
            raise InvalidRequest(f"the node {_PREFIX}{path} is damaged ({error})") from None
        pieces, filled, removed, is_as_typed = [], [], [], True
        typed = "".join(part if isinstance(part, str) else "- entry\n" for part in parts)
        if added and any("date" in it.labels for it in entries_in(f"{typed}- new\n")[-1:]):
            # Or they would fall under the last lesson's heading.
            parts.append("\n# Other lessons\n\n")
        for part in (*parts, *(Slot(id, "- ", "") for id in added)):
            if isinstance(part, str):
                pieces.append(part)
            elif entry := self._entries.get(part.id):
                text = entry.properties["text"]
                if _short_digest(text) != part.typed:
                    text, is_as_typed = markdown.escaped(text), False
                pieces.append(f"{part.marker}{text}\n")
                filled.append((part, text))
            else:
                removed.append(part)
        text = notes.split(normalised(redacted("".join(pieces)).replace("\0", ""))).typed
        return StoredDocument(text, node, filled, is_as_typed and not removed, removed)

    def as_typed(self, slot: Slot) -> str:
        """Returns the text that a person typed in a slot, from its node's history.

        It is empty if no person typed it, or if the node was purged.
        """
        revisions = self._graph.history(slot.id) if slot.typed else []
        states = (state for revision in revisions for state in (revision.before, revision.after))
        texts = (str((state or {}).get("text")) for state in states)
        return next(
            (f"{slot.marker}{text}\n" for text in texts if _short_digest(text) == slot.typed), ""
        )

    def was_purged(self, slot: Slot) -> bool:
        return not self._graph.history(slot.id)

    def write(self, path: str, stored: StoredDocument, text: str) -> bool:
        """Stores a file's text in one batch, and returns whether anything changed.

        Raises `Changed` if the agent has modified the same nodes since they were read.
        """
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
                typed, changes[id]["text"] = _short_digest(entry.text), entry.text
            if typed:  # an entry that the agent added is only by chance under its heading
                changes[id] |= self._relabelling(id, entry, old_labels)
            parts += [text_of(lines[end : entry.start]), [id, entry.marker, typed]]
            removed.discard(id)
            end = entry.end
        parts = [*filter(None, [*parts, text_of(lines[end:])])]
        changes[_PREFIX + path] = {"type": FILE, "parts": parts}
        return self._apply(path, stored, changes, removed)

    def _relabelling(
        self, id: str, entry: NoteEntry, old_labels: set[tuple[str, str]]
    ) -> dict[str, str | None]:
        """Returns the date and title to set on an entry's node, with None for one to remove.

        A label that the agent set, and that did not come from a heading, is left alone.
        """
        present = self._entries[id].properties if id in self._entries else {}
        return {
            key: entry.labels.get(key)
            for key in ("date", "title")
            if key not in present or (key, str(present[key])) in old_labels
        }

    def _apply(
        self,
        path: str,
        stored: StoredDocument,
        changes: dict[str, dict[str, Any]],
        removed: set[str],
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
    entries: list[NoteEntry], filled: list[tuple[Slot, str]]
) -> list[tuple[Slot, str] | None]:
    """Returns the slot that each entry had before, or None for a new entry.

    An entry that was moved or rewritten keeps its node, and so its edges and history.
    """
    by_text = defaultdict(list)
    for at, (_, text) in reversed([*enumerate(filled)]):
        by_text[text].append(at)
    origins = {at: by_text[it.text].pop() for at, it in enumerate(entries) if by_text[it.text]}
    taken = {*origins.values()}
    for old, new in align([text for _, text in filled], [it.text for it in entries]).items():
        if old not in taken:
            origins.setdefault(new, old)
    return [filled[origins[at]] if at in origins else None for at in range(len(entries))]


def _short_digest(text: str) -> str:
    return digest(text)[:12]


def sync_documents(run: Run) -> None:
    documents = StoredDocuments(run.graph)
    in_skills = (
        f"{skill}/{name}"
        for skill in skill_folders(run.folder)
        for name in run.folder.names_in(skill)
    )
    here = filter(layout.is_document, {*run.folder.paths, *in_skills})
    paths = {*here, *filter(layout.is_document, documents.files)}
    for path in documents.files.keys() - paths:
        run.report.notes.append(f"the daemon's {path[:200]!r} is no workspace file, and is ignored")
    lessons = min(
        (path for path in paths if layout.name_of(path) == layout.LESSONS),
        default=layout.USUAL_PATHS[layout.LESSONS],
    )
    for path in sorted({*paths, lessons}):
        with run.attempt(path):
            _sync(run, documents, path, documents.new_lessons() if path == lessons else [])


def _sync(run: Run, documents: StoredDocuments, path: str, new_lessons: list[str]) -> None:
    state, file, stored = run.state, run.open(path), documents.read(path, new_lessons)
    local, generated_lines = notes.split(file.text)
    if redacted(local) != local:
        raise InvalidRequest(f"{path} holds a token, and is not sent: remove it, and rotate it")
    if new_lessons and not _can_take_an_entry(local):
        raise InvalidRequest(f"{path} ends in an open code fence or comment: close it")
    if (unfinished := state.merging.pop(path, None)) and unfinished[0] == digest(local):
        state.documents[path] = unfinished[1]
    # If the graph lacks the file, it was emptied or replaced. That must not delete the file here.
    base = state.documents.get(path) if stored.node else ""
    text = _reconcile(run, path, base, local, stored.text)
    if text is None:
        return
    if text not in (local, stored.text):
        state.merging[path] = digest(text), stored.text
        run.save()
    if any(map(documents.was_purged, stored.removed)):
        run.folder.discard(layout.PACK)  # it may quote the entry, and the next boot builds it again
    # If the file is empty only because its entries are gone, a copy would keep the purged ones.
    if local and not text and not (stored.removed and local == base):
        run.set_aside(path, local)
    elif forgotten := "".join(map(documents.as_typed, stored.removed)):
        run.set_aside(path, forgotten)
    run.write(file, str(notes.Parts(text, generated_lines)))
    state.merging.pop(path, None)
    if text or stored.node:
        state.documents[path] = stored.text
        # Lessons are written even if the text is equal, because their nodes may still lack the
        # titles and dates of their headings.
        differs = text != stored.text or not stored.is_as_typed
        if (differs or layout.name_of(path) == layout.LESSONS) and documents.write(
            path, stored, text
        ):
            run.report.sent.append(path)
        state.documents[path] = text


def _reconcile(run: Run, path: str, base: str | None, local: str, remote: str) -> str | None:
    """Returns the merge of the local and remote texts, or None if a conflict is unresolved."""
    if local == remote or remote == (base or ""):
        return local
    if local == (base or ""):
        return remote
    resolution: Resolution = run.resolution
    if path.endswith(".json") and resolution == "merge":
        resolution = "ask"  # keeping both versions would not be valid JSON
    if path.endswith(".json") or (base is None and resolution != "merge" and not _is_notes(path)):
        chosen = remote if resolution == "remote" else local
        merged = Merged(lines_of(chosen), [(0, LineConflict("", local, remote))])
    else:
        merged = merge(lines_of(base or ""), lines_of(local), lines_of(remote), resolution)
    for index, conflict in merged.conflicts:
        run.disagree(Disagreement(path, index + 1, conflict.local, conflict.remote, resolution))
    return None if merged.conflicts and resolution == "ask" else text_of(merged.lines)


def _can_take_an_entry(text: str) -> bool:
    return any(entry.start == text.count("\n") for entry in entries_in(f"{text}- new\n"))


def _is_notes(path: str) -> bool:
    """Returns whether a file is a list of notes, two unrelated versions of which can be joined."""
    return bool(layout.day_of(path)) or layout.name_of(path) in (layout.LESSONS, layout.REVIEWS)
