"""Parses the block structure of Markdown, and escapes untrusted text for use in it."""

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
# Matches emphasis or backticks only around whole words, so `mcp__git__push` stays whole.
_WRAPPED = re.compile(r"(?<![^\s,(*`])(\*\*|__?|`{1,3})(.{1,500}?)\1(?![^\s,):;.*`])")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


class Block(NamedTuple):
    """A block of Markdown. It spans the lines from `start` up to `end`, counted from zero."""

    kind: str
    start: int
    end: int
    level: int
    token: Token


def blocks(text: str) -> list[Block]:
    """Returns every block in order, nested ones too. Kinds are such as `table` or `list_item`."""
    return [
        Block(token.type.removesuffix("_open"), token.map[0], token.map[1], token.level, token)
        for token in _parser().parse(text)
        if token.map
    ]


def under_headings(found: list[Block]) -> Iterator[tuple[Block, list[str], bool]]:
    """Yields each block, its enclosing headings, and whether it is the heading of an empty section.

    A heading counts as enclosing itself. A first-level heading that opens the file is the file's
    title, and is left out.
    """
    open_headings: dict[str, str] = {}  # by tag, as in "h2"
    outermost = [it for it in found if it.level == 0 and it.kind != "hr"]
    following = {one.start: other for one, other in pairwise(outermost)}
    for index, block in enumerate(found):
        is_empty = False
        if (block.kind, block.level) == ("heading", 0):
            tag, after = block.token.tag, following.get(block.start)
            open_headings = {it: text for it, text in open_headings.items() if it < tag}
            text = plain(found[index + 1].token.content)
            if block is not outermost[0] or tag != "h1" or text[:1].isdigit():
                open_headings[tag] = text
                is_empty = after is None or (after.kind == "heading" and after.token.tag <= tag)
        yield block, [*open_headings.values()], is_empty


def cells(line: str) -> list[str]:
    """Returns a table row's cells as plain text, including any beyond the header's columns."""
    found = [cell.strip() for cell in escapedSplit(uncommented(line).strip())]
    return [plain(cell) for cell in found[not found[0] : len(found) - (not found[-1])]]


def plain(text: str) -> str:
    """Returns text without emphasis or backticks. Single asterisks stay, because they are globs."""
    for _ in range(2):  # either may be inside the other
        text = _WRAPPED.sub(r"\2", text)
    return unescaped(text).strip()


def uncommented(text: str) -> str:
    return _COMMENT.sub("", text)


def escaped(text: str) -> str:
    """Returns text as a single line that has no meaning as Markdown or HTML."""
    text = _ORDINAL.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", redacted(text).strip()))
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else f"&#{ord(char)};" for char in text)


def unescaped(text: str) -> str:
    return unescapeAll(text)


@cache
def _parser() -> MarkdownIt:
    # Only block structure is needed, and skipping inline markup saves two thirds of the time.
    return MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("inline")
