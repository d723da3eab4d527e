"""Asks a language model to classify a message that the caches missed, or to review a proposal.

Messages, node names and replies are untrusted data, and are never part of the instructions. Only a
few checked fields are taken from a reply. It can do no more than propose a path, or give a verdict
on the one classification that the model was shown.
"""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from time import monotonic
from typing import Any, Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from ...shared.contracts import taxonomy as ops
from ...shared.contracts.taxonomy_records import (
    Brief,
    Classification,
    Example,
    PendingClassification,
    TaxonomyNode,
    TaxonomySchema,
)
from ...shared.errors import AccessDenied, Conflict, LimitExceeded, NotFound
from ...shared.limits import MAX_NOTE_CHARS
from ...shared.taxonomy import repair_path, well_formed
from ..api.off_loop import off_loop
from ..api.streams import read_page
from ..chat import UNTRUSTED, LanguageModel, ModelFailed, Prompt, object_schema
from ..net.router import Router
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

_SHOWN_SIBLINGS = 20  # how many siblings a reviewer sees for each node of a path

Person = Callable[[PendingClassification], tuple[Decision, str]]
"""A reviewer other than a model: a function that returns a decision and its reason."""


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


class Verdict(Struct):
    fingerprint: str
    path: list[str]
    decision: Decision | Literal["error"]
    reason: str


async def consult(
    router: Router,
    asked: ops.Classify,
    missed: Classification,
    model: LanguageModel,
    deadline: float,
) -> Classification:
    """Asks the model about a message, and records its answer as a proposal.

    `missed` is the result from keywords, which is returned with a note if the model fails.
    """
    graph, about = asked.graph, (asked.text, asked.channel, asked.sender)
    message = Example(asked.text, [], {}, asked.channel, asked.sender)
    again = replace(asked, wait=0)
    try:
        brief = await router.call(ops.ClaimMessage(graph, *about, max(deadline - monotonic(), 0)))
        if brief is None:
            shared = await router.call(again)
            if shared.path:
                return shared
            return replace(shared, note="the model gave no answer to another caller")
        try:
            proposal = await _propose(router, graph, brief, message, model, deadline)
        except BaseException as error:
            if not isinstance(error, GeneratorExit):  # nothing can be awaited during GeneratorExit
                await router.call(ops.ReleaseMessage(graph, missed.fingerprint))
            raise
        status = await router.call(proposal)
    except ModelFailed as error:
        return replace(missed, note=f"the model failed: {error}")
    except (AccessDenied, LimitExceeded) as error:
        return replace(missed, note=str(error))
    if status == "rejected":
        return replace(missed, note="the model's path was rejected for this message before")
    recorded = await router.call(again)
    return replace(recorded, source="llm") if recorded.path else recorded


async def _propose(
    router: Router,
    graph: str,
    brief: Brief,
    message: Example,
    model: LanguageModel,
    deadline: float,
) -> ops.ProposePath:
    async def ask(**offer: list[str]) -> tuple[Example, float | None]:
        reply = await model.ask(router, classifying(brief, message, **offer), deadline)
        return read_proposal(reply, message)

    example, confidence = await ask()
    if offered := await router.call(ops.OfferSibling(graph, example.path, example.axes)):
        with suppress(ModelFailed):  # if the second call fails, keep the first answer
            example, confidence = await ask(proposed=example.path, offered=offered)
    return ops.ProposePath(graph, example, confidence)


async def review(
    router: Router, graph: str, reviewer: LanguageModel | Person, limit: int | None, dry_run: bool
) -> list[Verdict]:
    """Has a model or a person decide on each pending classification. Returns the verdicts."""
    link, verdicts = router.route(graph), []
    schema = (await link.call(ops.DescribeTaxonomy(graph))).schema
    queue = await read_page(link, ops.ListPending(graph), limit)
    nodes = {node.id: node for node in await read_page(link, ops.ListTaxonomyNodes(graph), None)}
    for pending in queue:
        entry = pending.entry
        try:
            if not isinstance(reviewer, LanguageModel):
                decision, reason = await off_loop(router, reviewer, pending)
            elif not entry.text:
                decision, reason = "skip", "the message itself is not known"
            else:
                prompt = reviewing(Brief(schema, _around(nodes, entry.path)), pending)
                reply = await reviewer.ask(router, prompt, monotonic() + reviewer.timeout)
                decision, reason = read_verdict(reply)
            if decision != "skip" and not dry_run:
                request = ops.ReviewClassification(
                    graph, entry.fingerprint, decision, reason or None, if_time=entry.time
                )
                await link.call(request)
                # So that the reviewer can see if a later one repeats these.
                if decision == "approve":
                    nodes |= {node.id: node for node in pending.new_nodes}
            verdicts.append(Verdict(entry.fingerprint, entry.path, decision, reason))
        except (ModelFailed, Conflict, NotFound, AccessDenied) as error:
            if isinstance(error, AccessDenied) and entry.agent != router.agent:
                raise
            verdicts.append(Verdict(entry.fingerprint, entry.path, "error", str(error)))
    return verdicts


def _around(nodes: dict[str, TaxonomyNode], path: list[str]) -> list[TaxonomyNode]:
    """Returns the existing nodes of a path and their newest siblings, parents first."""
    shown: dict[str, TaxonomyNode] = {}
    for parent, id in zip([None, *path], path, strict=False):
        siblings = (node for node in reversed(nodes.values()) if node.parent_id == parent)
        shown |= {node.id: node for node in islice(siblings, _SHOWN_SIBLINGS)}
        if id in nodes:
            shown[id] = nodes[id]
    return [*shown.values()]
