"""The task list, active-tasks.md, and its machine form, taskgraph.json.

A task is a list item that starts with a box. All else in the file is left as it is typed.
"""

import re
from typing import Literal

from msgspec import Struct, field

from ...shared.errors import InvalidRequest
from . import markdown
from .folder import lines_of, text_of

State = Literal["todo", "blocked", "doing", "done", "cancelled"]

BOXES: dict[State, str] = {"todo": " ", "blocked": "!", "doing": "~", "done": "x", "cancelled": "-"}
OPEN: tuple[State, ...] = ("doing", "todo", "blocked")

_STATES: dict[str, State] = {
    **{box.strip(): state for state, box in BOXES.items()},
    **dict.fromkeys("X\N{CHECK MARK}\N{HEAVY CHECK MARK}", "done"),
    "/": "doing",
}
_ITEM = re.compile(r"(\s*+(?:[-*+]|[0-9]{1,9}[.)]))(\s*+)\[\s*+([^\]\s]?)\s*+\](?![(\[])(.*)")
_ID = re.compile(r"<!--\s*task:?\s*([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\s*-->", re.I)


class Item(Struct):
    """A task's line."""

    number: int
    """From zero."""
    marker: str
    state: State
    typed: str
    """The title as Markdown."""
    id: str | None

    @property
    def title(self) -> str:
        return markdown.unescaped(self.typed)

    def __str__(self) -> str:
        return f"{self.marker}[{BOXES[self.state]}] {self.typed} <!-- task {self.id} -->"


class Task(Struct, omit_defaults=True):
    id: str | None
    title: str
    state: State
    owner: str | None = None


class Dependency(Struct):
    """`to` waits for `from`."""

    before: str = field(name="from")
    after: str = field(name="to")


class TaskGraph(Struct):
    graph_id: str = ""
    version: int | str = 0
    nodes: list[Task] = []
    edges: list[Dependency] = []


def read_items(text: str, path: str) -> list[Item]:
    lines = lines_of(text)
    boxed = {number: match for number, line in enumerate(lines) if (match := _ITEM.match(line))}
    # To the parser, a bullet with no space after it, or a no-break one, would start no item.
    markers = {
        number: (match[1] + (match[2] or " ")).replace("\N{NO-BREAK SPACE}", " ")
        for number, match in boxed.items()
    }
    for number, marker in markers.items():
        lines[number] = f"{marker}task"
    starts = {block.start for block in markdown.blocks(text_of(lines)) if block.kind == "list_item"}
    items = []
    for number in sorted(starts & boxed.keys()):
        box, rest = boxed[number].group(3, 4)
        if box not in _STATES:
            known = ", ".join(f"[{box}] {state}" for state, box in BOXES.items())
            raise InvalidRequest(f"{path}, line {number + 1}: unknown box [{box}]; use {known}")
        id = _ID.search(rest)
        if (typed := _ID.sub("", rest).strip()) or id:
            items.append(Item(number, markers[number], _STATES[box], typed, id and id[1].lower()))
    return items
