"""Parses the task list, active-tasks.md, and defines its JSON form, taskgraph.json.

A task is a list item that starts with a checkbox. Everything else in the file is left as typed.
"""

import re
from typing import Literal

from msgspec import Struct, field

from ...shared.contracts.intent_records import NODE_ID_PATTERN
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
_SECTIONS: dict[State, str] = {
    "blocked": "blocked|blockers?|waiting|awaiting|on hold|paused|stuck|deferred",
    "doing": "in[ -]progress|doing|working on|wip",
    "done": "done|completed|finished",
    "cancelled": "cancell?ed|dropped|abandoned|archived?",
}
_BOLD_LINE = re.compile(r"(\*\*|__)[^*\n]+\1:?")
_ITEM = re.compile(r"(\s*+(?:[-*+]|[0-9]{1,9}[.)]))(\s*+)\[\s*+([^\]\s]?)\s*+\](?![(\[])(.*)")
_UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_ID = re.compile(rf"<!--\s*task:?\s*(?:({_UUID})|id=({NODE_ID_PATTERN}))\s*-->", re.I)


class Item(Struct):
    """A task's line."""

    number: int
    """The line's number, counted from zero."""
    marker: str
    state: State
    typed: str
    """The title as Markdown."""
    id: str | None
    section: State | None = None
    """The state that a heading above it implies, such as "Blocked"."""

    @property
    def meant(self) -> State:
        """The task's effective state: its checkbox's or, if that is empty, its section's."""
        return self.section if self.section and self.state == "todo" else self.state

    @property
    def title(self) -> str:
        return markdown.unescaped(self.typed)

    def __str__(self) -> str:
        # A short id needs "id=", or a person's own comment could be mistaken for one.
        id = self.id if re.fullmatch(_UUID, self.id or "") else f"id={self.id}"
        return f"{self.marker}[{BOXES[self.state]}] {self.typed} <!-- task {id} -->"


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
    """Returns the tasks in a task list. `path` is for error messages."""
    lines = lines_of(text)
    boxed = {number: match for number, line in enumerate(lines) if (match := _ITEM.match(line))}
    # The parser needs an ordinary space after a bullet, so a missing or no-break one is fixed.
    markers = {
        number: (match[1] + (match[2] or " ")).replace("\N{NO-BREAK SPACE}", " ")
        for number, match in boxed.items()
    }
    for number, marker in markers.items():
        lines[number] = f"{marker}task"
    sections = _sections_of_items(text_of(lines))
    items = []
    for number in sorted(sections.keys() & boxed.keys()):
        box, rest = boxed[number].group(3, 4)
        if box not in _STATES:
            known = ", ".join(f"[{box}] {state}" for state, box in BOXES.items())
            raise InvalidRequest(f"{path}, line {number + 1}: unknown box [{box}]; use {known}")
        id = _ID.search(rest)
        if (typed := _ID.sub("", rest).strip()) or id:
            name = id and (id[2] or id[1].lower())  # only UUIDs ignore letter case
            item = Item(number, markers[number], _STATES[box], typed, name)
            item.section = sections[number]
            items.append(item)
    return items


def _sections_of_items(text: str) -> dict[int, State | None]:
    """Returns the state that its section implies for each list item, by the item's first line.

    A line in bold counts as a heading.
    """
    lines, sections, bold = lines_of(text), {}, ""
    for block, headings, _ in markdown.under_headings(markdown.blocks(text)):
        if block.kind == "list_item":
            states = (_state_named(heading) for heading in (bold, *reversed(headings)))
            sections[block.start] = next(filter(None, states), None)
        elif block.level == 0 and block.kind in ("heading", "paragraph"):
            last = lines[block.end - 1].strip()
            bold = last if _BOLD_LINE.fullmatch(last) else ""
    return sections


def _state_named(heading: str) -> State | None:
    for state, words in _SECTIONS.items():
        # A closed state must be the whole heading: "Done when" introduces tasks that are still
        # open.
        end = r"\b" if state in OPEN else r"(?: tasks| today| this \w+)?\s*(?:[^\w\s]|$)"
        if re.match(rf"[\W\d_]*+(?:currently |recently )?(?:{words}){end}", heading, re.I):
            return state
    return None
