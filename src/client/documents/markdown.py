"""Reads Markdown: its front matter, title, passages and links.

The whole file is parsed before it is cut, so what counts as a link or a heading does not depend on
where a passage ends. Each section is then split by itself, so that an edit changes the passages of
that section alone.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, pairwise, takewhile
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from ...shared.front_matter import find_front_matter, split_front_matter
from ...shared.properties import Properties
from ...shared.taxonomy import well_formed
from .passages import MAX_HEADING_CHARS, Document, Link, Passage, field_named, split

if TYPE_CHECKING:
    from yaml import Node

_MAX_NESTING = 100  # each level of a list takes two, and deeper blocks are dropped
_MAX_FRONT_MATTER_CHARS = 64_000
_WIKI_LINK = re.compile(r"\[\[([^\[\]|#\n]*)(?:[|#][^\[\]\n]*)?\]\](?!\()")
_PAGE_PROPERTY = re.compile(r"([\w-]+)::(?: +(.*))?")  # as Logseq writes one
_EMBEDDED_FILE = re.compile(r"(?<=;base64,)[\w+/=]+")
_URL = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)

_InlineRule = Callable[[StateInline, bool], bool]


class _Section(NamedTuple):
    start: int
    """The index of its heading's first line."""
    body_start: int
    headings: list[str]
    """Its own heading, after those that it is under."""
    is_top_level: bool = False


def read_markdown(text: str, *, may_have_front_matter: bool = True) -> Document:
    """Reads a Markdown text whose lines end with a line feed alone."""
    text = _EMBEDDED_FILE.sub("", text)
    front_matter, body = _read_front_matter(text) if may_have_front_matter else ({}, text)
    tokens, lines = _parser.parse(body), body.split("\n")
    line_starts = [0, *accumulate(len(line) + 1 for line in lines)]
    sections = [*_sections(tokens)]
    by_offset = dict(_passages(sections, lines, line_starts))
    document = Document([*by_offset.values()], front_matter=front_matter)
    document.links = [*_links_in_values(front_matter.values())]
    if may_have_front_matter and not front_matter:
        document.front_matter = _page_properties(text)
    document.title = _title(document.front_matter, sections, lines)
    starts = [*by_offset]
    for offset, link in _links(tokens, lines, line_starts):
        document.links.append(link)
        at = bisect_right(starts, offset) - 1
        if at >= 0 and offset < starts[at] + len(document.passages[at].text):
            document.passages[at].links.append(link)
    return document


def _title(front_matter: Properties, sections: list[_Section], lines: list[str]) -> str:
    """Returns the front matter's title, or else a top-level heading that heads the whole text."""
    title = field_named(front_matter, "title")
    if isinstance(title, str | int | float) and str(title).strip():
        return str(title)[:MAX_HEADING_CHARS]
    if not sections or not sections[0].is_top_level:
        return ""
    is_first = not "".join(lines[: sections[0].start]).strip()
    is_alone = not any(section.is_top_level for section in sections[1:])
    return sections[0].headings[0] if is_first or is_alone else ""


def _sections(tokens: list[Token]) -> Iterator[_Section]:
    by_tag: dict[str, str] = {}
    for token, content in pairwise(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            by_tag = {tag: heading for tag, heading in by_tag.items() if tag < token.tag}
            by_tag[token.tag] = content.content[:MAX_HEADING_CHARS]
            yield _Section(token.map[0], token.map[1], [*by_tag.values()], token.tag == "h1")


def _passages(
    sections: list[_Section], lines: list[str], line_starts: list[int]
) -> Iterator[tuple[int, Passage]]:
    """Yields each passage with its offset in the text."""
    bounds = [_Section(0, 0, []), *sections, _Section(len(lines), 0, [])]
    for (start, body_start, headings, _), following in pairwise(bounds):
        # A paragraph straight above a rule of dashes is a heading too, and may be of any length.
        is_heading_copied = bool(headings) and len(headings[-1]) < MAX_HEADING_CHARS
        # A heading with no text of its own needs no passage, as its subsections' passages name it.
        is_empty = not "".join(lines[body_start : following.start]).strip()
        if is_heading_copied and is_empty and len(following.headings) > len(headings):
            continue
        pieces = [*split("\n".join(lines[start : following.start]), start + 1, markdown=True)]
        if is_heading_copied and len(pieces) > 1:
            is_only_heading = pieces[0].line + pieces[0].text.count("\n") <= body_start
            pieces = pieces[1:] if is_only_heading else pieces
        for text, offset, line in pieces:
            yield line_starts[start] + offset, Passage(text, " > ".join(headings), line)


def _links(
    tokens: list[Token], lines: list[str], line_starts: list[int]
) -> Iterator[tuple[int, Link]]:
    """Yields each link to another file, with its offset in the text."""
    for block in tokens:
        found = [child.meta for child in block.children or () if "link" in child.meta]
        if not (found and block.map):
            continue
        # A block's content is its lines without their indentation and bullets.
        content = block.content.split("\n")
        starts = [0, *accumulate(len(line) + 1 for line in content)]
        shifts = [
            line_starts[at] + lines[at].find(line.strip()) - line.find(line.strip()) - start
            for at, (line, start) in enumerate(zip(content, starts, strict=False), block.map[0])
        ]
        for meta in found:
            yield meta["offset"] + shifts[bisect_right(starts, meta["offset"]) - 1], meta["link"]


def _links_in_values(values: Iterable[object]) -> Iterator[Link]:
    for value in values:
        if isinstance(value, str):
            yield from map(_wiki_link, _WIKI_LINK.finditer(value))
        elif isinstance(value, list | dict):
            yield from _links_in_values(value.values() if isinstance(value, dict) else value)


def _wiki_link(match: re.Match[str]) -> Link:
    return Link(match[1].rstrip("\\").strip(), True)  # a table's cell writes the bar as `\|`


def _wiki_link_rule(state: StateInline, silent: bool) -> bool:
    """The parser's rule for `[[page]]`, `[[page#heading]]` and `[[page|label]]`."""
    if not (match := _WIKI_LINK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("wiki_link", "", 0).meta = {"link": _wiki_link(match), "offset": state.pos}
    state.pos = match.end()
    return True


def _recording_links(rule: _InlineRule, attribute: str) -> _InlineRule:
    """Wraps one of the parser's rules so that its token says where the link is, and where to."""

    def recording(state: StateInline, silent: bool) -> bool:
        offset, count = state.pos, len(state.tokens)
        if not rule(state, silent):
            return False
        token = next((it for it in state.tokens[count:] if attribute in it.attrs), None)
        is_footnote = state.src.startswith("[^", offset)  # `[^1]: Ibid.` parses as a link's target
        if token and not is_footnote and not _URL.match(url := str(token.attrs[attribute])):
            token.meta = {"link": Link(unquote(re.split("[#?]", url)[0]), False), "offset": offset}
        return True

    return recording


_parser = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING})
_parser.inline.ruler.at("link", _recording_links(rules_inline.link, "href"))
_parser.inline.ruler.at("image", _recording_links(rules_inline.image, "src"))
_parser.inline.ruler.before("link", "wiki_link", _wiki_link_rule)


def _read_front_matter(text: str) -> tuple[Properties, str]:
    """Returns the front matter, and the text with blank lines in its place."""
    block = find_front_matter(text)
    if not block or len(block) > _MAX_FRONT_MATTER_CHARS:
        return {}, text
    import yaml  # slow to import, and most files have no front matter

    plain_fields, body = split_front_matter(text)
    try:
        fields = _plain(yaml.compose(block, yaml.BaseLoader), block, set())
    except (yaml.YAMLError, RecursionError):  # as for `title: Part 2: the return`
        fields = plain_fields
    return (fields, body) if fields and isinstance(fields, dict) else ({}, text)


def _page_properties(text: str) -> Properties:
    """Returns the `name:: value` lines at the start of a text. They stay in its first passage."""
    matches = map(_PAGE_PROPERTY.fullmatch, text[:_MAX_FRONT_MATTER_CHARS].split("\n"))
    return {it[1]: _scalar((it[2] or "").strip()) for it in takewhile(bool, matches) if it}


def _plain(node: "Node | None", block: str, seen: set[int], depth: int = 0) -> Any:
    """Returns the value of a node of the YAML `block`, by JSON's rules for numbers and booleans.

    PyYAML's own rules are those of YAML 1.1, where `no` is false and `12:30` is 750.
    """
    import yaml

    if isinstance(node, yaml.ScalarNode):
        # Quoted text may escape an emoji as a pair of surrogates, which PyYAML does not join.
        return well_formed(node.value) if node.style else _scalar(node.value)
    if node is None or id(node) in seen or depth > 16:
        raise yaml.YAMLError("aliases and deep nesting can make a small text huge")
    seen.add(id(node))
    if isinstance(node, yaml.SequenceNode):
        written = block[node.start_mark.index : node.end_mark.index]
        if _WIKI_LINK.fullmatch(written):  # to YAML, a link with no quotes is a list in a list
            return written
        return [_plain(item, block, seen, depth + 1) for item in node.value]
    pairs = ((key, item) for key, item in node.value if isinstance(key, yaml.ScalarNode))
    return {well_formed(key.value): _plain(item, block, seen, depth + 1) for key, item in pairs}


def _scalar(text: str) -> object:
    if re.fullmatch(r"-?(?:0|[1-9]\d{0,17})", text, re.ASCII):
        return int(text)
    if re.fullmatch(r"-?\d{1,9}\.\d{1,9}", text, re.ASCII) and str(float(text)) == text:
        return float(text)  # `1.10` stays text, because it is more often a version
    return {"true": True, "false": False, "null": None, "~": None, "": None}.get(text.lower(), text)
