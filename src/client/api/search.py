"""A client's search and context, over many graphs.

The code that searches is imported on first use, because most commands do not search.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

from ...shared.limits import DEFAULT_BUDGET, DEFAULT_HITS
from .modes import Handle, Mode, either

if TYPE_CHECKING:
    from ..search.context import Context
    from ..search.hits import Hits, Options
    from ..search.tokens import Tokenizer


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
        from ..search.hits import find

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
        from ..search.context import build_context

        return await build_context(
            self._router, graphs, query, [*roots], depth, budget, tokenizer, cursor, options, fields
        )

    @either
    async def reembed(self, graphs: Iterable[str] | None = None, *, wait: bool = False) -> int:
        """Embed again after a change of model. Returns how many graphs' vectors were discarded."""
        from ..search.hits import reembed

        return await reembed(self._router, graphs, wait)
