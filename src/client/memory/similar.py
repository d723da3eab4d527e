"""Facts that resemble a new one in meaning alone, as "Moved to Austin" does "Lives in Denver".

The daemon finds those that share words as it writes. This takes a search, so it is done only for
a new fact that nothing else has put in its place.
"""

from contextlib import suppress

from ...shared.contracts import memory as ops
from ...shared.contracts import search
from ...shared.errors import EpigraphError
from ...shared.properties import pack
from ..api.streams import read_page
from ..net.router import Router

_MIN_SCORE = 0.08  # unrelated facts about one person score less
_MAX_PENDING = 256  # nodes with no vector yet that are worth waiting for
_WAIT_SECS = 5  # the model's process may have to start


async def remember(router: Router, request: ops.Remember, cause: str | None) -> ops.Told:
    told = await router.call(request, cause)
    if told.fact and not (told.repeat or told.similar or request.key or request.replaces):
        with suppress(EpigraphError):  # the fact is written, whatever becomes of the search
            told.similar = await _alike_in_meaning(router, request.graph, told.fact)
    return told


async def _alike_in_meaning(router: Router, graph: str, fact: ops.Fact) -> list[ops.Fact]:
    link = router.route(graph)
    subject = fact.about[0] if len(fact.about) == 1 else None
    if len(await read_page(link, ops.ListFacts(graph, subject, newest_first=True), 2)) < 2:
        return []
    where: dict[str, object] = {"type": "Fact", "text": {"$ne": fact.text}}
    if fact.about:
        where["$or"] = [{"about": {"$contains": it}} for it in fact.about]
    query = search.Query(fact.text, neighbours=False, where=pack(where))
    request = search.Search([graph], query, 2 * ops.MAX_SIMILAR_FACTS)
    found = await link.call(request)
    if 0 < found.coverage.pending <= _MAX_PENDING:
        await link.call(search.AwaitVectors([graph], _WAIT_SECS))
        found = await link.call(request)
    if "vectors" not in found.coverage.used:
        return []
    ids = tuple(hit.id for hit in found.hits if hit.score >= _MIN_SCORE)
    current = await read_page(link, ops.ListFacts(graph, ids=ids), None)
    return sorted(current, key=lambda it: ids.index(it.id))[: ops.MAX_SIMILAR_FACTS]
