"""The daemon's policy: the rules of its file, and the defaults where none applies."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from math import isfinite
from pathlib import Path
from typing import NamedTuple, get_args

from ....shared.contracts.intent_records import (
    MAX_POLICY_BYTES,
    Action,
    EdgeType,
    IntentNode,
    NodeType,
    Ruling,
)
from ....shared.errors import InvalidRequest
from ....shared.rules import (
    COMPARISONS,
    DECISIONS,
    Compares,
    Facts,
    Judgement,
    Matches,
    Rule,
    judge,
    strictest,
)
from ..directory.roles import Role

_CHOICES = {
    "action": get_args(Action),
    "node_type": get_args(NodeType),
    "edge_type": get_args(EdgeType),
    "role": get_args(Role),
}
_TEXTS = ("actor", "graph", "owner", *_CHOICES)
_ATTRIBUTE = re.compile(r"attributes(\.[^.]+)+")
_TEST = re.compile(rf"([^=<>!]+)({'|'.join(COMPARISONS)}|=)([^=<>\"'#]+)")

_ALLOWED = Judgement("allow", "default")
_UNDOES_CONDITION = Judgement("ask", "default: lifting a superior's gate needs authority")
_NEEDS_AUTHORITY = Judgement("ask", "default: intents and goals need authority")


class PolicyInput(NamedTuple):
    facts: Facts
    sets_goals: bool
    """Whether the actor needs no approval for intents and goals."""
    undoes_condition: bool
    propose: bool = False
    ruling: Ruling | None = None


def decide(rules: list[Rule], request: PolicyInput, nodes: Iterable[IntentNode]) -> Judgement:
    """Return policy's decision on a change. It is the strictest of the decisions for its
    `nodes`."""
    if request.ruling == "denied":
        return Judgement("deny", "denied by the caller")
    judgements = [_judge(rules, request, node) for node in nodes]
    if request.propose:
        judgements.append(Judgement("ask", "flagged as a proposal"))
    if request.facts["role"] == "reader":
        judgements.append(Judgement("ask", "a reader can only propose"))
    return strictest(judgements)


def _judge(rules: list[Rule], request: PolicyInput, node: IntentNode) -> Judgement:
    role, alters_node = request.facts["role"], not request.facts["edge_type"]
    about_node = {
        "node_type": node.node_type,
        "owner": node.owner,
        "priority": node.priority,
        "attributes": node.attributes,
    }
    default = _UNDOES_CONDITION if request.undoes_condition else _ALLOWED
    if alters_node and node.node_type in ("intent", "goal") and not request.sets_goals:
        default = _NEEDS_AUTHORITY
    judgement = judge(rules, {**request.facts, **about_node}, default)
    if (judgement.decision, request.ruling, role) == ("ask", "approved", "authority"):
        return Judgement("allow", "approved by the caller, who has authority")
    if alters_node and role != "authority" and node.status == "proposed":
        # A proposed node must not change freely, or the approver could approve what it was not
        # shown.
        return strictest([judgement, Judgement("ask", "the node waits for approval")])
    return judgement


def load_rules(path: str | None) -> list[Rule]:
    if path is None:
        return []
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_POLICY_BYTES + 1)
    except OSError as error:
        raise InvalidRequest(f"cannot read the intent policy: {error}") from None
    if len(content) > MAX_POLICY_BYTES:
        raise InvalidRequest(f"{path} is past a policy's limit of {MAX_POLICY_BYTES} bytes")
    # A failed copy leaves an empty file, and that must not silently turn the denials off.
    if not content:
        raise InvalidRequest(f"{path} is empty: write a rule or a comment, or unset the policy")
    rules = []
    for number, line in enumerate(content.splitlines(), 1):
        try:
            if words := re.sub(r"(^|\s)#.*", "", line.decode("utf-8-sig")).split():
                rules.append(_parse_rule(words))
        except ValueError as error:
            raise InvalidRequest(f"{path}, line {number}: {error}") from None
    return rules


def _parse_rule(words: list[str]) -> Rule:
    name = " ".join(words)
    if not name.isprintable():  # such a rule would look right and never apply
        raise ValueError(f"{name[:80]!r} holds an invisible character")
    if words[0] not in DECISIONS:
        raise ValueError(f"a rule starts with allow, ask or deny, unlike {words[0][:80]!r}")
    return Rule(name, words[0], tuple(map(_parse_test, words[1:])))


def _parse_test(word: str) -> Matches | Compares:
    parts = _TEST.fullmatch(word)
    if not parts:
        raise ValueError(
            f"{word[:80]!r} is not a test: write FACT=GLOB,... or FACT>NUMBER, with no quotes"
        )
    fact, sign, value = parts.groups()
    known = _TEXTS if sign == "=" else ("priority",)
    if fact not in known and not _ATTRIBUTE.fullmatch(fact):
        raise ValueError(f"{sign} tests {', '.join(known)} or attributes.NAME, not {fact[:80]!r}")
    if sign != "=":
        if not isfinite(bound := float(value)):
            raise ValueError(f"{value!r} is not a finite number")
        return Compares(fact, sign, bound)
    globs = tuple(value.split(","))
    if "" in globs:
        raise ValueError(f"{word[:80]!r} has an empty glob: put no space after a comma")
    for glob in globs if fact in _CHOICES else ():
        if not any(fnmatchcase(choice, glob) for choice in _CHOICES[fact]):
            raise ValueError(f"no {fact} is {glob[:80]!r}: use {', '.join(_CHOICES[fact])}")
    return Matches(fact, globs)
