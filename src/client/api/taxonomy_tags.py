"""A taxonomy handle's tags, and the search that prefers a subtree."""

from collections.abc import Iterable
from typing import Unpack

from ...shared.contracts import taxonomy as ops
from ...shared.contracts.records import Written
from ...shared.contracts.search import Subtree
from ...shared.limits import MAX_QUERY_CHARS
from ..search.hits import DEFAULT_HITS, Hits, Options, find
from ..taxonomy import tags
from ..taxonomy.examples import GivenPath
from .elements import GraphHandle
from .modes import Mode, either


class Tagging(GraphHandle[Mode]):
    @either
    async def tag(self, graph: str, id: str, path: GivenPath | None) -> Written:
        """Tag a node of any graph with a path, or with None take its tag away."""
        found = [] if path is None else await tags.existing_path(self._router, self.name, path)
        return await tags.set_tag(self._router, self.name, graph, id, found)

    @either
    async def search(
        self,
        query: str = "",
        k: int = DEFAULT_HITS,
        *,
        path: GivenPath | None = None,
        graphs: Iterable[str] | None = None,
        **options: Unpack[Options],
    ) -> Hits:
        """A search that prefers the nodes tagged near `path`, or near the query's cached path."""
        if path:
            ids = await tags.existing_path(self._router, self.name, path)
        else:
            found = await self._link.call(ops.Classify(self.name, query[:MAX_QUERY_CHARS]))
            ids = found.path if found.status == "approved" else []
        near = await self._link.call(ops.MeasureAffinity(self.name, ids[-1] if ids else None))
        bonuses = {id: near.graph_weight * share for id, share in near.ancestry.items()}
        subtree = Subtree(self.name, bonuses, near.bm25_weight)
        options = {"mode": "keywords", "neighbours": False, **options}
        hits = await find(self._router, graphs, query, k, options, subtree)
        if not ids:
            hits.notes.append("the query has no approved path, so no subtree was preferred")
        return hits
