"""A context's text: a line for each graph, node and edge, and a transcript for each conversation.

All that agents wrote is inside JSON, with whatever is not printable escaped, so it can neither
start a line nor end its string. `<|` and `</` are escaped too: they begin the special tokens and
closing tags that prompts are fenced with.
"""

import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime, time

from ...shared.contracts.search import Item

_FENCE = re.compile("<(?=[|/])")
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def arranged(items: Sequence[Item]) -> list[Item]:
    """In the order given, but with a conversation's messages together and as they were sent."""
    if not any(item.turn for item in items):
        return [*items]
    groups: dict[object, list[Item]] = {}
    for at, item in enumerate(items):
        key = (item.graph, item.turn.conversation) if item.turn else at
        groups.setdefault(key, []).append(item)
    return [
        item
        for group in groups.values()
        for item in sorted(group, key=lambda item: item.turn.number if item.turn else 0)
    ]


def headings(item: Item, before: Item | None) -> str:
    """The lines that must come between two items."""
    if before is None or before.graph != item.graph:
        return f"graph {quoted(item.graph)}\n{_conversation(item)}"
    heading = _conversation(item)
    return heading if heading and heading != _conversation(before) else ""


def line(item: Item) -> str:
    content = item.properties
    if item.turn and item.at:
        words = [f"{item.at.astimezone(UTC):%H:%M}", f"{quoted(item.turn.sender)[1:-1]}:"]
    else:
        words = [quoted(item.id)]
        if item.target is not None:
            words += ["->", quoted(item.target)]
        if item.at or item.until:
            words.append(f"({dates(item.at, item.until)})")
    if item.partial:
        words.append("(part)")
    if item.duplicates:
        also = f", also as {quoted([*item.also])}" if item.also else ""
        words.append(f"({item.duplicates + 1} times{also})")
    if content:
        words.append(quoted(content["text"] if item.turn and [*content] == ["text"] else content))
    return " ".join(words) + "\n"


def _conversation(item: Item) -> str:
    if not (item.turn and item.at):
        return ""
    return f"conversation {item.turn.conversation} on {item.at.astimezone(UTC).date()} (UTC)\n"


def dates(at: datetime | None, until: datetime | None) -> str:
    if until is None:
        return _date(at) if at else ""
    end = f"{'ended' if until <= datetime.now(UTC) else 'until'} {_date(until)}"
    return f"from {_date(at)}, {end}" if at else end


def _date(moment: datetime) -> str:
    moment = moment.astimezone(UTC)
    return str(moment.date()) if moment.time() == time() else f"{moment.date()} {moment:%H:%M}Z"


def ending(omitted: int, complete: bool, clipped: bool) -> str:
    if omitted or not complete:
        return f"[cut: {omitted}{'' if complete else '+'} more]\n"
    return "[cut]\n" if clipped else ""


def quoted(value: object) -> str:
    """As JSON on one line."""
    text = _encode(_plain(value))
    if not text.isprintable():
        text = "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)
    return _FENCE.sub(r"\\u003c", text)


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(_plain, value)]
    if isinstance(value, bytes):
        return f"({len(value)} bytes)"
    return value.isoformat(timespec="seconds") if isinstance(value, datetime) else value
