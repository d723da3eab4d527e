"""What the package says beyond types: rules on decisions, owners of fields, and operations'
classes.

The rules apply to records that only the daemon makes. No request can contain such a record.
"""

from fnmatch import fnmatchcase
from typing import Any, NamedTuple, get_args

from epigraph.apps.contracts.package import Json
from epigraph.shared.contracts.base import GraphOperation, Operation, name_of
from epigraph.shared.contracts.channels import ChannelInfo
from epigraph.shared.contracts.directory import Agent, Team
from epigraph.shared.contracts.intent import IntentWrite
from epigraph.shared.contracts.intent_records import (
    Action,
    Attempt,
    IntentNode,
    Outcome,
    Proposal,
    Receipt,
)
from epigraph.shared.contracts.records import Edge, GraphInfo, Node
from epigraph.shared.contracts.shards import ShardMap
from epigraph.shared.contracts.taxonomy_records import LedgerEntry, TaxonomyNode, TaxonomySetup

CLASS_LEGEND = {
    "D": "deterministic",
    "S": "fast judgement",
    "G": "generative",
    "V": "verifier",
    "P": "policy",
    "M": "memory",
    "R": "routing",
}

# The first pattern that matches an operation gives its classes. `classes_of` works out the rest.
_CLASSES = {
    "search.statistics": "DM",
    "search.embed": "S",
    "search.*": "SM",
    "context.*": "SM",
    "channel.close": "SM",
    "channel.leave": "SM",
    "taxonomy.classify": "SM",
    "taxonomy.claim": "SM",
    "taxonomy.offer": "SM",
    "taxonomy.propose": "PM",
    "taxonomy.review": "VM",
    "task.report": "VM",
    "task.verify": "VM",
    "task.*": "DM",
    "grant.set": "PM",
    "algorithm.*": "D",
    "service.*": "D",
    "session.*": "DR",
    "shard.*": "DR",
    "mirror.*": "DR",
}

OWNERSHIP: dict[str, tuple[type, list[str]]] = {
    "graph": (GraphInfo, ["version", "nodes", "edges", "updated_at"]),
    "node": (Node, ["properties", "version"]),
    "edge": (Edge, ["properties"]),
    "plan": (IntentNode, ["status", "priority", "owner", "source_refs", "attributes", "key"]),
    "approval": (Proposal, ["state"]),
    "work": (Attempt, ["holder", "fence", "expires_at", "state", "evidence", "verdicts"]),
    "conversation": (ChannelInfo, ["members", "participants", "invited", "closed"]),
    "agent": (Agent, ["manager", "teams", "epoch"]),
    "team": (Team, ["manager"]),
    "placement": (ShardMap, ["shards", "target", "progress", "joining"]),
    "taxonomy": (TaxonomySetup, ["policy"]),
    "category": (TaxonomyNode, ["parent_id", "axes"]),
    "classification": (LedgerEntry, ["path", "status"]),
}
OWNERSHIP_NOTE = (
    "Each value that can change has one owner. Other contracts show it as it was: a lease shows"
    " its attempt, and a hit its node. Events and receipts are only added to, and own nothing."
)


class Rule(NamedTuple):
    breach: str
    """A short name for breaking the rule, which is also the name of its invalid example."""
    clause: Json
    example: Json
    """Fields that make the valid example break this rule, and no other."""


def _with(**fields: Json) -> Json:
    return {"properties": fields, "required": list(fields)}


def _one_of(*values: str) -> Json:
    return {"enum": list(values)}


def _digits(count: int, *, optional: bool = False) -> Json:
    return {"pattern": f"^([0-9a-f]{{{count}}})?$" if optional else f"^[0-9a-f]{{{count}}}$"}


_ASK = _with(decision=_one_of("ask"))
_FAILED = _with(passed={"const": False})
_FAILURE = {"criterion": "tests pass", "verifier": "reviewer", "passed": False, "note": ""}
_BY_RULE = [
    Rule(
        f"hard_{word}_{verb}",
        {
            "if": _with(rule={"pattern": f"^{word}( |$)"}),
            "then": _with(decision=_one_of(word, "ask")),
        },
        {"rule": f"{word} actor=coder", "decision": opposite},
    )
    for word, opposite, verb in (("allow", "deny", "denies"), ("deny", "allow", "allows"))
]

RULES: dict[type, list[Rule]] = {
    Outcome: [
        *_BY_RULE,
        Rule(
            "ask_without_proposal",
            {"if": _ASK, "then": _with(proposal_id={"type": "string"})},
            {"decision": "ask"},
        ),
        Rule(
            "proposal_without_ask",
            {"if": _with(proposal_id={"type": "string"}), "then": _ASK},
            {"proposal_id": "1"},
        ),
        Rule(
            "deny_without_receipt",
            {"if": _with(receipt={"type": "null"}), "then": _with(decision=_one_of("allow"))},
            {"decision": "deny", "receipt": None},
        ),
    ],
    Receipt: [
        *_BY_RULE,
        Rule("unsigned_allow", _with(signature=_digits(128)), {"signature": ""}),
        Rule(
            "model_recommendation",
            _with(
                action=_one_of(
                    *get_args(Action),
                    "approve",
                    "deny",
                    "report",
                    "verify",
                    "take_back",
                    "hand_over",
                    "import",
                )
            ),
            {"action": "recommend"},
        ),
        Rule("bad_time", _with(time={"format": "date-time"}), {"time": "2030-02-30T12:00:00Z"}),
        Rule(
            "bad_hash",
            _with(log_hash=_digits(64, optional=True), previous=_digits(64, optional=True)),
            {"log_hash": "ABC"},
        ),
    ],
    Attempt: [
        Rule(
            "completed_by_claim",
            {
                "if": _with(state=_one_of("completed", "failed")),
                "then": _with(last_action=_one_of("report", "verify")),
            },
            {"state": "completed", "last_action": "claim"},
        ),
        Rule(
            "completed_with_failed_verdict",
            {
                "if": _with(state=_one_of("completed")),
                "then": {"properties": {"verdicts": {"items": {"not": _FAILED}}}},
            },
            {"state": "completed", "last_action": "verify", "verdicts": [_FAILURE]},
        ),
    ],
}


def classes_of(operation: type[Operation[Any]]) -> list[str]:
    for pattern, classes in _CLASSES.items():
        if fnmatchcase(name_of(operation), pattern):
            return list(classes)
    if issubclass(operation, IntentWrite):
        return ["P", "M"]
    # These change who may do what.
    if operation.writes and not issubclass(operation, GraphOperation):
        return ["P", "M"]
    return ["D", "M"]
