"""Reconciles facts that were copied from another graph with those that this graph has."""

from collections.abc import Iterable
from contextlib import suppress

from ...shared.contracts.memory import FACT_PREFIX, Correct, ListFacts
from ...shared.errors import NotFound
from ..api.streams import read_page
from ..net.router import Router


async def settle_copies(router: Router, graph: str, ids: Iterable[str], cause: str | None) -> int:
    """Merge the copied facts with their repeats, and end those that they replace.

    The result is as if they had been remembered here. Returns the graph's version, or 0 if nothing
    changed.
    """
    copied, version = {id for id in ids if id.startswith(FACT_PREFIX)}, 0
    request = ListFacts(graph, history=True)
    facts = await read_page(router.link_for(graph), request, None) if copied else []
    if any(fact.id not in copied for fact in facts):
        for fact in (it for it in facts if it.id in copied):
            with suppress(NotFound):  # it has just been joined to a repeat
                # Correcting a fact makes the daemon work out again when it and its neighbours held.
                told = await router.call(Correct(graph, fact.id, fact.text), cause)
                version = told.version if told.changed else version
    return version
