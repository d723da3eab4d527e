"""The entries of a file of lessons or notes: each outermost list item or paragraph is one."""

import re
from typing import NamedTuple

from . import markdown
from .folder import lines_of


class Entry(NamedTuple):
    start: int
    end: int
    marker: str
    """A list item's bullet or number, with its spaces."""
    text: str
    """The rest, as it is typed."""


def entries_in(text: str) -> list[Entry]:
    found, lines = [], lines_of(text)
    for kind, start, end, level, _ in markdown.blocks(text):
        if (kind, level) in (("paragraph", 0), ("list_item", 1)):
            while end > start + 1 and not lines[end - 1].strip():
                end -= 1
            whole = "\n".join(lines[start:end])
            match = re.match(markdown.LIST_MARKER, whole) if kind == "list_item" else None
            marker = match[0] if match else ""
            if whole.strip("-*+ \t"):
                found.append(Entry(start, end, marker, whole.removeprefix(marker)))
    return found
