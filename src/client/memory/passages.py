"""A document's passages and their links. No I/O.

Each section is split by itself, so that an edit changes the passages of that section alone.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from semantic_text_splitter import MarkdownSplitter, TextSplitter

from ...shared.front_matter import split_front_matter

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")

_PASSAGE_CHARS = 1000  # about what the default embedding model reads
_MAX_HEADING_CHARS = 200  # each passage below it holds a copy
_WIKI_LINK = re.compile(r"\[\[([^\[\]|#\n]+)[^\[\]\n]*\]\]")
# Each ends at the last paragraph, or else line or sentence, or else word that it has room for.
_BLOCK = re.compile(
    "|".join(f".{{1,16000}}{end}" for end in (r"\Z", r"\n\n", r"(?:\n|[.!?] )", r"\s", "")),
    re.DOTALL,
)
_EMBEDDED_FILE = re.compile(r"(?<=;base64,)[\w+/=]+")
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)

_blocks = MarkdownIt("commonmark").disable("inline")
_inline = MarkdownIt("commonmark")


class Passage(NamedTuple):
    text: str
    heading: str
    """Those that it is under, from the outermost."""
    line: int
    links: tuple[str, ...]
    """Paths as they are written, and `[[` before the name of a page."""


def split_document(name: str, text: str) -> tuple[str, list[Passage]]:
    """Its title, if it gives one, and its passages. Lines end with a line feed alone."""
    if not name.lower().endswith(MARKDOWN_SUFFIXES):
        pieces = [*_split(TextSplitter(_PASSAGE_CHARS), text, 1)]
        return "", [Passage(piece, "", line, ()) for piece, line in pieces]
    text = _EMBEDDED_FILE.sub("", text)
    fields, body = split_front_matter(text)
    references: dict[str, Any] = {}
    lines, splitter = text.split("\n"), MarkdownSplitter(_PASSAGE_CHARS)
    sections = [(0, 0, []), *_headings(body, references), (len(lines), 0, [])]
    passages = []
    for (start, body_start, headings), (end, _, following) in pairwise(sections):
        # A paragraph straight above a rule of dashes is a heading too, and may be of any length.
        is_copied = bool(headings) and len(headings[-1]) < _MAX_HEADING_CHARS
        # A heading with nothing under it needs no passage if the next section's hold it.
        is_empty = not "".join(lines[body_start:end]).strip()
        if is_copied and is_empty and len(following) > len(headings):
            continue
        pieces = [*_split(splitter, "\n".join(lines[start:end]), start + 1)]
        if is_copied and len(pieces) > 1 and pieces[0][1] + pieces[0][0].count("\n") <= body_start:
            del pieces[0]  # the heading alone
        for piece, line in pieces:
            passages.append(Passage(piece, " > ".join(headings), line, _links(piece, references)))
    title = fields.get("title") or "".join(sections[1][2])
    return title[:_MAX_HEADING_CHARS], passages


def _headings(text: str, references: dict[str, Any]) -> Iterator[tuple[int, int, list[str]]]:
    """The lines at which each starts and ends, and the headings that are open from there."""
    by_tag: dict[str, str] = {}
    for token, content in pairwise(_blocks.parse(text, references)):
        if token.type == "heading_open" and token.level == 0 and token.map:
            by_tag = {tag: heading for tag, heading in by_tag.items() if tag < token.tag}
            by_tag[token.tag] = content.content[:_MAX_HEADING_CHARS]
            yield token.map[0], token.map[1], [*by_tag.values()]


def _split(
    splitter: MarkdownSplitter | TextSplitter, text: str, line: int
) -> Iterator[tuple[str, int]]:
    counted = 0
    # The splitter's time is quadratic in a stretch with no sentence's end, so it is given blocks.
    for block in _BLOCK.finditer(text):
        for offset, piece in splitter.chunk_indices(block[0]):
            line += text.count("\n", counted, block.start() + offset)
            counted = block.start() + offset
            yield piece, line


def _links(text: str, references: dict[str, Any]) -> tuple[str, ...]:
    found = []
    for block in _inline.parse(text, references) if "[" in text else ():
        for token in block.children or ():
            if token.type == "text":
                found += [f"[[{name.strip()}" for name in _WIKI_LINK.findall(token.content)]
            elif token.type == "link_open" and not _ELSEWHERE.match(
                url := str(token.attrs["href"])
            ):
                found.append(unquote(re.split("[#?]", url)[0]))
    return tuple(dict.fromkeys(filter(None, found)))
