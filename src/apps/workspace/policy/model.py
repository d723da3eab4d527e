"""One version of a workspace's policy, as rules for the rule engine."""

from functools import cached_property
from typing import Literal

from msgspec import Struct

from ....shared.rules import WILDCARDS, Decision, Judgement, Matches, Rule, judge, strictest

Answer = Literal["allow", "require_approval", "deny"]

_GLOBS = ""  # where they are among the rows by name


class Verdict(Struct, frozen=True):
    tool: str
    decision: Answer
    rule: str
    """The row that decided, with its file and line, or else the reason."""

    @property
    def allowed(self) -> bool:
        return self.decision == "allow"

    def __bool__(self) -> bool:
        """So that `if workspace.check(tool):` does not let everything through."""
        return self.allowed


class Row(Struct, frozen=True):
    tool: str
    """A name or a glob, in lower case."""
    decision: Decision
    origin: str


class Policy(Struct, dict=True):
    rows: tuple[Row, ...] = ()
    """Those of POLICY.md."""
    registered: tuple[Row, ...] = ()
    """The registry's: `allow` for a read-only tool, `ask` for one that it says needs approval."""

    def decide(self, tool: str) -> Judgement:
        declared = [Judgement(row.decision, row.origin) for row in self._registered.get(tool, ())]
        unlisted = strictest(declared or [Judgement("ask", "no rule lists this tool")])
        rows = self._rows.get(tool, []) + self._rows.get(_GLOBS, [])
        rules = (Rule(row.origin, row.decision, (Matches("tool", (row.tool,)),)) for row in rows)
        demands = (each for each in declared if each.decision == "ask")
        return strictest([judge(rules, {"tool": tool}, unlisted), *demands])

    def meaning(self) -> set[tuple[bool, str, Decision]]:
        """What stays the same when rows move."""
        both = enumerate((self.rows, self.registered))
        return {(bool(kind), row.tool, row.decision) for kind, rows in both for row in rows}

    @cached_property
    def _rows(self) -> dict[str, list[Row]]:
        return _by_name(self.rows)

    @cached_property
    def _registered(self) -> dict[str, list[Row]]:
        return _by_name(self.registered)


def _by_name(rows: tuple[Row, ...]) -> dict[str, list[Row]]:
    """So that to judge every tool of a long policy does not take the square of its length."""
    found: dict[str, list[Row]] = {}
    for row in rows:
        found.setdefault(row.tool if WILDCARDS.isdisjoint(row.tool) else _GLOBS, []).append(row)
    return found


def answer_for(decision: Decision) -> Answer:
    return "require_approval" if decision == "ask" else decision
