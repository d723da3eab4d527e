"""An agent's unread messages, over all of its channels and every shard."""

from collections.abc import Iterable
from math import inf
from time import monotonic

from ...shared.contracts.channels import Acknowledge, Message, ReadInbox
from ...shared.limits import DEFAULT_PAGE_ITEMS, MAX_WAIT_SECS
from ..net.router import Router
from .modes import Handle, Mode, either


class Inbox(Handle[Mode]):
    """A message stays unread, across restarts of both sides, until it is acknowledged."""

    def __init__(self, router: Router) -> None:
        super().__init__(router)
        self._seen: dict[str, int] = {}  # by channel, the last message that `wait` handed out

    @either
    async def unread(self, *, limit: int = DEFAULT_PAGE_ITEMS) -> list[Message]:
        """What has not been acknowledged, oldest first."""
        return await self._router.whole(lambda: self._collect(ReadInbox(limit=limit)))

    @either
    async def wait(
        self, timeout: float | None = None, *, limit: int = DEFAULT_PAGE_ITEMS
    ) -> list[Message]:
        """Unread messages that this client has not yet been handed. Empty only after `timeout`."""
        deadline = inf if timeout is None else monotonic() + timeout

        async def listen() -> list[Message]:
            # A race alone would always favour the nearest shard.
            several = len(self._router.links) > 1
            if several and (messages := await self._collect(ReadInbox(self._seen, 0, limit))):
                return messages
            wait = min(max(deadline - monotonic(), 0), MAX_WAIT_SECS)
            return await self._router.first(ReadInbox(self._seen, wait, limit))

        while True:
            messages = self._hand_out(await self._router.whole(listen, deadline - monotonic()))
            if messages or monotonic() >= deadline:
                return messages

    @either
    async def acknowledge(self, messages: Message | Iterable[Message]) -> None:
        """Mark messages as read, with all before them in their channels."""
        latest: dict[str, int] = {}
        for message in [messages] if isinstance(messages, Message) else messages:
            latest[message.channel] = max(message.id, latest.get(message.channel, 0))
        await self._router.gather(
            [self._router.call(Acknowledge(*last)) for last in latest.items()]
        )
        for channel, id in latest.items():
            if self._seen.get(channel, 0) <= id:
                self._seen.pop(channel, None)

    async def _collect(self, request: ReadInbox) -> list[Message]:
        shards = await self._router.gather([link.call(request) for link in self._router.links])
        messages = [message for shard in shards for message in shard]
        return sorted(messages, key=lambda message: message.sent_at)[: request.limit]

    def _hand_out(self, messages: list[Message]) -> list[Message]:
        fresh = [message for message in messages if message.id > self._seen.get(message.channel, 0)]
        self._seen.update((message.channel, message.id) for message in fresh)
        return fresh
