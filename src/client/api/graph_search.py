"""A graph handle's search and context.

The code that searches is imported on first use, because most commands do not search.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

from ...shared.contracts.events import PutVector
from ...shared.contracts.graphs import ApplyBatch
from ...shared.contracts.records import Written
from ...shared.limits import DEFAULT_BUDGET, DEFAULT_HITS
from ...shared.vectors import pack_vector
from .batch import names
from .elements import GraphHandle
from .modes import Mode, either

if TYPE_CHECKING:
    from ..search.context import Context
    from ..search.hits import Hits, Options
    from ..search.tokens import Tokenizer


class GraphSearch(GraphHandle[Mode]):
    @either
    async def search(
        self, query: str = "", k: int = DEFAULT_HITS, **options: Unpack[Options]
    ) -> Hits:
        """Return this graph's `k` best nodes for a query."""
        from ..search.hits import find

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
        from ..search.context import build_context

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
