"""The block of `key: value` lines between two `---` that may open a Markdown file."""

import re

_BLOCK = re.compile(
    r"\s*+---[ \t]*\n(?=[\s#]*+[^\n:]++:)(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL
)
_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n(?![\w-]+[ \t]*:|#).*)*)", re.MULTILINE)


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """Its fields as one line of text each, and the text with blank lines in its place.

    People write colons and quotes in these values that a YAML parser would refuse.
    """
    block = _BLOCK.match(text)
    if block is None:
        return {}, text
    fields = {key.lower(): _scalar(value) for key, value in _FIELD.findall(block[1])}
    return fields, "\n" * block[0].count("\n") + text[block.end() :]


def _scalar(value: str) -> str:
    text = " ".join(re.sub(r"^\s*[>|][+-]?[ \t]*\n", "", value).split())
    if len(text) > 1 and text[0] == text[-1] == '"':
        return text[1:-1].replace('\\"', '"')
    if len(text) > 1 and text[0] == text[-1] == "'":
        return text[1:-1].replace("''", "'")
    return text
