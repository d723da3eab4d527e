"""Reading Markdown's structure, and putting foreign text into it."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_block.table import escapedSplit
from markdown_it.token import Token

from .folder import redacted

LIST_MARKER = r"[ \t]*(?:[-*+]|[0-9]{1,9}[.)])[ \t]+"

_MARKUP = re.compile(r"[\\`*\[\]<|~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[-+#>=]")
_ORDINAL = re.compile(r"^(\d+)([.)](?: |$))")
# Only around whole words: `mcp__git__push` and `fs.**` are names.
_WRAPPED = re.compile(r"(?<![^\s,(*`])(\*\*|__?|`{1,3})(.{1,500}?)\1(?![^\s,):;.*`])")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


class Block(NamedTuple):
    """Lines `start` up to `end`, counted from zero."""

    kind: str
    start: int
    end: int
    level: int
    token: Token


def blocks(text: str) -> list[Block]:
    """Every block, nested ones too, in order. A kind is such as `table`, `fence` or `list_item`."""
    return [
        Block(token.type.removesuffix("_open"), token.map[0], token.map[1], token.level, token)
        for token in _parser().parse(text)
        if token.map
    ]


def under_headings(found: list[Block]) -> Iterator[tuple[Block, list[str], bool]]:
    """Each block, the headings that it is under or is, and whether it heads an empty section.

    A first-level heading that opens the file is the file's title, and is left out.
    """
    open_headings: dict[str, str] = {}  # by tag, as in "h2"
    outermost = [it for it in found if it.level == 0 and it.kind != "hr"]
    following = {one.start: other for one, other in pairwise(outermost)}
    for place, block in enumerate(found):
        is_empty = False
        if (block.kind, block.level) == ("heading", 0):
            tag, after = block.token.tag, following.get(block.start)
            open_headings = {it: text for it, text in open_headings.items() if it < tag}
            text = plain(found[place + 1].token.content)
            if block is not outermost[0] or tag != "h1" or text[:1].isdigit():
                open_headings[tag] = text
                is_empty = after is None or (after.kind == "heading" and after.token.tag <= tag)
        yield block, [*open_headings.values()], is_empty


def cells(line: str) -> list[str]:
    """A table row's cells, as plain text. The parser would drop those beyond the header's."""
    found = [cell.strip() for cell in escapedSplit(uncommented(line).strip())]
    return [plain(cell) for cell in found[not found[0] : len(found) - (not found[-1])]]


def plain(text: str) -> str:
    """Without emphasis or backticks. Single asterisks stay: here they are globs."""
    for _ in range(2):  # either may be inside the other
        text = _WRAPPED.sub(r"\2", text)
    return unescaped(text).strip()


def uncommented(text: str) -> str:
    return _COMMENT.sub("", text)


def escaped(text: str) -> str:
    """On one line, and with no meaning as Markdown or HTML wherever in a line it stands."""
    text = _ORDINAL.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", redacted(text).strip()))
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else f"&#{ord(char)};" for char in text)


def unescaped(text: str) -> str:
    return unescapeAll(text)


@cache
def _parser() -> MarkdownIt:
    # Inline markup is left unparsed: structure is all that is needed, at a third of the time.
    return MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("inline")
