"""Reads the `issues.jsonl` of the beads issue tracker as the records of a board.

What `bd ready` would not offer must not be ready here either. An issue that is not work becomes a
node other than a task, and one that is set aside becomes a proposal. Whatever the board has no
field for is kept in attributes and in edges' metadata, so that an export can give it back.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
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
from .files import InputFile
from .items import Item, quote

_UNDATED = datetime.fromtimestamp(0, UTC)  # not the present, or a second import would differ
NORMAL_PRIORITY = 2  # of 0 to 4, where 0 comes first
DEPENDENCIES = "beads_dependencies"
"""Holds beads' own records of dependencies, each with its position in its issue's list. It is in an
edge's metadata, or among an issue's attributes for those that lead out of the file."""
COUNTS = "beads_counts"
"""The attribute that holds the counts in an issue's record, which describe beads' own database."""

_COUNTS = ("dependency_count", "dependent_count", "comment_count")
_BLOCKING = ("blocks", "conditional-blocks")
_WORKABLE = ("open", "in_progress", "blocked")
_NOT_TASKS: dict[str, NodeType] = {
    **dict.fromkeys(["message", "event"], "memory"),
    **dict.fromkeys(["agent", "role", "rig", "merge-request"], "artifact"),
    "gate": "decision",
    "molecule": "plan",
}
_LONG_CRITERION = "The acceptance criteria are met"
_NOT_ATTRIBUTES = {
    *("_type", "id", "status", "priority", "created_at", "updated_at", "dependencies", "comments"),
    *_COUNTS,
}


class _Dependency(Struct):
    depends_on_id: str
    type: str = "blocks"


class _Comment(Struct):
    text: str
    author: str | None = None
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
    ephemeral: bool = False
    dependencies: list[_Dependency] = []
    comments: list[_Comment] = []

    def __post_init__(self) -> None:
        self.status = self.status.strip().lower() or "open"

    @property
    def is_pinned(self) -> bool:
        return self.pinned or self.status == "pinned"

    @property
    def node_type(self) -> NodeType:
        if self.is_pinned or self.is_template:
            return "memory"
        return _NOT_TASKS.get(self.issue_type, "plan" if self.ephemeral else "task")


class _Board:
    """The file's issues, without the deleted ones."""

    def __init__(self, issues: Iterable[_Issue]) -> None:
        self.issues = {issue.id: issue for issue in issues if issue.status != "tombstone"}
        self._children: dict[str, list[_Issue]] = defaultdict(list)
        for issue in self.issues.values():
            for dependency in issue.dependencies:
                if dependency.type == "parent-child":
                    self._children[dependency.depends_on_id].append(issue)

    def blockers(self, issue: _Issue, dependency: _Dependency) -> list[_Issue]:
        """Returns the issues that must be closed before this dependency is met."""
        found = []
        if dependency.type == "waits-for":
            found = [it for it in self._children[dependency.depends_on_id] if it is not issue]
        elif dependency.type in _BLOCKING and dependency.depends_on_id in self.issues:
            found = [self.issues[dependency.depends_on_id]]
        return [it for it in found if not it.is_pinned]


class _Memory(Struct):
    key: str
    value: str


def is_beads_file(path: Path) -> bool:
    """Returns whether a .jsonl file is a beads file, going by its first line or else its name."""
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


def read(source: InputFile) -> Iterator[Item]:
    issues: dict[str, tuple[int, _Issue, dict[str, Any]]] = {}
    for line, text in source.lines():
        source.line = line
        if text.startswith("<<<<<<<"):
            raise ValueError("a merge in git has left a conflict here; resolve it first")
        fields = {} if text.isspace() else _fields(text)
        if not fields or "_schema" in fields:
            continue
        if fields.get("_type") == "memory":
            yield _memory_node(msgspec.convert(fields, _Memory))
            continue
        issue = msgspec.convert(fields, _Issue, strict=False)
        if not re.fullmatch(NODE_ID_PATTERN, issue.id):
            raise ValueError(f"{quote(issue.id)} is not a valid issue id")
        if issue.id in issues:  # as a merge in git leaves it
            source.warn("an issue occurs more than once, and its latest version is read")
            if with_zone(issue.updated_at) < with_zone(issues[issue.id][1].updated_at):
                continue
        issues[issue.id] = line, issue, fields

    board = _Board(issue for _, issue, _ in issues.values())
    for source.line, issue, fields in sorted(
        issues.values(), key=lambda it: with_zone(it[1].created_at)
    ):
        if issue.id not in board.issues:
            source.warn("deleted issues are left out")
            continue
        edges, unlinked = _edges(source, issue, fields.get("dependencies", []), board)
        fields |= {DEPENDENCIES: unlinked} if unlinked else {}
        yield _issue_node(source, issue, fields, _status(source, issue, board))
        yield from edges
        for number, comment in enumerate(issue.comments, 1):
            note = TaskNote(
                issue.id, number, comment.author or "", comment.text, with_zone(comment.created_at)
            )
            yield _node(f"note/{issue.id}:{number}", note)


def _fields(line: str) -> dict[str, Any]:
    """Returns a line's fields as beads reads them: names in any case, and null as absent."""
    record = msgspec.json.decode(line.lstrip("\ufeff"), type=dict[str, Any])
    return {name.lower(): value for name, value in record.items() if value is not None}


def _status(source: InputFile, issue: _Issue, board: _Board) -> Status:
    if issue.status == "closed":
        return "completed"
    if issue.status == "hooked" and issue.node_type != "task":
        return "active"  # it is not offered anyway
    blockers = (it for each in issue.dependencies for it in board.blockers(issue, each))
    is_waiting = any(it.status != "closed" for it in blockers)
    is_set_aside = (
        issue.status not in _WORKABLE
        or (issue.status == "blocked" and not is_waiting)
        or with_zone(issue.defer_until) > datetime.now(UTC)
    )
    if is_set_aside and not issue.is_pinned:
        source.warn("issues that are deferred or otherwise set aside wait as proposals")
        return "proposed"
    return "active"


def _issue_node(source: InputFile, issue: _Issue, fields: dict[str, Any], status: Status) -> Node:
    attributes = {name: value for name, value in fields.items() if name not in _NOT_ATTRIBUTES}
    if counts := {name: fields[name] for name in _COUNTS if name in fields}:
        attributes[COUNTS] = counts
    if issue.status != "open":
        attributes[BEADS_STATUS] = issue.status
    node = IntentNode(
        node_id=issue.id,
        node_type=issue.node_type,
        status=status,
        priority=NORMAL_PRIORITY - issue.priority,
        owner=issue.owner or issue.created_by or "beads",
        source_refs=[SourceRef(BEADS, issue.id)],
        attributes=attributes,
        created_at=with_zone(issue.created_at),
        updated_at=with_zone(issue.updated_at),
        key=None,
        criteria=[],
        verifiers=[],
    )
    if node.node_type == "task":
        attributes.pop("assignee", None)
        node.assignee = issue.assignee.strip() or None
        if node.assignee and status != "completed":
            source.warn("a task with an assignee can be claimed only by the agent of that name")
        node.criteria = criteria_of(issue.acceptance_criteria)
    return _node(issue.id, node)


def criteria_of(acceptance_criteria: str) -> list[str]:
    """Returns the criteria of a task whose issue has this text."""
    text = acceptance_criteria.strip()
    return [text if len(text) <= MAX_NOTE_CHARS else _LONG_CRITERION] if text else []


def _edges(
    source: InputFile, issue: _Issue, records: list[dict[str, Any]], board: _Board
) -> tuple[list[Edge], list[object]]:
    """Returns the edges for an issue's dependencies, and the records of those that get none."""
    metadata: dict[tuple[str, str, str], dict[str, list[object]]]
    metadata = defaultdict(lambda: {BEADS_TYPES: [], DEPENDENCIES: []})
    unlinked: list[object] = []
    for position, dependency in enumerate(issue.dependencies):
        other, kind = dependency.depends_on_id, dependency.type
        kept = [position, records[position] | {"issue_id": issue.id}]
        if other not in board.issues:
            source.warn(
                f"the dependency on {quote(other)} has no effect: the file lacks that issue"
            )
            unlinked.append(kept)
            continue
        ends = [(issue.id, it.id, "depends_on") for it in board.blockers(issue, dependency)]
        if kind == "parent-child":
            ends = [(issue.id, other, "part_of")]
        elif kind == "waits-for" or not ends:
            ends.insert(0, (other, issue.id, "context_for"))
        elif kind != "blocks":
            source.warn(f"{quote(kind)} is read as a plain dependency")
        metadata[ends[0]][DEPENDENCIES].append(kept)
        for edge in ends:
            metadata[edge][BEADS_TYPES].append(kind)
    created = {"created_at": with_zone(issue.created_at)}
    edges = [
        Edge(PREFIX + start, PREFIX + end, {"type": type, "metadata": its_metadata} | created)
        for (start, end, type), its_metadata in metadata.items()
    ]
    return edges, unlinked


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
