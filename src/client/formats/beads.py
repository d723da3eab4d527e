"""The `issues.jsonl` of the beads issue tracker, read as the records of a board."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from ...shared.contracts.intent_records import (
    BEADS,
    BEADS_STATUS,
    BEADS_TYPES,
    NODE_ID_PATTERN,
    PREFIX,
    IntentNode,
    NodeType,
    SourceRef,
    Status,
    TaskNote,
)
from ...shared.contracts.records import Edge, Node
from ...shared.limits import MAX_NOTE_CHARS, MIB
from ...shared.times import with_zone
from .files import Source
from .items import Item, quote

_UNDATED = datetime.fromtimestamp(0, UTC)  # not the present, or a second import would differ
_NORMAL_PRIORITY = 2  # of 0 to 4, where 0 comes first
_BLOCKING = ("blocks", "conditional-blocks", "waits-for")
_WORKABLE = ("open", "in_progress", "hooked", "blocked")
_NOT_TASKS: dict[str, NodeType] = {"message": "memory", "event": "memory", "gate": "decision"}
_LONG_CRITERION = "The acceptance criteria are met"
_NOT_ATTRIBUTES = {
    *("_type", "id", "status", "priority", "created_at", "updated_at", "dependencies", "comments"),
    *("dependency_count", "dependent_count", "comment_count"),
}


class _Dependency(Struct):
    depends_on_id: str
    type: str = "blocks"


class _Comment(Struct):
    text: str
    author: str = ""
    created_at: datetime = _UNDATED


class _Issue(Struct):
    id: str
    title: str
    status: str = "open"
    priority: Annotated[int, Meta(ge=0, le=4)] = 0  # as beads reads a record that has none
    issue_type: str = "task"
    assignee: str = ""
    owner: str = ""
    created_by: str = ""
    acceptance_criteria: str = ""
    created_at: datetime = _UNDATED
    updated_at: datetime = _UNDATED
    defer_until: datetime = _UNDATED
    pinned: bool = False
    is_template: bool = False
    dependencies: list[_Dependency] = []
    comments: list[_Comment] = []

    def __post_init__(self) -> None:
        self.status = self.status.strip().lower() or "open"

    @property
    def is_pinned(self) -> bool:
        return self.pinned or self.status == "pinned"


class _Memory(Struct):
    key: str
    value: str


def is_beads_file(path: Path) -> bool:
    """Two other formats have its suffix. What it holds decides, or else its name."""
    if path.suffix.lower() != ".jsonl" or not path.is_file():
        return False
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            head = file.read(MIB).lstrip()
    except OSError:
        return False  # whichever format reads it will say why
    with suppress(ValueError, RecursionError):
        first = _fields(head.partition("\n")[0])
        if "format" in first or "type" in first:
            return False
        if "_schema" in first or "_type" in first or first.keys() >= {"id", "title"}:
            return True
    return '"issue_type":' in head or path.stem.lower() in ("issues", "beads")


def read(source: Source) -> Iterator[Item]:
    issues: dict[str, tuple[int, _Issue, dict[str, Any]]] = {}
    for line, text in source.lines():
        source.line = line
        fields = {} if text.isspace() else _fields(text)
        if not fields or "_schema" in fields:
            continue
        if fields.get("_type") == "memory":
            yield _memory_node(msgspec.convert(fields, _Memory))
            continue
        issue = msgspec.convert(fields, _Issue, strict=False)
        if not re.fullmatch(NODE_ID_PATTERN, issue.id):
            raise ValueError(f"{quote(issue.id)} is no id of an issue")
        if issue.id in issues:  # as a merge in git leaves it
            source.warn("an issue occurs more than once, and its latest version is read")
            if with_zone(issue.updated_at) < with_zone(issues[issue.id][1].updated_at):
                continue
        issues[issue.id] = line, issue, fields

    kept = {id: issue for id, (_, issue, _) in issues.items() if issue.status != "tombstone"}
    for source.line, issue, fields in sorted(
        issues.values(), key=lambda it: with_zone(it[1].created_at)
    ):
        if issue.id not in kept:
            source.warn("deleted issues are left out")
            continue
        yield _issue_node(source, issue, fields, _status(source, issue, kept))
        yield from _edges(source, issue, kept)
        for number, comment in enumerate(issue.comments, 1):
            note = TaskNote(
                issue.id, number, comment.author, comment.text, with_zone(comment.created_at)
            )
            yield _node(f"note/{issue.id}:{number}", note)


def _fields(line: str) -> dict[str, Any]:
    """As beads reads them: a name in any case, and null as nothing."""
    record = msgspec.json.decode(line.lstrip("\ufeff"), type=dict[str, Any])
    return {name.lower(): value for name, value in record.items() if value is not None}


def _status(source: Source, issue: _Issue, issues: dict[str, _Issue]) -> Status:
    """What beads would not offer as work must not be ready here, so it waits for approval."""
    if issue.status == "closed":
        return "completed"
    blockers = (issues.get(it.depends_on_id) for it in issue.dependencies if it.type in _BLOCKING)
    is_waiting = any(it and it.status != "closed" and not it.is_pinned for it in blockers)
    is_set_aside = (
        issue.status not in _WORKABLE
        or (issue.status == "blocked" and not is_waiting)
        or with_zone(issue.defer_until) > datetime.now(UTC)
    )
    if is_set_aside and not issue.is_pinned:
        source.warn("issues that are deferred or otherwise set aside wait as proposals")
        return "proposed"
    return "active"


def _issue_node(source: Source, issue: _Issue, fields: dict[str, Any], status: Status) -> Node:
    is_context = issue.is_pinned or issue.is_template
    node_type = "memory" if is_context else _NOT_TASKS.get(issue.issue_type, "task")
    attributes = {name: value for name, value in fields.items() if name not in _NOT_ATTRIBUTES}
    if issue.status != "open":
        attributes[BEADS_STATUS] = issue.status
    node = IntentNode(
        node_id=issue.id,
        node_type=node_type,
        status=status,
        priority=_NORMAL_PRIORITY - issue.priority,
        owner=issue.owner or issue.created_by or "beads",
        source_refs=[SourceRef(BEADS, issue.id)],
        attributes=attributes,
        created_at=with_zone(issue.created_at),
        updated_at=with_zone(issue.updated_at),
        key=None,
        criteria=[],
        verifiers=[],
    )
    if node_type == "task":
        attributes.pop("assignee", None)
        node.assignee = issue.assignee.strip() or None
        if node.assignee and status != "completed":
            source.warn("a task with an assignee can be claimed only by the agent of that name")
        if criterion := issue.acceptance_criteria.strip():
            node.criteria = [criterion if len(criterion) <= MAX_NOTE_CHARS else _LONG_CRITERION]
    return _node(issue.id, node)


def _edges(source: Source, issue: _Issue, issues: dict[str, _Issue]) -> Iterator[Edge]:
    kinds: dict[tuple[str, str, str], list[str]] = {}
    for dependency in issue.dependencies:
        other = issues.get(dependency.depends_on_id)
        if other is None:
            name = quote(dependency.depends_on_id)
            source.warn(f"the dependency on {name} is left out, as the file has no such issue")
            continue
        if dependency.type == "parent-child":
            edge = issue.id, other.id, "part_of"
        elif dependency.type in _BLOCKING and not other.is_pinned:
            edge = issue.id, other.id, "depends_on"
            if dependency.type != "blocks":
                source.warn(f"{quote(dependency.type)} is read as a plain dependency")
        else:
            edge = other.id, issue.id, "context_for"
        kinds.setdefault(edge, []).append(dependency.type)
    for (start, end, type), types in kinds.items():
        metadata = {BEADS_TYPES: types}
        properties = {"type": type, "metadata": metadata, "created_at": with_zone(issue.created_at)}
        yield Edge(PREFIX + start, PREFIX + end, properties)


def _memory_node(memory: _Memory) -> Node:
    id = f"m-{sha256(memory.key.encode()).hexdigest()[:12]}"
    attributes = {"title": memory.key, "text": memory.value}
    return _node(
        id,
        IntentNode(
            id, "memory", "active", 0, "beads", [], attributes, _UNDATED, _UNDATED, None, [], []
        ),
    )


def _node(name: str, record: IntentNode | TaskNote) -> Node:
    return Node(PREFIX + name, msgspec.to_builtins(record, builtin_types=[datetime]))
