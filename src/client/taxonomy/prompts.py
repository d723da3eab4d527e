"""What a model is told, and what is taken from its reply: a few checked fields, and no more.

Messages, node names and replies are data. The instructions hold none of them, and nothing in a
reply can do more than propose a path, or give a verdict on the one classification it was shown.
"""

import json
from collections.abc import Iterable
from typing import Any, Literal, get_args

from msgspec.structs import replace

from ...shared.contracts.taxonomy_records import (
    Brief,
    Example,
    PendingClassification,
    TaxonomyNode,
    TaxonomySchema,
)
from ...shared.limits import MAX_NOTE_CHARS
from ...shared.taxonomy import repair_path, well_formed
from ..chat import UNTRUSTED, ModelFailed, Prompt, object_schema
from . import agentx
from .examples import example_of

Decision = Literal["approve", "reject", "skip"]

_CLASSIFY = f"""You file a message in a taxonomy of intents. {UNTRUSTED}
`levels` lists the levels from the top, with their axes. `existing` lists the nearest paths.
Choose the existing path that fits `message`. Only if none does, extend one with new ids, in lower
case with dashes, and give each new id its level's required axes. Each id must be the child of the
one before it; levels may be skipped. A `ref` axis holds a node's id.
If `offered` is there, it seems to mean the same as your last answer, `proposed`: answer with
`offered` unless they really differ.
Reply with one JSON object and nothing else. Its `path` lists the ids from the top, `proposedAxes`
maps each new id to an object of its axes, and `confidence` is a number from 0 to 1."""
_REVIEW = f"""You review how a message was filed in a taxonomy of intents. {UNTRUSTED}
Approve only if `path` plainly fits `message`, and none of `newNodes` repeats what is in `existing`.
Reject it if it is wrong. If you are unsure, skip it: a wrong approval does lasting harm.
Reply with one JSON object and nothing else. Its `reason` is one sentence, and its `decision` is
approve, reject or skip."""


def classifying(brief: Brief, message: Example, **offer: list[str]) -> Prompt:
    path = {"type": "array", "items": {"type": "string"}, "minItems": 1}
    axes = {"type": "object", "additionalProperties": {"type": "string"}}
    reply = object_schema(
        path=path | {"maxItems": len(brief.schema.levels)},
        proposedAxes={"type": "object", "additionalProperties": axes},
        confidence={"type": "number"},
    )
    about = {"channel": message.channel, "sender": message.sender, "message": message.text}
    return Prompt(_CLASSIFY, _data(brief.schema, brief.nodes, offer | about), reply, "path")


def reviewing(brief: Brief, pending: PendingClassification) -> Prompt:
    about = {
        "path": pending.entry.path,
        "newNodes": [*map(agentx.write_node, pending.new_nodes)],
        "problem": pending.problem,
        "similarExistingPath": pending.offered,
        "message": pending.entry.text,
    }
    reply = object_schema(reason={"type": "string"}, decision={"enum": get_args(Decision)})
    return Prompt(_REVIEW, _data(brief.schema, brief.nodes, about), reply, "decision")


def _data(schema: TaxonomySchema, nodes: Iterable[TaxonomyNode], about: dict[str, Any]) -> str:
    paths: dict[str | None, list[str]] = {}
    existing = []
    for node in nodes:
        paths[node.id] = [*paths.get(node.parent_id, ()), node.id]
        axes = {name: value for name, value in node.axes.items() if value != node.id}
        existing.append(
            {"path": paths[node.id], "level": node.level} | ({"axes": axes} if axes else {})
        )
    data = {"levels": agentx.write_schema(schema)["levels"], "existing": existing}
    given = {key: value for key, value in about.items() if value is not None}
    return json.dumps(data | given, ensure_ascii=False)


def read_proposal(answer: dict[str, Any], message: Example) -> tuple[Example, float | None]:
    try:
        given = {
            "text": message.text,
            "path": answer["path"],
            "axes": answer.get("proposedAxes") or {},
        }
        proposed = example_of(given)
    except ValueError as error:
        raise ModelFailed(f"the reply is malformed: {str(error)[:200]}") from None
    if not repair_path(proposed.path):
        raise ModelFailed("the reply's path has no usable id")
    confidence = agentx.share_of(answer.get("confidence"))
    return replace(message, path=proposed.path, axes=proposed.axes), confidence


def read_verdict(answer: dict[str, Any]) -> tuple[Decision, str]:
    said = str(answer["decision"]).strip().lower()
    decision: Decision = next((it for it in get_args(Decision) if it == said), "skip")
    return decision, well_formed(str(answer.get("reason") or ""))[:MAX_NOTE_CHARS]
