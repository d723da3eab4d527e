"""An agent's unread messages, over all of its channels and every shard."""

from collections.abc import Iterable
from functools import partial
from math import inf
from time import monotonic

from ...shared.contracts.channels import Acknowledge, ListQuestions, Message, ReadInboxPage
from ...shared.contracts.records import Listing
from ...shared.errors import ShardUnavailable
from ...shared.limits import DEFAULT_PAGE_ITEMS, MAX_WAIT_SECS
from ..net.links import Member
from ..net.router import Router
from .modes import Handle, Mode, either
from .streams import Page, partial_page, read_reachable

_RETRY_SECS = 2  # between tries of a shard that is out of reach, during a wait


class Inbox(Handle[Mode]):
    """A message stays unread, across restarts of both sides, until it is acknowledged."""

    def __init__(self, router: Router) -> None:
        super().__init__(router)
        # By channel, the epoch and the id of the last message that `wait` handed out.
        self._seen: dict[str, tuple[int, int]] = {}

    @either
    async def unread(self, *, limit: int = DEFAULT_PAGE_ITEMS) -> Page[Message]:
        """Return the messages that have not been acknowledged, oldest first."""
        found, _ = await self._router.whole(lambda: self._collect(ReadInboxPage(limit=limit)))
        return partial_page(found.items, found.missing)

    @either
    async def wait(
        self, timeout: float | None = None, *, limit: int = DEFAULT_PAGE_ITEMS
    ) -> Page[Message]:
        """Wait for unread messages that no earlier `wait` of this client has returned.

        The result is empty only after `timeout` seconds.
        """
        deadline = inf if timeout is None else monotonic() + timeout
        while True:
            listen = partial(self._listen, deadline, limit)
            found = await self._router.whole(listen, deadline - monotonic())
            messages = self._hand_out(found.items)
            if messages or monotonic() >= deadline:
                return partial_page(messages, found.missing)

    @either
    async def questions(self) -> Page[Message]:
        """Return the questions to the caller that nobody has answered, oldest first."""
        return await read_reachable(self._router, ListQuestions(), lambda it: it.sent_at)

    @either
    async def acknowledge(self, messages: Message | Iterable[Message]) -> None:
        """Mark messages as read, together with all earlier messages of their channels."""
        latest: dict[str, tuple[int, int]] = {}
        for it in [messages] if isinstance(messages, Message) else messages:
            latest[it.channel] = max((it.epoch, it.id), latest.get(it.channel, (0, 0)))
        requests = [Acknowledge(channel, id, epoch) for channel, (epoch, id) in latest.items()]
        await self._router.gather([self._router.call(request) for request in requests])
        for channel, position in latest.items():
            if self._seen.get(channel, position) <= position:
                self._seen.pop(channel, None)

    async def _listen(self, deadline: float, limit: int) -> Listing[Message]:
        router = self._router

        def request(longest: float) -> ReadInboxPage:
            ids = {channel: id for channel, (_, id) in self._seen.items()}
            epochs = {channel: epoch for channel, (epoch, _) in self._seen.items() if epoch}
            return ReadInboxPage(ids, min(max(deadline - monotonic(), 0), longest), limit, epochs)

        if len(router.links) == 1:
            return await router.links[0].call(request(MAX_WAIT_SECS))
        # Ask every shard first. Taking only the first answer would always favour the nearest shard.
        found, reached = await self._collect(request(0))
        if found.items or monotonic() >= deadline:
            return found
        longest = MAX_WAIT_SECS if reached == router.links else _RETRY_SECS
        try:
            first = await router.first(request(longest), reached)
        except ShardUnavailable as error:  # the next round goes on without that shard
            first = Listing([], None, [str(error)])
        return Listing(first.items, None, found.missing + first.missing)

    async def _collect(self, request: ReadInboxPage) -> tuple[Listing[Message], list[Member]]:
        """Return the unread messages on the shards that can be reached, and those shards."""

        async def ask(member: Member) -> tuple[Listing[Message], Member]:
            return await member.call(request), member

        answers, missing = await self._router.reachable([*map(ask, self._router.links)])
        messages = [message for page, _ in answers for message in page.items]
        messages.sort(key=lambda message: message.sent_at)
        missing += [sentence for page, _ in answers for sentence in page.missing]
        return Listing(messages[: request.limit], None, missing), [member for _, member in answers]

    def _hand_out(self, messages: list[Message]) -> list[Message]:
        """Return the messages that no `wait` of this client has returned yet, and record them as
        returned.
        """
        fresh = []
        for message in messages:
            epoch, id = self._seen.get(message.channel, (0, 0))
            if message.epoch != epoch or message.id > id:
                self._seen[message.channel] = message.epoch, message.id
                fresh.append(message)
        return fresh
