"""Parses the files of notes: lessons, reviews, daily logs, MEMORY.md and BRAIN.md.

A file is a list of entries. Each outermost list item, paragraph, table, quotation or block of code
is one, and so is a dated heading with nothing under it. An entry gets its title and its date from
the headings above it.

Sync and people both write in some of these files. Sync's lines follow a notice, and end with a
comment that lists a checksum of each. Any line whose checksum is not listed was typed by a person,
wherever it stands, so no separate record is needed to tell them apart.
"""

import re
from typing import NamedTuple
from zlib import crc32

from ...shared.front_matter import split_front_matter
from . import markdown
from .folder import lines_of, text_of

_WHOLE_BLOCKS = ("paragraph", "table", "blockquote", "fence", "code_block")
_DATE = re.compile(r"[\[(]?(?<!\d)(\d{4})[-/.](\d\d)[-/.](\d\d)(?!\d)(?:[ T]\d\d:[\d:]+Z?)?[\])]?")
_AROUND_TITLE = " -:|\N{EN DASH}\N{EM DASH}\N{MIDDLE DOT}"

NOTICE = "<!-- Sync writes the lines below. What you type among them moves above this line. -->"
_SEAL = "<!-- seal "


class NoteEntry(NamedTuple):
    """One lesson or note. It spans the lines from `start` up to `end`, counted from zero."""

    start: int
    end: int
    marker: str
    """A list item's bullet or number, or a heading's `#` signs, with the spaces after them."""
    text: str
    """What follows the marker, as it was typed."""
    labels: dict[str, str]
    """Its `date` and `title`, where it has them."""


def entries_in(text: str) -> list[NoteEntry]:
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
            found.append(
                NoteEntry(start, end, marker, whole.removeprefix(marker), _labels(headings))
            )
    return found


def _labels(headings: list[str]) -> dict[str, str]:
    """Returns the date and the title that an entry's headings give it.

    The title starts at the last heading that has a date, because that is where a lesson begins.
    """
    labels, titles = {}, list[str]()
    for heading in headings:
        if date := _DATE.search(heading):
            labels["date"], titles = "-".join(date.groups()), []
        titles += filter(None, [" ".join(_DATE.sub("", heading, 1).split()).strip(_AROUND_TITLE)])
    return labels | ({"title": " > ".join(titles)} if titles else {})


class Parts(NamedTuple):
    """A file's text, divided into what people typed and the lines that sync generated."""

    typed: str
    generated: list[str]

    def __str__(self) -> str:
        if not self.generated:
            return self.typed
        seal = f"{_SEAL}{' '.join(map(_checksum, self.generated))} -->"
        gap = "\n" if self.typed else ""
        return self.typed + gap + text_of([NOTICE, *self.generated, seal])


def split(text: str) -> Parts:
    """Divides a file's text into what people typed and the lines that sync generated."""
    if NOTICE not in text:
        return Parts(text, [])
    typed: list[str] = []
    generated: list[str] = []
    lines = lines_of(text)
    sealed = {word for line in lines if line.startswith(_SEAL) for word in line.split()}
    below = False
    for line in lines:
        if line.startswith(NOTICE):
            below = True
            if typed and not typed[-1]:
                typed.pop()
            typed += filter(None, [line.removeprefix(NOTICE).strip()])
        elif line.startswith(_SEAL):
            below = False
            typed += filter(None, [line.partition("-->")[2].strip()])
        elif below and _checksum(line) in sealed:
            generated.append(line)
        else:
            typed.append(line)
    return Parts(text_of(typed), generated)


def _checksum(line: str) -> str:
    return f"{crc32(line.rstrip().encode()):08x}"  # editors may strip trailing spaces
