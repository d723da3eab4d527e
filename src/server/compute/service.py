"""Whole-graph algorithms."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..shard import Shard


class Compute:
    def __init__(self, shard: "Shard") -> None:
        self._shard = shard

    async def close(self) -> None:
        pass
