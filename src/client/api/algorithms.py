"""A graph handle's algorithms. They run in the daemon."""

from ...shared.contracts import algorithms as ops
from ...shared.contracts.graphs import Direction
from .elements import GraphHandle
from .modes import Mode, either


class Algorithms(GraphHandle[Mode]):
    @either
    async def neighbourhood(
        self, id: str, hops: int = 1, *, direction: Direction = "out", type: str | None = None
    ) -> dict[str, int]:
        """The other nodes within `hops` of one, with their distances, nearest first."""
        levels = await self._link.call(ops.GetNeighbourhood(self.name, id, hops, direction, type))
        return {other: hop for hop, level in enumerate(levels, 1) for other in level}

    @either
    async def shortest_path(
        self, source: str, target: str, *, direction: Direction = "out", type: str | None = None
    ) -> list[str] | None:
        """The ids along a path with the fewest edges, both ends included, or None."""
        return await self._link.call(
            ops.GetShortestPath(self.name, source, target, direction, type)
        )
