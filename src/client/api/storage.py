"""What the shards' stores hold, and repairing them."""

from ...shared.contracts import history as ops
from ...shared.errors import NotFound
from .modes import Handle, Mode, either
from .streams import Page, read_reachable


class Storage(Handle[Mode]):
    @either
    async def usage(self) -> Page[ops.GraphUsage]:
        """Return the memory and disk that each graph takes, for those that the caller may read."""
        return await read_reachable(self._router, ops.ListUsage(), lambda usage: usage.graph)

    @either
    async def repair(self, graph: str | None = None) -> list[ops.Repaired]:
        """Check one graph's log, or all, and repair each that is damaged. Only the operator may."""
        found = await self._router.everywhere(ops.Repair(graph))
        if graph is not None and not any(shard.checked for shard in found):
            raise NotFound(f"graph {graph!r} not found: check its name")
        return [repaired for shard in found for repaired in shard.repaired]
