"""Forgetting. With `dry_run`, each method only reports what it would do."""

from collections.abc import Iterable

from ...shared.contracts import forgetting as ops
from ...shared.contracts.forgetting import DEFAULT_HALF_LIFE_SECS, Forgotten
from .batch import names
from .elements import GraphHandle
from .modes import Mode, either


class Forgetting(GraphHandle[Mode]):
    @either
    async def decay(
        self,
        half_life_secs: float = DEFAULT_HALF_LIFE_SECS,
        *,
        floor: float = 0,
        dry_run: bool = False,
        cause: str | None = None,
    ) -> Forgotten:
        """Lower the `confidence` of dated nodes and edges, and remove what is below `floor`."""
        request = ops.Decay(self.name, half_life_secs, floor, dry_run=dry_run)
        return await self._link.call(request, cause)

    @either
    async def touch(
        self, ids: Iterable[str], *, dry_run: bool = False, cause: str | None = None
    ) -> Forgotten:
        """Give those of the nodes that exist full confidence, and a last access of now."""
        return await self._link.call(ops.Touch(self.name, [*names(ids)], dry_run=dry_run), cause)

    @either
    async def prune(
        self,
        *,
        max_age_secs: float | None = None,
        min_score: float | None = None,
        dry_run: bool = False,
        cause: str | None = None,
    ) -> Forgotten:
        """Remove the nodes whose `created_at` is too long ago, or whose `score` is too low."""
        request = ops.Prune(self.name, max_age_secs, min_score, dry_run=dry_run)
        return await self._link.call(request, cause)

    @either
    async def evict(
        self, max_nodes: int, *, dry_run: bool = False, cause: str | None = None
    ) -> Forgotten:
        """Keep `max_nodes` nodes. Faded ones go first, then the least recently written."""
        return await self._link.call(ops.Evict(self.name, max_nodes, dry_run=dry_run), cause)
