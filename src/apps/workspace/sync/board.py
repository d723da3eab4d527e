"""Syncs the task lists with the agent's tasks in the daemon, in both directions.

The agent's tasks are all those in its own graph, and those in its teams' graphs that it owns or has
claimed.

- A new line gets its id before the daemon is told of it, so a crash cannot create the task twice.
- A title and a state are merged separately, so a claim does not conflict with a new title.
- After a sync, a line shows what the daemon holds. An edit that the daemon refuses is set aside,
  with the reason.
- Deleting a line does not delete its task, or a truncated file would delete them all.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ....client.api.graph import Graph
from ....client.api.modes import Blocking
from ....shared.contracts.intent_records import PREFIX, Attempt, IntentNode, SourceRef
from ....shared.errors import AccessDenied, Conflict, InvalidRequest, LimitExceeded
from ....shared.limits import MAX_LEASE_SECS
from .. import layout, markdown
from ..folder import lines_of, redacted, text_of
from ..replacing import Changed
from ..tasks import BOXES, OPEN, Item, State, read_items
from .merge import LineConflict, settle
from .run import CAUSE, Disagreement, File, Run

_TITLE_KEYS = ("title", "name", "text")
_BLOCKED = "blocked"
"""The attribute that records that a person marked the task `[!]`."""
_CLOSED: dict[str, State] = {"completed": "done", "deprecated": "cancelled"}

_HEADING = ["# Active tasks", ""]


class BoardTask(Struct):
    """One of the agent's tasks, as the daemon has it."""

    graph: Graph[Blocking]
    node: IntentNode
    attempt: Attempt | None
    """The latest claim, or None if it was released or failed."""
    waits_for: list[IntentNode]
    is_blocked: bool = False

    @property
    def title(self) -> str:
        """The title as it would be after being written to a file and read back."""
        return markdown.unescaped(markdown.escaped(_title_of(self.node)))

    @property
    def state(self) -> State:
        if closed := _CLOSED.get(self.node.status):
            return closed
        if _attributes(self.node).get(_BLOCKED) is True or self.node.status == "proposed":
            return "blocked"
        if self.attempt:
            return "doing"
        return "blocked" if self.is_blocked else "todo"

    def retitle(self, title: str, source: SourceRef) -> None:
        self._amend({"title": title}, source)

    def move(self, state: State, source: SourceRef) -> None:
        """Changes the task's state. Raises `Conflict` or `AccessDenied` if that is not done now."""
        intent, id = self.graph.intent, self.node.node_id
        if self.node.status in _CLOSED:
            raise Conflict(f"a task that is {self.state} cannot be reopened: add another")
        if state == "cancelled":
            _require_made(intent.deprecate(id, source_refs=[source], cause=CAUSE).proposal_id)
            return
        if (state == "blocked") != (_attributes(self.node).get(_BLOCKED) is True):
            self._amend({_BLOCKED: state == "blocked"}, source)
        if state == "todo" and self.attempt:
            intent.release(self.attempt, cause=CAUSE)
        elif state in ("doing", "done"):
            lease = self.attempt or intent.claim(id, lease_secs=MAX_LEASE_SECS)
            if (
                lease
                and state == "done"
                and intent.report(lease, [source], cause=CAUSE) != "completed"
            ):
                raise Conflict("it is reported, and waits for its verifiers")

    def _amend(self, changes: dict[str, Any], source: SourceRef) -> None:
        intent, id = self.graph.intent, self.node.node_id
        node = intent.get(id)
        if _title_of(node) != _title_of(self.node):
            raise Changed(f"task {id} changed in the daemon during the sync")
        attributes = _attributes(node) | changes
        for proposal in intent.proposals():
            change = proposal.amendment
            if proposal.node_id == id and change and change.attributes == attributes:
                _require_made(proposal.proposal_id)
        sources = [] if source in node.source_refs else [source]
        outcome = intent.update(
            id, attributes, source_refs=sources, if_updated_at=node.updated_at, cause=CAUSE
        )
        _require_made(outcome.proposal_id)
        self.node = msgspec.structs.replace(node, attributes=attributes)


def read_board_tasks(graphs: list[Graph[Blocking]], agent: str) -> dict[str, BoardTask]:
    """Returns the agent's tasks by id, in claiming order. `graphs` starts with the agent's own."""
    tasks = [
        task
        for graph in graphs
        for task in _tasks_in(graph)
        if graph is graphs[0] or agent in (task.node.owner, task.attempt and task.attempt.holder)
    ]
    tasks.sort(key=lambda task: (-task.node.priority, task.node.created_at))
    return {task.node.node_id: task for task in tasks}


def _tasks_in(graph: Graph[Blocking]) -> Iterator[BoardTask]:
    nodes = {PREFIX + node.node_id: node for node in graph.intent.find()}
    tasks = {
        PREFIX + task.node.node_id: BoardTask(
            graph, task.node, task.attempt if task.holder else None, [], bool(task.blocked_by)
        )
        for task in graph.intent.tasks()
    }
    if not tasks:
        return
    orders = [(edge.target, edge.source) for edge in graph.iter_edges("depends_on")]
    orders += [(edge.source, edge.target) for edge in graph.iter_edges("blocks")]
    for before, after in sorted({*orders}):
        if before in nodes and after in tasks:
            tasks[after].waits_for.append(nodes[before])
    yield from tasks.values()


def title_in(attributes: object) -> str:
    named = map(attributes.get, _TITLE_KEYS) if isinstance(attributes, dict) else [attributes]
    return next((text for text in named if isinstance(text, str) and text.strip()), "")


def _title_of(node: IntentNode) -> str:
    return title_in(node.attributes) or "(untitled)"


def _attributes(node: IntentNode) -> dict[str, Any]:
    return node.attributes if isinstance(node.attributes, dict) else {"value": node.attributes}


def _require_made(proposal_id: str | None) -> None:
    if proposal_id:
        raise Conflict(f"the change waits for approval, as proposal {proposal_id}")


class TaskLists:
    """Syncs a workspace's task lists during one pass."""

    def __init__(self, run: Run, graphs: list[Graph[Blocking]]) -> None:
        self._run = run
        self._graphs = graphs
        self._listed: set[str] = set()
        self._disputed: set[str] = set()
        self.tasks = read_board_tasks(graphs, run.client.agent)

    def sync(self) -> None:
        """Syncs every task list. A task that is in none of them is added to the first."""
        paths = self._run.folder.find(layout.TASK_LIST) or [layout.USUAL_PATHS[layout.TASK_LIST]]
        unread = {*paths}  # until all are read, we cannot tell which tasks are in no list
        for path in reversed(paths):
            with self._run.attempt(path):
                file, items = self._label(self._run.open(path))
                unread.remove(path)
                if sum(self._send(item, path) for item in items):
                    self._run.report.sent.append(path)
                    self.tasks = read_board_tasks(self._graphs, self._run.client.agent)
                self._show(file, items, takes_new=not unread)

    def _label(self, file: File) -> tuple[File, list[Item]]:
        items, lines = read_items(file.text, file.path), lines_of(file.text)
        named = self._listed | {item.id for item in items}
        # An editor that had the file open may save it again without the ids, so a line with no id
        # is first matched to a task by its title.
        unlisted = {
            task.title: id
            for id, task in self.tasks.items()
            if id not in named and task.state in OPEN
        }
        for item in items:
            if redacted(item.typed) != item.typed:
                raise InvalidRequest(f"{file.path}, line {item.number + 1}: remove the token")
            if item.id is None or item.id in self._listed:
                item.id = unlisted.pop(item.title, None) or str(uuid4())
                # A heading such as "Done" does not close a task, because closing cannot be undone.
                item.state = item.meant if item.meant in OPEN else item.state
                lines[item.number] = str(item)
            self._listed.add(item.id)
        return self._run.write(file, text_of(lines)), items

    def _send(self, item: Item, path: str) -> bool:
        """Sends a line's changes to the daemon. Returns whether there were any."""
        assert item.id
        run, source = self._run, SourceRef("file", f"{path}:{item.number + 1}")
        task, base = self.tasks.get(item.id), run.state.tasks.get(item.id)
        if task is None:
            if base is None:
                self._create(item, path, source)
            return base is None
        title, state = base or ("", "todo")
        retitled = item.title not in ("", title, task.title)
        moved = item.state not in (state, task.state)
        titles_differ = retitled and task.title != title
        states_differ = moved and task.state != state
        if titles_differ or states_differ:
            local, remote = _brief(item), _brief(task)
            run.disagree(Disagreement(path, item.number + 1, local, remote, run.resolution))
            if run.resolution == "ask":
                self._disputed.add(item.id)
                return False
        wanted = (
            self._settled(LineConflict(title, item.title, task.title))
            if titles_differ
            else item.title
        )
        if retitled and wanted != task.title:
            with self._or_set_aside(item, path):
                task.retitle(wanted, source)
        # Under `merge`, a task that the daemon has closed stays closed.
        if moved and not (states_differ and run.resolution == "remote"):
            with self._or_set_aside(item, path):
                task.move(item.state, source)
        run.state.tasks[item.id] = item.title, item.state
        return retitled or moved

    def _settled(self, conflict: LineConflict) -> str:
        if self._run.resolution == "merge" and f"{conflict.remote}".startswith(
            f"{conflict.local} / "
        ):
            return f"{conflict.remote}"  # an interrupted sync has already merged them
        return " / ".join(settle(conflict, self._run.resolution))

    def _create(self, item: Item, path: str, source: SourceRef) -> None:
        assert item.id
        intent = self._run.graph.intent
        with self._or_set_aside(item, path):
            attributes = {"title": item.title}
            intent.create("task", attributes, node_id=item.id, source_refs=[source], cause=CAUSE)
            if item.state != "todo":
                BoardTask(self._run.graph, intent.get(item.id), None, []).move(item.state, source)
        self._run.state.tasks[item.id] = item.title, item.state

    @contextmanager
    def _or_set_aside(self, item: Item, path: str) -> Iterator[None]:
        try:
            yield
        except Changed:
            raise
        except (AccessDenied, Conflict, LimitExceeded) as error:
            kept = self._run.set_aside(path, f"{item}\n")
            self._run.report.notes.append(f"{path}, line {item.number + 1}: {error}; see {kept}")

    def _show(self, file: File, items: list[Item], takes_new: bool) -> None:
        lines: list[str | None] = [*lines_of(file.text)]
        shown = {}
        for item in items:
            # The task was purged, or is now another agent's.
            if (task := self.tasks.get(item.id or "")) is None:
                if (item.title,) != self._run.state.tasks.get(item.id or "", ())[:1]:
                    self._run.set_aside(file.path, f"{item}\n")
                lines[item.number] = None
            elif item.id not in self._disputed:
                shown[task.node.node_id] = task
                typed = item.typed if item.title == task.title else markdown.escaped(task.title)
                if (updated := replace(item, state=task.state, typed=typed)) != item:
                    lines[item.number] = str(updated)
        new = {
            id: task
            for id, task in self.tasks.items()
            if takes_new and id not in self._listed and task.state in OPEN
        }
        kept = [line for line in lines if line is not None]
        if new:
            if any(it.section for it in read_items(text_of([*kept, "- [ ] new"]), file.path)[-1:]):
                kept += ["", "# Other tasks", ""]
            kept = (kept or _HEADING) + [
                str(Item(0, "- ", task.state, markdown.escaped(task.title), id))
                for id, task in new.items()
            ]
            if not new.keys() <= {item.id for item in read_items(text_of(kept), file.path)}:
                raise InvalidRequest(f"{file.path} ends in an open code fence or comment: close it")
        self._run.write(file, text_of(kept))
        bases = self._run.state.tasks
        bases |= {id: (it.title, it.state) for id, it in (shown | new).items()}
        for id in bases.keys() - self.tasks.keys() if takes_new else ():
            del bases[id]  # so that a purged task's title does not stay on disk
            self._run.folder.discard(layout.PACK)


def _brief(task: Item | BoardTask) -> str:
    return f"- [{BOXES[task.state]}] {markdown.escaped(task.title)}"
