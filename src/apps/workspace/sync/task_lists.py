"""Task lists, both ways.

- A new line gets its id before the daemon hears of it, so a crash cannot make the task twice.
- A title and a state are reconciled apart: a claim does not clash with a new title.
- A line shows what the daemon holds. What the daemon does not take is set aside, with the reason.
- To delete a line deletes no task, as a file that is cut short would delete them all.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

from msgspec.structs import replace

from ....client.api.graph import Graph
from ....client.api.modes import Blocking
from ....shared.contracts.intent_records import SourceRef
from ....shared.errors import AccessDenied, Conflict, InvalidRequest, LimitExceeded
from .. import layout, markdown
from ..folder import lines_of, redacted, text_of
from ..replacing import Changed
from ..tasks import BOXES, OPEN, Item, read_items
from .board import BoardTask, read_board_tasks
from .merge import LineConflict, settle
from .run import CAUSE, Disagreement, File, Run

_HEADING = ["# Active tasks", ""]


class TaskLists:
    def __init__(self, run: Run, graphs: list[Graph[Blocking]]) -> None:
        self._run = run
        self._graphs = graphs
        self._listed: set[str] = set()
        self._disputed: set[str] = set()
        self.tasks = read_board_tasks(graphs, run.client.agent)

    def sync(self) -> None:
        """Tasks that no list has yet go into the first."""
        paths = self._run.folder.find(layout.TASK_LIST) or [layout.USUAL_PATHS[layout.TASK_LIST]]
        unread = {*paths}  # a task that is in one of these must not be taken for new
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
        # An editor that had the file open may save it again without the ids.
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
                # A heading closes no task, as that cannot be undone.
                item.state = item.meant if item.meant in OPEN else item.state
                lines[item.number] = str(item)
            self._listed.add(item.id)
        return self._run.write(file, text_of(lines)), items

    def _send(self, item: Item, path: str) -> bool:
        """Whether the daemon was asked for anything."""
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
            return f"{conflict.remote}"  # merged already, by a sync that was then cut short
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
            if (task := self.tasks.get(item.id or "")) is None:  # erased, or now another's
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
            del bases[id]  # a purged task's title must not stay here


def _brief(task: Item | BoardTask) -> str:
    return f"- [{BOXES[task.state]}] {markdown.escaped(task.title)}"
