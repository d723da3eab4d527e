"""Asking a model: for a message that the caches do not know, and for a review."""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from time import monotonic
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ...shared.contracts import taxonomy as ops
from ...shared.contracts.taxonomy_records import (
    Brief,
    Classification,
    Example,
    PendingClassification,
    TaxonomyNode,
)
from ...shared.errors import AccessDenied, Conflict, LimitExceeded, NotFound
from ..api.off_loop import off_loop
from ..api.streams import read_page
from ..chat import LanguageModel, ModelFailed
from ..net.router import Router
from . import prompts
from .prompts import Decision

_SHOWN_SIBLINGS = 20  # of each node of a path under review

Person = Callable[[PendingClassification], tuple[Decision, str]]
"""Gives a decision and its reason."""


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
    """`missed` is the keywords' answer, which stands if the model gives none."""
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
            if not isinstance(error, GeneratorExit):  # in which nothing can be awaited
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
        reply = await model.ask(router, prompts.classifying(brief, message, **offer), deadline)
        return prompts.read_proposal(reply, message)

    example, confidence = await ask()
    if offered := await router.call(ops.OfferSibling(graph, example.path, example.axes)):
        with suppress(ModelFailed):  # the first answer is better than none
            example, confidence = await ask(proposed=example.path, offered=offered)
    return ops.ProposePath(graph, example, confidence)


async def review(
    router: Router, graph: str, reviewer: LanguageModel | Person, limit: int | None, dry_run: bool
) -> list[Verdict]:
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
                prompt = prompts.reviewing(Brief(schema, _around(nodes, entry.path)), pending)
                reply = await reviewer.ask(router, prompt, monotonic() + reviewer.timeout)
                decision, reason = prompts.read_verdict(reply)
            if decision != "skip" and not dry_run:
                request = ops.ReviewClassification(
                    graph, entry.fingerprint, decision, reason or None, if_time=entry.time
                )
                await link.call(request)
                if decision == "approve":  # a later one may repeat these
                    nodes |= {node.id: node for node in pending.new_nodes}
            verdicts.append(Verdict(entry.fingerprint, entry.path, decision, reason))
        except (ModelFailed, Conflict, NotFound, AccessDenied) as error:
            if isinstance(error, AccessDenied) and entry.agent != router.agent:
                raise
            verdicts.append(Verdict(entry.fingerprint, entry.path, "error", str(error)))
    return verdicts


def _around(nodes: dict[str, TaxonomyNode], path: list[str]) -> list[TaxonomyNode]:
    """The existing nodes of a path and their newest siblings, parents first."""
    shown: dict[str, TaxonomyNode] = {}
    for parent, id in zip([None, *path], path, strict=False):
        siblings = (node for node in reversed(nodes.values()) if node.parent_id == parent)
        shown |= {node.id: node for node in islice(siblings, _SHOWN_SIBLINGS)}
        if id in nodes:
            shown[id] = nodes[id]
    return [*shown.values()]
