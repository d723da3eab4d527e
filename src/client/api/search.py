"""Search and context, over one graph or many."""

from collections.abc import Iterable
from typing import Unpack

from ...shared.contracts.events import PutVector
from ...shared.contracts.graphs import ApplyBatch
from ...shared.contracts.records import Written
from ...shared.vectors import pack_vector
from ..search.context import DEFAULT_BUDGET, Context, build_context
from ..search.hits import DEFAULT_HITS, Hits, Options, find, reembed
from ..search.tokens import Tokenizer
from .batch import names
from .elements import GraphHandle
from .modes import Handle, Mode, either


class Searching(Handle[Mode]):
    @either
    async def search(
        self,
        query: str = "",
        k: int = DEFAULT_HITS,
        *,
        graphs: Iterable[str] | None = None,
        **options: Unpack[Options],
    ) -> Hits:
        """Return the `k` best nodes of `graphs`, by default of all that the caller may read."""
        return await find(self._router, graphs, query, k, options)

    @either
    async def context(
        self,
        query: str = "",
        budget: int = DEFAULT_BUDGET,
        *,
        graphs: Iterable[str] | None = None,
        roots: Iterable[tuple[str, str]] = (),
        depth: int = 1,
        tokenizer: Tokenizer = None,
        cursor: str | None = None,
        fields: Iterable[str] | None = None,
        **options: Unpack[Options],
    ) -> Context:
        """Return text for a prompt, of at most `budget` tokens.

        It has the nodes and edges within `depth` edges of the query's hits, or of `roots`. Each
        root is (graph, id), so roots need no `graphs`. `fields` are the only properties to show.
        For the next page, repeat the call with the last one's `cursor`.
        """
        return await build_context(
            self._router, graphs, query, [*roots], depth, budget, tokenizer, cursor, options, fields
        )

    @either
    async def reembed(self, graphs: Iterable[str] | None = None, *, wait: bool = False) -> int:
        """Embed again after a change of model. Returns how many graphs' vectors were discarded."""
        return await reembed(self._router, graphs, wait)


class GraphSearch(GraphHandle[Mode]):
    @either
    async def search(
        self, query: str = "", k: int = DEFAULT_HITS, **options: Unpack[Options]
    ) -> Hits:
        """Return this graph's `k` best nodes for a query."""
        return await find(self._router, [self.name], query, k, options)

    @either
    async def context(
        self,
        query: str = "",
        budget: int = DEFAULT_BUDGET,
        *,
        roots: Iterable[str] = (),
        depth: int = 1,
        tokenizer: Tokenizer = None,
        cursor: str | None = None,
        fields: Iterable[str] | None = None,
        **options: Unpack[Options],
    ) -> Context:
        """Return text for a prompt, as the client's `context` does, from this graph. `roots` are
        ids.
        """
        rooted = [(self.name, id) for id in names(roots)]
        return await build_context(
            self._router,
            [self.name],
            query,
            rooted,
            depth,
            budget,
            tokenizer,
            cursor,
            options,
            fields,
        )

    @either
    async def set_vector(
        self, id: str, vector: Iterable[float] | None, *, cause: str | None = None
    ) -> Written:
        """Give a node the caller's own vector, for `search(vector=...)`, or take it away."""
        edit = PutVector(id, b"" if vector is None else pack_vector(vector))
        return await self._link.call(ApplyBatch(self.name, [edit]), cause)
