"""Writes the lines of a context: one for each node, edge and message.

    [api] Service: listens on 8443 | owner: ops
    [fact:3f9a1c07be52] (2024-05-01) Dana, home: Lives in Denver
    [docs/api.md:12] API > Ports: The API listens on 8443.
    [runbook] -covers-> [api]
    conversation 4 on 2023-05-08 (UTC)
    [17] 13:56 lead: Which port shall the API have?

Stored text cannot forge a line, because it never starts one and its line breaks and other
unprintable characters are escaped. So are `<|` and `</`, which begin the special tokens and the
closing tags that prompts are fenced with.
"""

import json
import re
from collections.abc import Hashable, Iterable
from datetime import UTC, date, datetime
from pathlib import PurePosixPath
from typing import NamedTuple

from ...shared.contracts.search import Item
from ...shared.documents import CONTAINS, LINKS_TO, source_of
from ...shared.properties import Properties
from ...shared.times import format_time

_FENCE = re.compile("<(?=[|/])")
_PLAIN_NAME = re.compile(r'[^\s\[\]"](?:[^\[\]"]*[^\s\[\]"])?')
_MARKDOWN_HEADING = re.compile(r"#{1,6} +(.*)\n+")
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Line(NamedTuple):
    item: Item
    label: str
    """What the line is cited by: the text inside its first brackets."""
    text: str
    """The whole line, with its line feed."""


class Layout:
    """Writes the lines of one context, and remembers the labels that it has handed out."""

    def __init__(
        self, *, names_graphs: bool, shows_links: bool, now: datetime | None = None
    ) -> None:
        """`names_graphs` puts a heading above each graph's lines. `shows_links` gives the links
        between documents lines of their own. `now` decides whether a period has ended."""
        self._now = now
        self._names_graphs = names_graphs
        self._shows_links = shows_links
        self._sources_by_path: dict[str, str] = {}
        self._holders: dict[str, dict[tuple[str, str], int]] = {}

    def line(self, item: Item) -> Line | None:
        """Returns the item's line, or None if the line would add nothing to a prompt."""
        source, properties = source_of(item.id), dict(item.properties)
        if item.target is not None:
            return self._edge_line(item, item.target)
        label, subject = self._label(item.id), None
        if item.turn:
            label, subject = self._unique(str(item.turn.number), item), name(item.turn.sender)
            _drop_binary_data(properties)
            if not any(properties.values()):
                return None  # such as a tool call, which has no text
        elif source and properties.get("type") == "Passage":
            label = self._unique(_cited_passage(label, properties), item)
            subject = _pop_heading(properties)
        elif source and properties.get("type") == "Document":
            properties.pop("source", None)
            if isinstance(properties.get("front_matter"), dict):
                properties = properties.pop("front_matter") | properties
                if properties.get("title") == PurePosixPath(source).stem:
                    del properties["title"]  # the label says it
        elif properties.get("type") == "Fact":
            subject = _pop_subject(properties)
        type = properties.pop("type") if isinstance(properties.get("type"), str) else ""
        subject = escaped(type) if subject is None else subject
        content = ": ".join(filter(None, [subject, _described(properties)]))
        return Line(item, label, _joined(f"[{label}]", *_remarks(item, self._now), content))

    def headings(self, item: Item, before: Item | None) -> str:
        """Returns the headings that go between two items' lines."""
        if before is None or before.graph != item.graph:
            graph = f"graph {quoted(item.graph)}\n" if self._names_graphs else ""
            return graph + _conversation_heading(item)
        is_same = _conversation_and_day(before) == _conversation_and_day(item)
        return "" if is_same else _conversation_heading(item)

    def text(self, lines: list[Line]) -> str:
        """Returns the lines in the order given, with their headings."""
        before = [None, *(line.item for line in lines)]
        return "".join(self.headings(it.item, before[at]) + it.text for at, it in enumerate(lines))

    def _edge_line(self, item: Item, target: str) -> Line | None:
        properties = dict(item.properties)
        type = properties.pop("type") if isinstance(properties.get("type"), str) else ""
        is_hidden = type == CONTAINS or (type == LINKS_TO and not self._shows_links)
        if is_hidden and source_of(item.id) and source_of(target):
            return None
        label, arrow = self._label(item.id), f"-{name(type)}->" if type else "->"
        ends = f"[{label}] {arrow} [{self._label(target)}]"
        return Line(item, label, _joined(ends, *_remarks(item, self._now), _described(properties)))

    def _unique(self, label: str, item: Item) -> str:
        """Returns the label, with a number if another node has it, as when two conversations each
        have a message 1."""
        holders = self._holders.setdefault(label, {})
        number = holders.setdefault((item.graph, item.id), len(holders) + 1)
        return label if number == 1 else f"{label}#{number}"

    def _label(self, id: str) -> str:
        """Returns a node's id or, for a document or its passage, the end of the file's path: the
        last folder and the name, or more if another file in this context ends the same way."""
        if not (source := source_of(id)):
            return name(id)
        steps = source.split("/")
        for start in reversed(range(len(steps) - 1)):
            if self._sources_by_path.setdefault(path := "/".join(steps[start:]), source) == source:
                return name(path)
        return name(source)


def arranged(lines: Iterable[Line]) -> list[Line]:
    """Returns the lines in the order given, except that the messages of each conversation are
    together and in the order in which they were sent.

    A document's line is left out if it has only a title, and a passage's line names the document.
    """
    lines = [*lines]
    passages = (it.item for it in lines if it.item.properties.get("type") == "Passage")
    quoted_documents = {(it.graph, source_of(it.id)) for it in passages}
    groups: dict[Hashable, list[Line]] = {}
    for at, line in enumerate(lines):
        item = line.item
        if not (_is_bare_document(item) and (item.graph, source_of(item.id)) in quoted_documents):
            groups.setdefault(conversation_of(item) or at, []).append(line)
    return [
        line
        for group in groups.values()
        for line in sorted(group, key=lambda it: it.item.turn.number if it.item.turn else 0)
    ]


def conversation_of(item: Item) -> Hashable:
    """Returns a key that the messages of one conversation share, or None for other items."""
    return (item.graph, item.turn.conversation) if item.turn else None


def cut_mark(omitted: int, complete: bool, clipped: bool) -> str:
    """Returns the last line of a context that leaves something out, and otherwise nothing."""
    if omitted or not complete:
        return f"[cut: {omitted}{'' if complete else '+'} more]\n"
    return "[cut]\n" if clipped else ""


def dates(at: datetime | None, until: datetime | None, now: datetime | None = None) -> str:
    """Says when something happened, or the period in which it held."""
    if until is None:
        return format_time(at) if at else ""
    end = f"{'ended' if until <= (now or datetime.now(UTC)) else 'until'} {format_time(until)}"
    return f"from {format_time(at)}, {end}" if at else end


def escaped(text: str) -> str:
    """Returns stored text in a form that is safe inside one line of a prompt."""
    if text.isprintable() and "<" not in text:
        return text
    return _FENCE.sub(r"<\\", _printable(text.replace("\n", "\\n")))


def name(text: str) -> str:
    """Returns an id or a name as it is, or in quotes if it could be misread without them."""
    return text if _PLAIN_NAME.fullmatch(text) and escaped(text) == text else quoted(text)


def quoted(value: object) -> str:
    """Returns a value as JSON that is safe inside one line of a prompt."""
    return _FENCE.sub(r"\\u003c", _printable(_encode(_as_json(value))))


def _is_bare_document(item: Item) -> bool:
    properties = item.properties
    is_document = properties.get("type") == "Document" and bool(source_of(item.id))
    return is_document and properties.keys() <= {"type", "title", "source"}


def _cited_passage(path: str, properties: Properties) -> str:
    """Returns a passage's label, and removes the properties that the label stands for."""
    properties.pop("source", None)
    line, page = properties.pop("line", None), properties.pop("page", None)
    if isinstance(page, int):
        return f"{path} p.{page}"
    return f"{path}:{line}" if isinstance(line, int) else path


def _drop_binary_data(properties: Properties) -> None:
    """Removes the bytes in a message's `data`, where frameworks keep their own form of it."""
    if isinstance(data := properties.get("data"), dict):
        properties["data"] = {key: it for key, it in data.items() if not isinstance(it, bytes)}
        if not properties["data"]:
            del properties["data"]


def _pop_heading(properties: Properties) -> str:
    """Removes a passage's heading from its properties and its text, and returns it."""
    heading, text = str(properties.pop("heading", "")), properties.get("text")
    repeated = _MARKDOWN_HEADING.match(text) if isinstance(text, str) else None
    if repeated and heading.endswith(repeated[1]):
        properties["text"] = repeated.string[repeated.end() :]
    return escaped(" > ".join(heading.split(" > ")[-2:]))


def _pop_subject(properties: Properties) -> str:
    """Removes a fact's subjects and key from its properties, and returns them as words."""
    about, key = properties.pop("about", None), properties.pop("key", None)
    subjects = " and ".join(
        map(_value, about if isinstance(about, list) else filter(None, [about]))
    )
    return ", ".join(filter(None, [subjects, _value(key or "")]))


def _described(properties: Properties) -> str:
    """Returns the `text` property by itself, and then each other one with its name."""
    others = (f"{_value(key)}: {_value(it)}" for key, it in properties.items() if key != "text")
    return " | ".join(filter(None, [_value(properties.get("text", "")), *others]))


def _value(value: object) -> str:
    if isinstance(value, str):
        return escaped(value)
    if isinstance(value, list) and value and all(isinstance(it, str) for it in value):
        return "; ".join(map(escaped, value))
    plain = _as_json(value)
    return escaped(plain) if isinstance(plain, str) else quoted(plain)


def _remarks(item: Item, now: datetime | None) -> list[str]:
    """Returns what a line says of its item before the content: its time, and how whole it is."""
    remarks = []
    if item.turn and item.at:
        remarks.append(item.at.astimezone(UTC).time().isoformat("minutes"))
    elif item.at or item.until:
        remarks.append(f"({dates(item.at, item.until, now)})")
    if item.partial:
        remarks.append("(part)")
    if item.duplicates:
        others = ", ".join(name(it) for it in item.also if not source_of(it))
        remarks.append(f"({item.duplicates + 1} times{others and f', also as {others}'})")
    return remarks


def _joined(*words: str) -> str:
    return " ".join(filter(None, words)) + "\n"


def _conversation_and_day(item: Item) -> tuple[str, date | None] | None:
    if not item.turn:
        return None
    return str(item.turn.conversation), item.at and item.at.astimezone(UTC).date()


def _conversation_heading(item: Item) -> str:
    if not (found := _conversation_and_day(item)):
        return ""
    conversation, day = found
    words = "conversation", conversation and name(conversation), f"on {day} (UTC)" if day else ""
    return _joined(*words)


def _printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)


def _as_json(value: object) -> object:
    """Returns the value with text in place of the kinds that JSON lacks."""
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(_as_json, value)]
    if isinstance(value, bytes):
        return f"({len(value)} bytes)"
    return value.isoformat(timespec="seconds") if isinstance(value, datetime) else value
