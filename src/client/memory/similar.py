"""Finds facts that resemble one in meaning alone, as "Moved to Austin" does "Lives in Denver"."""

from ...shared.contracts import memory as ops
from ...shared.errors import NotFound
from ..api.streams import read_page
from ..net.router import Router
from ..search.hits import find

_MIN_SCORE = 0.08  # unrelated facts about one person score less


async def similar_facts(router: Router, graph: str, id: str) -> list[ops.Fact]:
    """Returns the current facts that share a subject with one and match its text, best first."""
    link = router.route(graph)
    found = await read_page(link, ops.ListFacts(graph, history=True, ids=(id,)), None)
    if not found:
        raise NotFound(f"fact {id!r} not found: list the facts to see their ids")
    [fact] = found
    where: dict[str, object] = {"type": "Fact", "text": {"$ne": fact.text}}
    if fact.about:
        where["$or"] = [{"about": {"$contains": it}} for it in fact.about]
    wanted = 2 * ops.MAX_SIMILAR_FACTS  # some of the hits may have ended
    hits = await find(
        router, [graph], fact.text, wanted, {"where": where, "neighbours": False, "wait": True}
    )
    ids = tuple(hit.id for hit in hits if hit.score >= _MIN_SCORE)
    current = await read_page(link, ops.ListFacts(graph, ids=ids), None)
    return sorted(current, key=lambda it: ids.index(it.id))[: ops.MAX_SIMILAR_FACTS]
