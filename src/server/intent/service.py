"""The intent graph's state that is not in any one graph."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..shard import Shard


class Intent:
    def __init__(self, shard: "Shard") -> None:
        self._shard = shard
