"""One version of a workspace's policy, and how it decides on a tool."""

from functools import cached_property
from typing import Literal

from msgspec import Struct

from ....shared.rules import WILDCARDS, Decision, Judgement, Matches, Rule, judge, strictest

PublicDecision = Literal["allow", "require_approval", "deny"]

_GLOBS = ""  # the key under which `_by_name` files the rows that are globs


class Verdict(Struct, frozen=True):
    """The result of checking a tool call. It is true only if the call is allowed."""

    tool: str
    """The tool's name, as it was given."""
    decision: PublicDecision
    """Whether the call is allowed, needs approval or is denied."""
    rule: str
    """The row that decided, with its file and line, or else the reason."""

    @property
    def allowed(self) -> bool:
        return self.decision == "allow"

    def __bool__(self) -> bool:
        """Returns `allowed`, so that `if workspace.check(tool):` does what it seems to."""
        return self.allowed


class Row(Struct, frozen=True):
    """One rule. Its `origin` says which file and line it came from."""

    tool: str
    """A name or a glob, in lower case."""
    decision: Decision
    origin: str


class Policy(Struct, dict=True):
    rows: tuple[Row, ...] = ()
    """The rules in POLICY.md."""
    registered: tuple[Row, ...] = ()
    """The rules that the tool registry implies: `allow` if read-only, `ask` if it needs
    approval."""

    def decide(self, tool: str) -> Judgement:
        declared = [Judgement(row.decision, row.origin) for row in self._registered.get(tool, ())]
        unlisted = strictest(declared or [Judgement("ask", "no rule lists this tool")])
        rows = self._rows.get(tool, []) + self._rows.get(_GLOBS, [])
        rules = (Rule(row.origin, row.decision, (Matches("tool", (row.tool,)),)) for row in rows)
        demands = (each for each in declared if each.decision == "ask")
        return strictest([judge(rules, {"tool": tool}, unlisted), *demands])

    def meaning(self) -> set[tuple[bool, str, Decision]]:
        """Returns the rules without their positions, for comparing two versions of a policy."""
        both = enumerate((self.rows, self.registered))
        return {(bool(kind), row.tool, row.decision) for kind, rows in both for row in rows}

    @cached_property
    def _rows(self) -> dict[str, list[Row]]:
        return _by_name(self.rows)

    @cached_property
    def _registered(self) -> dict[str, list[Row]]:
        return _by_name(self.registered)


def _by_name(rows: tuple[Row, ...]) -> dict[str, list[Row]]:
    """Groups rows by tool name, so that deciding on one tool need not scan them all."""
    found: dict[str, list[Row]] = {}
    for row in rows:
        found.setdefault(row.tool if WILDCARDS.isdisjoint(row.tool) else _GLOBS, []).append(row)
    return found


def public_decision(decision: Decision) -> PublicDecision:
    """Returns the public name of one of the rule engine's decisions."""
    return "require_approval" if decision == "ask" else decision
