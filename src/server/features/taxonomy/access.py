"""Decides who may use a taxonomy without full access to its graph.

A refusal looks the same whether or not the taxonomy exists.
"""

from ....shared.contracts.base import Access
from ....shared.contracts.taxonomy_records import EVERYONE, LedgerEntry, TaxonomyPolicy
from ....shared.names import is_session
from ...concurrency.waiting import when_ready
from ...graph.model import GRANT_PREFIX
from ...runtime.call import Call
from ...runtime.gate import denial
from ..directory.roles import role_of
from .stored import HOLDS_TAXONOMY, SETUP, TaxonomyIndex, decode_setup, index_of


def authorize(call: Call, *, to_propose: bool = False) -> TaxonomyIndex:
    """Checks an operation that the access gate lets through, and returns the taxonomy's index.

    Raises `NotYet` while the index is being built.
    """
    if to_propose:
        admitted, need = role_of(call) != "reader", "write"
    else:
        admitted, need = call.core.gate.may_read(call.agent, call.request.graph), "read"
    if not (admitted or _is_among(call, _open_to(call, to_propose))):
        remedy = f"ask for a {need} grant, or to be in its taxonomy's `open_to`"
        raise denial(call.agent, call.request, remedy)
    return index_of(call)


async def authorize_again(call: Call) -> TaxonomyIndex:
    """Checks access again after a wait, during which rights or the graph may have changed."""

    def attempt() -> TaxonomyIndex:
        call.core.gate.admit(call)
        return authorize(call)

    return await when_ready(attempt)


def check_reviewer(call: Call, entry: LedgerEntry | None = None) -> None:
    if reason := why_not_reviewer(call, entry):
        raise denial(call.agent, call.request, reason)


def why_not_reviewer(call: Call, entry: LedgerEntry | None) -> str | None:
    """Returns why the caller may not review this entry, or None if it may."""
    by_role, _ = call.core.gate.by_role(call.agent, call.request.graph)
    if by_role >= Access.FULL:
        return None
    if not _is_among(call, _policy(call).reviewers):
        return "it takes full access, or being among `reviewers`"
    if entry and entry.agent == call.agent:
        return "it is its own proposal, so another must review it"
    return None


def _open_to(call: Call, to_propose: bool) -> list[str]:
    """Returns who may use the taxonomy without access to its graph.

    A proposal can add a node that all its users see, so for a session, which is kept to its
    project, being open to everyone is not enough.
    """
    is_confined = to_propose and is_session(call.agent)
    return [it for it in _policy(call).open_to if not (is_confined and it == EVERYONE)]


def _policy(call: Call) -> TaxonomyPolicy:
    if isinstance(index := call.loaded.derived.get(TaxonomyIndex), TaxonomyIndex):
        return index.policy
    packed = call.graph.get(SETUP) if HOLDS_TAXONOMY in call.graph.metadata else None
    return decode_setup(packed).policy if packed else TaxonomyPolicy()


def _is_among(call: Call, parties: list[str]) -> bool:
    names = (key.removeprefix(GRANT_PREFIX) for key in call.core.gate.grant_keys(call.agent))
    return EVERYONE in parties or not set(parties).isdisjoint(names)
