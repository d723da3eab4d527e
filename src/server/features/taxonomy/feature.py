"""The state of a shard's taxonomies that is not in any one graph."""

from typing import TYPE_CHECKING

from .claims import Claims
from .matcher import Matcher

if TYPE_CHECKING:
    from ...process.assembly import Shard


class Taxonomies:
    def __init__(self, shard: "Shard") -> None:
        self.claims = Claims()
        self.matcher = Matcher()

    async def close(self) -> None:
        await self.matcher.close()
