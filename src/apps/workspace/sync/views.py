"""Writes what is generated from the graph: the index in MEMORY.md, BRAIN.md and taskgraph.json."""

import posixpath

import msgspec

from .. import layout, markdown, notes
from ..config import to_json
from ..tasks import OPEN, Dependency, State, Task, TaskGraph
from .board import BoardTask
from .run import Run

_HEADINGS: dict[State, str] = {
    "doing": "Doing",
    "todo": "To do",
    "blocked": "Blocked",
    "done": "Done",
}


def write_index(run: Run, logs: dict[str, tuple[str, int]]) -> None:
    home = _path_of(run, layout.MEMORY)

    def link(text: str, path: str) -> str:
        return f"- [{text}]({posixpath.relpath('/' + path, posixpath.dirname('/' + home))})"

    present = {*run.folder.paths}
    names = (layout.LESSONS, layout.REVIEWS, layout.TASK_LIST)
    lines = [link(name, path) for name in names for path in run.folder.find(name)]
    for day, (path, events) in sorted(logs.items(), reverse=True):
        if path in present:
            lines.append(link(day, path) + (f": {events} logged" if events else ""))
    _write(run, home, lines and ["## Index", "", *lines])


def write_brain(run: Run, tasks: dict[str, BoardTask]) -> None:
    lines = []
    for state, heading in _HEADINGS.items():
        if group := [_describe(task, tasks) for task in tasks.values() if task.state == state]:
            lines += [f"## {heading}", "", *group, ""]
    _write(run, _path_of(run, layout.BRAIN), lines[:-1])


def write_task_graph(run: Run, tasks: dict[str, BoardTask]) -> None:
    shown = {id: task for id, task in tasks.items() if task.state != "cancelled"}
    nodes = [Task(id, task.title, task.state, _owner(task)) for id, task in shown.items()]
    edges = [
        Dependency(before.node_id, id)
        for id, task in shown.items()
        for before in task.waits_for
        if before.node_id in shown
    ]
    with run.attempt(layout.TASK_GRAPH):
        text, version = run.folder.read(layout.TASK_GRAPH), 0
        if last := _own_graph(run, text):
            if (last.nodes, last.edges) == (nodes, edges):
                return
            version = last.version if isinstance(last.version, int) else 0
        elif text:
            run.set_aside(layout.TASK_GRAPH, text)
        graph = TaskGraph(run.graph.name, version + 1, nodes, edges)
        run.folder.overwrite(layout.TASK_GRAPH, to_json(graph))
        run.report.written.append(layout.TASK_GRAPH)


def _own_graph(run: Run, text: str) -> TaskGraph | None:
    try:
        graph = msgspec.json.decode(text, type=TaskGraph)
    except ValueError:
        return None
    return graph if graph.graph_id == run.graph.name else None


def _owner(task: BoardTask) -> str:
    return task.attempt.holder if task.attempt else task.node.owner


def _describe(task: BoardTask, tasks: dict[str, BoardTask]) -> str:
    text = f"{task.title} ({_owner(task)} in {task.graph.name}, {task.node.node_id})"
    if task.state in OPEN and task.waits_for:
        ids = (before.node_id for before in task.waits_for)
        text += ", after " + "; ".join(tasks[id].title if id in tasks else id for id in ids)
    return f"- {markdown.escaped(text)}"


def _path_of(run: Run, name: str) -> str:
    return next(iter(run.folder.find(name)), layout.USUAL_PATHS[name])


def _write(run: Run, path: str, lines: list[str]) -> None:
    with run.attempt(path):
        file = run.open(path)
        run.write(file, str(notes.split(file.text)._replace(generated=lines)))
