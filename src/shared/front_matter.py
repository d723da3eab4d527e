"""The block of `key: value` lines between two `---` that may open a Markdown file."""

import re

_BLOCK = re.compile(
    r"\s*+---[ \t]*\n(?=[\s#]*+[^\n:]++:)(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL
)
_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n(?![\w-]+[ \t]*:|#).*)*)", re.MULTILINE)


def find_front_matter(text: str) -> str | None:
    """Returns the lines between the two `---`, or None if the text has no front matter."""
    block = _BLOCK.match(text)
    return block[1] if block else None


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """Returns the front matter's fields, each as one line of text, and the rest of the text.

    Blank lines replace the front matter, so line numbers stay the same. This is not a YAML parser,
    because people write colons and quotes in these values that one would refuse.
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
