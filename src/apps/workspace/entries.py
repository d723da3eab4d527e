"""The entries of a file of lessons or notes.

Each outermost list item, paragraph, table, quotation or block of code is one, and so is a dated
heading with nothing under it. An entry gets its title and its date from the headings above it.
"""

import re
from typing import NamedTuple

from ...shared.front_matter import split_front_matter
from . import markdown
from .folder import lines_of

_WHOLE_BLOCKS = ("paragraph", "table", "blockquote", "fence", "code_block")
_DATE = re.compile(r"[\[(]?(?<!\d)(\d{4})[-/.](\d\d)[-/.](\d\d)(?!\d)(?:[ T]\d\d:[\d:]+Z?)?[\])]?")
_AROUND_TITLE = " -:|\N{EN DASH}\N{EM DASH}\N{MIDDLE DOT}"


class Entry(NamedTuple):
    start: int
    end: int
    marker: str
    """A list item's bullet or number, or a heading's marks, with the spaces."""
    text: str
    """The rest, as it is typed."""
    labels: dict[str, str]
    """Its `date` and `title`, where it has them."""


def entries_in(text: str) -> list[Entry]:
    found, lines = [], lines_of(text)
    blocks = markdown.blocks(split_front_matter(text)[1])
    for block, headings, is_empty in markdown.under_headings(blocks):
        kind, start, end, level, _ = block
        if kind == "heading" and is_empty and _DATE.search(lines[start]):
            pattern, headings = r"[ #]*", headings[:-1]
        elif (kind, level) == ("list_item", 1):
            pattern = markdown.LIST_MARKER
        elif kind in _WHOLE_BLOCKS and level == 0:
            pattern = ""
        else:
            continue
        while end > start + 1 and not lines[end - 1].strip():
            end -= 1
        whole = "\n".join(lines[start:end])
        marker = match[0] if (match := re.match(pattern, whole)) else ""
        if whole.strip("-*+>`~ \t\n"):
            found.append(Entry(start, end, marker, whole.removeprefix(marker), _labels(headings)))
    return found


def _labels(headings: list[str]) -> dict[str, str]:
    """The title runs from the last heading with a date, which is where one lesson begins."""
    labels, titles = {}, list[str]()
    for heading in headings:
        if date := _DATE.search(heading):
            labels["date"], titles = "-".join(date.groups()), []
        titles += filter(None, [" ".join(_DATE.sub("", heading, 1).split()).strip(_AROUND_TITLE)])
    return labels | ({"title": " > ".join(titles)} if titles else {})
