"""A context's text: a line for each graph, node and edge.

All that agents wrote is inside JSON, with whatever is not printable escaped, so it can neither
start a line nor end its string. `<|` and `</` are escaped too: they begin the special tokens and
closing tags that prompts are fenced with.
"""

import json
import re
from datetime import datetime

from ...shared.contracts.search import Item

_FENCE = re.compile("<(?=[|/])")


def heading(graph: str) -> str:
    return f"graph {quoted(graph)}\n"


def line(item: Item) -> str:
    name = quoted(item.id)
    if item.target is not None:
        name += f" -> {quoted(item.target)}"
    if item.partial:
        name += " (part)"
    return f"{name} {quoted(item.properties)}\n" if item.properties else f"{name}\n"


def ending(omitted: int, complete: bool, clipped: bool) -> str:
    if omitted or not complete:
        return f"[cut: {omitted}{'' if complete else '+'} more]\n"
    return "[cut]\n" if clipped else ""


def quoted(value: object) -> str:
    """As JSON on one line."""
    text = json.dumps(_plain(value), ensure_ascii=False, separators=(",", ":"))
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
