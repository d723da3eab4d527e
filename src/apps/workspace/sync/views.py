"""What only goes down: the index in MEMORY.md, BRAIN.md and taskgraph.json."""

import posixpath

import msgspec

from .. import generated, layout, markdown
from ..records import to_json
from ..tasks import OPEN, Dependency, State, Task, TaskGraph
from .board import Card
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


def write_brain(run: Run, cards: dict[str, Card]) -> None:
    lines = []
    for state, heading in _HEADINGS.items():
        if group := [_describe(card, cards) for card in cards.values() if card.state == state]:
            lines += [f"## {heading}", "", *group, ""]
    _write(run, _path_of(run, layout.BRAIN), lines[:-1])


def write_task_graph(run: Run, cards: dict[str, Card]) -> None:
    shown = {id: card for id, card in cards.items() if card.state != "cancelled"}
    nodes = [Task(id, card.title, card.state, _owner(card)) for id, card in shown.items()]
    edges = [
        Dependency(before.node_id, id)
        for id, card in shown.items()
        for before in card.waits_for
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


def _owner(card: Card) -> str:
    return card.attempt.holder if card.attempt else card.node.owner


def _describe(card: Card, cards: dict[str, Card]) -> str:
    text = f"{card.title} ({_owner(card)} in {card.graph.name}, {card.node.node_id})"
    if card.state in OPEN and card.waits_for:
        ids = (before.node_id for before in card.waits_for)
        text += ", after " + "; ".join(cards[id].title if id in cards else id for id in ids)
    return f"- {markdown.escaped(text)}"


def _path_of(run: Run, name: str) -> str:
    return next(iter(run.folder.find(name)), layout.USUAL_PATHS[name])


def _write(run: Run, path: str, lines: list[str]) -> None:
    with run.attempt(path):
        file = run.open(path)
        run.write(file, str(generated.split(file.text)._replace(generated=lines)))
