"""POLICY.md's rows.

To pass over a `deny` could let a wider `allow` decide. So whatever looks like a rule and is not
read as one is an error, unless it is in a closed code fence or comment.
"""

import re
from collections.abc import Iterator

from ....shared.errors import InvalidRequest
from ....shared.rules import Decision
from .. import markdown
from ..folder import lines_of
from ..markdown import Block
from .model import Row
from .syntax import (
    TOOL,
    VALUES,
    holds_rules,
    lists_restricted_tools,
    looks_like_a_rule,
    normalised_value,
)

_NO_OVERRIDE = ("", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "none", "n/a")
_SECTION = re.compile(r"[\W\d]*+tools?[\W_]*+(?:overrides?|access)\W*+", re.IGNORECASE)
_COLUMNS = ("tool", "policy", "default", "override")
_LEAVES = ("table", "paragraph", "code_block", "html_block", "fence")


def read_rows(text: str, path: str) -> list[Row]:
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
        self._title = ""  # of the heading above
        self._section = 0  # the level of the policy heading above, if there is one
        self._header: list[str] = []  # of the table that a further row would belong to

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
        self._refuse_rules(heading.start, title)  # a line of dashes makes a heading of any text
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
            yield from self._body(block.start, block.end, self._header)  # after a gap or a comment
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
        """With the cell that gave it."""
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
        """Markdown would show the tables that such a comment was meant to hide."""
        if text.rfind("<!--") > text.rfind("-->"):
            raise self._error(number, "close this comment, or begin it on a line of its own")

    def _rows_of(self, table: Block) -> list[list[str]]:
        return [row for row in map(self._cells, range(table.start + 2, table.end)) if row]

    def _cells(self, number: int) -> list[str]:
        return markdown.cells(self._lines[number].lstrip(" >"))

    def _error(self, number: int, message: str) -> InvalidRequest:
        return InvalidRequest(f"{self._path}, line {number + 1}: {message}")
