"""What a reader makes of a file, and the splitting of text into passages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from semantic_text_splitter import MarkdownSplitter, TextSplitter

from ...shared.properties import Properties

PASSAGE_CHARS = 1000  # about what the default embedding model reads
MAX_HEADING_CHARS = 200  # every passage below a heading holds a copy of it

# Each match ends at the last paragraph, or else line or sentence, or else word that fits.
_BLOCK = re.compile(
    "|".join(f".{{1,16000}}{end}" for end in (r"\Z", r"\n\n", r"(?:\n|[.!?] )", r"\s", "")),
    re.DOTALL,
)


class Link(NamedTuple):
    path: str
    """The file that it names, as written, without any `#heading`."""
    is_wiki: bool
    """Whether it was written as `[[path]]`."""

    def __str__(self) -> str:
        return f"[[{self.path}]]" if self.is_wiki else self.path

    @classmethod
    def parse(cls, text: str) -> "Link":
        """Returns the link whose `str()` is this text."""
        return cls(text[2:-2], True) if text.startswith("[[") else cls(text, False)


def field_named(front_matter: Properties, name: str) -> Any:
    """Returns the value of a field whose name may be written in any case, or None."""
    others = (value for key, value in front_matter.items() if key.lower() == name)
    return front_matter.get(name, next(others, None))


@dataclass
class Passage:
    text: str
    heading: str = ""
    """The headings or definitions that it is under, from the outermost, joined by ` > `."""
    line: int | None = None
    """The line on which it starts. None in a format that has no lines."""
    page: int | None = None
    links: list[Link] = field(default_factory=list)


@dataclass
class Document:
    passages: list[Passage]
    title: str = ""
    """Empty if the file gives none."""
    front_matter: Properties = field(default_factory=dict)
    """Its YAML front matter, or else the page properties that open a Logseq page."""
    links: list[Link] = field(default_factory=list)
    """Every link in the file, including those in its front matter and headings."""


class Piece(NamedTuple):
    text: str
    offset: int
    """Where it starts in the text that was split."""
    line: int


def split(text: str, first_line: int = 1, *, markdown: bool = False) -> Iterator[Piece]:
    """Splits text at paragraphs or sentences, into pieces of at most `PASSAGE_CHARS`."""
    splitter = (MarkdownSplitter if markdown else TextSplitter)(PASSAGE_CHARS)
    line, counted = first_line, 0
    # The splitter's time is quadratic in a stretch with no sentence's end, so it is given blocks.
    for block in _BLOCK.finditer(text):
        for offset, piece in splitter.chunk_indices(block[0]):
            start = block.start() + offset
            line += text.count("\n", counted, start)
            counted = start
            yield Piece(piece, start, line)
