"""Who may use a taxonomy without full access. A refusal is the same whether or not it exists."""

from ....shared.contracts.base import Access
from ....shared.contracts.taxonomy_records import EVERYONE, LedgerEntry, TaxonomyPolicy
from ...concurrency.waiting import when_ready
from ...graph.model import GRANT_PREFIX
from ...runtime.call import Call
from ...runtime.gate import denial
from ..directory.roles import role_of
from .index import Index, index_of
from .stored import HOLDS_TAXONOMY, SETUP, decode_setup


def authorize(call: Call, *, to_propose: bool = False) -> Index:
    """For the operations that the gate leaves open. It may raise `NotYet`."""
    if to_propose:
        admitted, need = role_of(call) != "reader", "write"
    else:
        admitted, need = call.core.gate.may_read(call.agent, call.request.graph), "read"
    if not (admitted or _is_among(call, _policy(call).open_to)):
        remedy = f"ask for a {need} grant, or to be in its taxonomy's `open_to`"
        raise denial(call.agent, call.request, remedy)
    return index_of(call)


async def authorize_again(call: Call) -> Index:
    """After a wait, in which rights and the graph may have changed."""

    def attempt() -> Index:
        call.core.gate.admit(call)
        return authorize(call)

    return await when_ready(attempt)


def check_reviewer(call: Call, entry: LedgerEntry | None = None) -> None:
    if reason := why_not_reviewer(call, entry):
        raise denial(call.agent, call.request, reason)


def why_not_reviewer(call: Call, entry: LedgerEntry | None) -> str | None:
    by_role, _ = call.core.gate.by_role(call.agent, call.request.graph)
    if by_role >= Access.FULL:
        return None
    if not _is_among(call, _policy(call).reviewers):
        return "it takes full access, or being among `reviewers`"
    if entry and entry.agent == call.agent:
        return "it is its own proposal, so another must review it"
    return None


def _policy(call: Call) -> TaxonomyPolicy:
    if isinstance(index := call.loaded.derived.get(Index), Index):
        return index.policy
    packed = call.graph.get(SETUP) if HOLDS_TAXONOMY in call.graph.metadata else None
    return decode_setup(packed).policy if packed else TaxonomyPolicy()


def _is_among(call: Call, parties: list[str]) -> bool:
    names = (key.removeprefix(GRANT_PREFIX) for key in call.core.gate.grant_keys(call.agent))
    return EVERYONE in parties or not set(parties).isdisjoint(names)
