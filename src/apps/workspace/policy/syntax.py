"""How rules are written, and what else a person may have meant as one."""

import re

from ....shared.rules import Decision
from .. import markdown

VALUES: dict[str, Decision] = {
    "allow": "allow",
    "deny": "deny",
    **dict.fromkeys(("ask", "require_approval", "require_confirm", "ask_per_domain"), "ask"),
}
TOOL = re.compile(r"[\w*?\[][\w.:/@*?\[\]!-]*(?<![.:])", re.ASCII)
_DOTTED = re.compile(r"\w(?:\.|__)[\w*]")
_MAX_RULE_CHARS = 200  # a longer line is a sentence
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


def looks_like_a_rule(line: str, *, in_section: bool) -> bool:
    """For a line that is in no table. Under a policy heading, less is enough."""
    cells = markdown.cells(_TAG.sub("|", line))
    if any(normalised_value(cell) in VALUES for cell in cells) and any(map(_is_name, cells)):
        return True
    if in_section and line.lstrip().startswith(("|", "<t")):
        return True
    if len(line) > _MAX_RULE_CHARS:
        return False
    if not (rule := _RULE_IN_PROSE.fullmatch(text := markdown.plain(line))):
        return bool(_REVERSED_RULE.match(text))
    is_marked = bool(rule["sign"].strip(" ,"))  # unlike the sentence "Otherwise, deny."
    return in_section or (is_marked and _restricts(rule["names"], rule["value"]))


def lists_restricted_tools(title: str, line: str) -> bool:
    """Such as the item `rm` under the heading "Denied tools"."""
    title = title.lower()
    if "tool" not in title or not _RESTRICTING_TITLE.search(title):
        return False
    names = re.sub(rf"^\s*(?:{markdown.LIST_MARKER})", "", markdown.plain(line)).split(",")
    return all(_is_name(name.strip()) for name in names)


def holds_rules(header: list[str], rows: list[list[str]]) -> bool:
    """For a table that is under no policy heading."""
    if any("tool" in cell.split() for cell in header):
        return any(normalised_value(cell) in (*VALUES, *_REFUSALS) for row in rows for cell in row)
    return any(_is_name(name) and _restricts(name, cell) for name, *cells in rows for cell in cells)


def _is_name(cell: str) -> bool:
    return bool(TOOL.fullmatch(cell)) and normalised_value(cell) not in VALUES


def _restricts(name: str, value: str) -> bool:
    """Whether, away from the policy's headings, it is more likely a rule than a remark."""
    decision = VALUES.get(normalised_value(value))
    return decision == "deny" or (decision == "ask" and bool(_DOTTED.search(name)))


def normalised_value(value: str) -> str:
    return re.sub(r"[\s-]+", "_", value.strip("*_").lower())
