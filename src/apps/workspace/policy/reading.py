"""Reads POLICY.md and tools.registry.json into a `Policy`.

Overlooking a `deny` could let a wider `allow` decide. So any text that looks like a rule but is not
in a proper table is an error, unless it is inside a closed code fence or comment.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

from msgspec import Meta, Struct

from ....shared.errors import InvalidRequest, LimitExceeded
from ....shared.limits import KIB
from ....shared.rules import Decision
from .. import layout, markdown
from ..config import parse_json
from ..folder import lines_of
from ..markdown import Block
from .model import Policy, Row

VALUES: dict[str, Decision] = {
    "allow": "allow",
    "deny": "deny",
    **dict.fromkeys(("ask", "require_approval", "require_confirm", "ask_per_domain"), "ask"),
}
TOOL = re.compile(r"[\w*?\[][\w.:/@*?\[\]!-]*(?<![.:])", re.ASCII)
_DOTTED = re.compile(r"\w(?:\.|__)[\w*]")
_MAX_RULE_CHARS = 200  # a longer line is taken to be prose
_REFUSALS = ("deny", "denied", "block", "blocked", "forbidden")
_NAMES = r"(?:[^\s,]++,\s*+)*?[^\s,]+?"
_RULE_IN_PROSE = re.compile(
    rf"(?:{markdown.LIST_MARKER})?\s*(?P<names>{_NAMES})(?P<sign>[\s:=,;>-]+)"
    rf"(?P<value>{'|'.join(VALUES)})(?:\W*|\s+[(#-].*)",
    re.IGNORECASE,
)
_REVERSED_RULE = re.compile(
    rf"(?:{markdown.LIST_MARKER})?\s*(?:deny|ask)[\s:=]+\w+\.[\w*]", re.IGNORECASE
)
_RESTRICTING_TITLE = re.compile(r"den(?:y|ied)|block|forbid|prohibit|disallow|banned|approval")
_TAG = re.compile(r"</?t[dh]\b[^<>]*>", re.IGNORECASE)

_NO_OVERRIDE = ("", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "none", "n/a")
_SECTION = re.compile(r"[\W\d]*+tools?[\W_]*+(?:overrides?|access)\W*+", re.IGNORECASE)
_COLUMNS = ("tool", "policy", "default", "override")
_LEAVES = ("table", "paragraph", "code_block", "html_block", "fence")

MAX_POLICY_CHARS = 200 * KIB  # all the files together must fit one proposal in the intent graph

Tier = Literal["read_only", "write", "destructive", "network"]


def looks_like_a_rule(line: str, *, in_section: bool) -> bool:
    """Returns whether a line outside any table seems to be meant as a rule.

    `in_section` says that the line is under a policy heading, where weaker signs are enough.
    """
    cells = markdown.cells(_TAG.sub("|", line))
    if any(normalised_value(cell) in VALUES for cell in cells) and any(map(_is_name, cells)):
        return True
    if in_section and line.lstrip().startswith(("|", "<t")):
        return True
    if len(line) > _MAX_RULE_CHARS:
        return False
    if not (rule := _RULE_IN_PROSE.fullmatch(text := markdown.plain(line))):
        return bool(_REVERSED_RULE.match(text))
    # It has a separator such as ":", which the sentence "Otherwise, deny." lacks.
    is_marked = bool(rule["sign"].strip(" ,"))
    return in_section or (is_marked and _restricts(rule["names"], rule["value"]))


def lists_restricted_tools(title: str, line: str) -> bool:
    """Returns whether a line lists tools under a heading such as "Denied tools"."""
    title = title.lower()
    if "tool" not in title or not _RESTRICTING_TITLE.search(title):
        return False
    names = re.sub(rf"^\s*(?:{markdown.LIST_MARKER})", "", markdown.plain(line)).split(",")
    return all(_is_name(name.strip()) for name in names)


def holds_rules(header: list[str], rows: list[list[str]]) -> bool:
    """Returns whether a table that is not under a policy heading seems to hold rules."""
    if any("tool" in cell.split() for cell in header):
        return any(normalised_value(cell) in (*VALUES, *_REFUSALS) for row in rows for cell in row)
    return any(_is_name(name) and _restricts(name, cell) for name, *cells in rows for cell in cells)


def _is_name(cell: str) -> bool:
    return bool(TOOL.fullmatch(cell)) and normalised_value(cell) not in VALUES


def _restricts(name: str, value: str) -> bool:
    """Returns whether a name and a value outside the policy's sections look like a restriction."""
    decision = VALUES.get(normalised_value(value))
    return decision == "deny" or (decision == "ask" and bool(_DOTTED.search(name)))


def normalised_value(value: str) -> str:
    return re.sub(r"[\s-]+", "_", value.strip("*_").lower())


def read_rows(text: str, path: str) -> list[Row]:
    """Returns the rules in a POLICY.md. If it has no table, every tool needs approval."""
    reader = _Reader(text, path)
    rows = list(reader.rows())
    if not reader.met_a_table:
        return [Row("*", "ask", f"{path} has no table under Tool Overrides or Tool Access")]
    return rows


class _Reader:
    def __init__(self, text: str, path: str) -> None:
        self.met_a_table = False
        self._blocks = markdown.blocks(text)
        self._lines = lines_of(text)
        self._path = path
        self._title = ""  # the text of the current heading
        self._section = 0  # the level of the enclosing policy heading, or 0
        self._header: list[str] = []  # the columns of the table that a stray row would continue

    def rows(self) -> Iterator[Row]:
        for block, following in zip(self._blocks, [*self._blocks[1:], None], strict=False):
            if block.kind == "heading" and following:
                self._enter(block, following.token.content)
            elif block.kind in _LEAVES:
                yield from self._read(block)

    def _enter(self, heading: Block, title: str) -> None:
        level, self._header = int(heading.token.tag[1]), []
        self._title = ""
        self._refuse_open_comment(heading.start, title)
        self._refuse_rules(heading.start, title)  # text above a line of dashes is a heading
        self._title = title
        if _SECTION.fullmatch(markdown.uncommented(title)) and not heading.level:
            self._section = min(level, self._section or level)
        elif level <= self._section:
            self._section = 0

    def _read(self, block: Block) -> Iterator[Row]:
        lines = self._lines[block.start : block.end]
        source = "\n".join(lines)
        if block.kind == "fence":
            if block.token.content.count("\n") == len(lines) - 1:
                raise self._error(block.start, "this code fence is never closed")
            self._header = []
            return
        self._refuse_open_comment(block.start, source)
        if block.kind == "table":
            yield from self._table(block)
        elif self._header and block.kind == "paragraph" and source.lstrip().startswith("|"):
            # The table goes on after a blank line or a comment.
            yield from self._body(block.start, block.end, self._header)
        elif remainder := markdown.uncommented(source).strip():
            self._header = []
            self._refuse_rules(block.start, remainder)

    def _table(self, block: Block) -> Iterator[Row]:
        header = [cell.lower().removesuffix("s") for cell in self._cells(block.start)]
        has_rules = "tool" in header and ("policy" in header) != ("default" in header)
        self._header = []
        if self._section and not block.level:
            columns = [cell for cell in header if cell]
            misnamed = any("override" in cell for cell in {*columns} - {"override"})
            if not has_rules or misnamed or len(set(columns)) < len(columns):
                raise self._error(
                    block.start, "the columns are Tool and Policy, or Tool, Default and Override"
                )
            self.met_a_table, self._header = True, header
            yield from self._body(block.start + 2, block.end, header)
        elif self._section or has_rules or holds_rules(header, self._rows_of(block)):
            raise self._error(
                block.start,
                "put this table under the heading Tool Overrides or Tool Access, in no list or"
                " quote; if it is only an example, put it in a code fence",
            )

    def _body(self, start: int, end: int, header: list[str]) -> Iterator[Row]:
        for number in range(start, end):
            cells = self._cells(number)
            self._refuse_open_comment(number, self._lines[number])
            if any(cells[len(header) :]):
                raise self._error(number, "this row has more cells than the header")
            if not any(cells):
                continue
            row = dict(zip(header, cells, strict=False))
            decision, value = self._ruling(number, row)
            for tool in map(str.strip, row.get("tool", "").split(",")):
                if not TOOL.fullmatch(tool):
                    raise self._error(number, f"{tool[:80]!r} is not a tool's name or a glob")
                origin = f"{self._path}, line {number + 1}: {tool} is {normalised_value(value)}"
                yield Row(tool.lower(), decision, origin)

    def _ruling(self, number: int, row: dict[str, str]) -> tuple[Decision, str]:
        """Returns a row's decision, and the text of the cell that gave it."""
        given = (row.get(column, "") for column in ("policy", "default", "override"))
        values = [cell for cell in given if cell.lower() not in _NO_OVERRIDE] or [""]
        decision = [self._decision(number, value) for value in values][-1]
        for name, cell in row.items():
            said = VALUES.get(normalised_value(cell), decision)
            is_remark = name == "note" and said == "allow"
            if name not in _COLUMNS and said != decision and not is_remark:
                raise self._error(number, f"the column {name!r} is not one that decides")
        return decision, values[-1]

    def _decision(self, number: int, value: str) -> Decision:
        if decision := VALUES.get(normalised_value(value)):
            return decision
        raise self._error(number, f"unknown policy {value[:80]!r}; known: {', '.join(VALUES)}")

    def _refuse_rules(self, start: int, text: str) -> None:
        for number, line in enumerate(text.split("\n"), start):
            is_listed = lists_restricted_tools(self._title, line)
            if is_listed or looks_like_a_rule(line, in_section=bool(self._section)):
                raise self._error(
                    number,
                    "this looks like a rule, but is in no table: a table is not indented, and has"
                    " a header and then a line such as |---|---| with as many cells",
                )

    def _refuse_open_comment(self, number: int, text: str) -> None:
        """Raises if a comment is left open, as the tables that it should hide would be read."""
        if text.rfind("<!--") > text.rfind("-->"):
            raise self._error(number, "close this comment, or begin it on a line of its own")

    def _rows_of(self, table: Block) -> list[list[str]]:
        return [row for row in map(self._cells, range(table.start + 2, table.end)) if row]

    def _cells(self, number: int) -> list[str]:
        return markdown.cells(self._lines[number].lstrip(" >"))

    def _error(self, number: int, message: str) -> InvalidRequest:
        return InvalidRequest(f"{self._path}, line {number + 1}: {message}")


class Approval(Struct, forbid_unknown_fields=True):
    required: bool = False
    reason: str | None = None


class Tool(Struct):
    tool_id: Annotated[str, Meta(pattern=r"\S")]
    tier: Tier | None = None
    description: str = ""
    approval: Approval | None = None


class _Registry(Struct):
    tools: list[Tool]


def read_policy(files: Mapping[str, str]) -> Policy:
    """Returns the policy in `files`, which has each POLICY.md's and registry's text by path."""
    if sum(map(len, files.values())) > MAX_POLICY_CHARS:
        raise LimitExceeded(
            f"{' and '.join(files)} are past the limit of {MAX_POLICY_CHARS} characters: use globs"
        )
    rows: list[Row] = []
    registered: list[Row] = []
    for path, text in sorted(files.items()):
        if layout.name_of(path) == layout.POLICY:
            rows += read_rows(text, path)
        else:
            registered += _declarations(read_tools(text, path), path)
    return Policy(tuple(rows), tuple(registered))


def read_tools(text: str, path: str) -> list[Tool]:
    return parse_json(text, _Registry, path).tools


def _declarations(tools: list[Tool], path: str) -> Iterator[Row]:
    writers = {_name(tool) for tool in tools if tool.tier != "read_only"}
    for tool in tools:
        name = _name(tool)
        if tool.approval and tool.approval.required:
            reason = tool.approval.reason or "no reason is given"
            yield Row(name, "ask", f"{path}: {name} requires approval ({reason})")
        elif name not in writers:
            yield Row(name, "allow", f"{path}: {name} is read-only")


def _name(tool: Tool) -> str:
    return tool.tool_id.strip().lower()
