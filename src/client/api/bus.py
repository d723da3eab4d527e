"""Publish and subscribe by topic, among all agents."""

from ...shared.contracts.feeds import BusMessage, Publish, ReadBus
from ...shared.contracts.graphs import GetVersion
from ...shared.contracts.history import PurgeContent
from ...shared.contracts.records import Written
from ...shared.names import TOPICS
from .batch import Given, packed
from .modes import Handle, Mode, either
from .streams import Follower


class Bus(Handle[Mode]):
    @either
    async def publish(self, topic: str, data: Given = None) -> int:
        """Publish a message, and return its version once it is on disk."""
        return (await self._router.call(Publish(TOPICS, topic, packed(data)))).version

    @either
    async def purge(self, version: int, *, cause: str | None = None) -> Written:
        """Erase one message's topic and data from every file. Only the operator may."""
        return await self._router.call(PurgeContent(TOPICS, str(version)), cause)

    @either
    async def purge_all(self, *, cause: str | None = None) -> Written:
        """Erase every message."""
        return await self._router.call(PurgeContent(TOPICS), cause)

    def subscribe(self, topic: str = "*", *, after: int | None = None) -> Follower[BusMessage]:
        """Iterate over the messages after a version, or from now on. A final `*` matches any
        ending.
        """
        return Follower(
            self._router,
            GetVersion(TOPICS),
            lambda now: ReadBus(TOPICS, now if after is None else after, topic=topic),
        )
