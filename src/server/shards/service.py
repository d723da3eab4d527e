"""Which graphs this daemon serves."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..shard import Shard


class Shards:
    def __init__(self, shard: "Shard") -> None:
        self._shard = shard
