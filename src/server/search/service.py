"""Search indexes."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..shard import Shard


class Search:
    def __init__(self, shard: "Shard") -> None:
        self._shard = shard

    async def erase(self, graph: str, node: str | None) -> None:
        """Remove all trace of a node, or of a whole graph, from memory and from every file."""

    async def close(self) -> None:
        pass
