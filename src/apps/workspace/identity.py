"""The name, nature and vibe in IDENTITY.md: in a table, a list, lines, or under headings."""

import re

from ...shared.front_matter import split_front_matter
from . import markdown
from .folder import lines_of

_KEYS = {"name": "name", "nature": "nature", "creature": "nature", "role": "nature", "vibe": "vibe"}
_FIELD = re.compile(r"[\W_]*+(\w+?)[*_`]*+\s*[:\uff1a](?:\*\*|__)?(.*)")
_PLACEHOLDER = re.compile(r"[_*]*\(.*\)[_*]*")


def read_identity(text: str) -> dict[str, str]:
    fields, text = split_front_matter(text)
    lines, given, rows = lines_of(text), [*fields.items()], []
    for block, headings, _ in markdown.under_headings(markdown.blocks(text)):
        if block.kind == "tr":
            key, value, *_more = [*markdown.cells(lines[block.start]), "", ""]
            rows.append((key.strip("*_: "), value))
        elif block.kind == "inline" and block.level < 4:
            first, *rest = block.token.content.split("\n")
            for line, following in zip([first, *rest], [*rest, ""], strict=True):
                if field := _FIELD.fullmatch(line):
                    value = field[2].strip() or ("" if _FIELD.match(following) else following)
                    given.append((field[1], _value(value)))
            if headings and markdown.plain(first) != headings[-1] and not _FIELD.match(first):
                given.append((headings[-1], _value(first)))
    # In a table the last row counts, as its header may well read "Name | Value". Elsewhere the
    # first does, as a later name is more likely that of the agent's user.
    found = {key.lower(): value for key, value in [*given[::-1], *rows] if value}
    return {_KEYS[key]: found[key] for key in reversed(_KEYS) if key in found}


def _value(typed: str) -> str:
    return "" if _PLACEHOLDER.fullmatch(typed.strip()) else markdown.plain(typed.strip())
