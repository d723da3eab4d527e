"""Read cursors, and each agent's one inbox over all of its channels."""

import heapq
from collections.abc import Iterator
from time import monotonic
from typing import Any

from ....shared.contracts import channels as ops
from ....shared.contracts.events import Mark
from ....shared.contracts.records import Listing, Written
from ....shared.errors import NotFound
from ...concurrency.steps import pause
from ...graph.paging import Page
from ...runtime.call import Call, handler
from ...store.loaded_graph import LoadedGraph
from . import state


@handler
def get_cursor(call: Call, request: ops.GetCursor) -> int:
    return int(call.graph.metadata.get(state.CURSOR + call.agent, 0))


@handler
def acknowledge(call: Call, request: ops.Acknowledge) -> Written:
    if request.epoch not in (None, call.core.epoch(call.loaded)):
        return call.write([])
    if request.message > (last := state.readable(call, call.loaded).last_message):
        raise NotFound(
            f"message {request.message} of {request.graph!r} not found: the last is {last}"
        )
    if request.message <= call.graph.metadata.get(state.CURSOR + call.agent, 0):
        return call.write([])
    following = next(_unread(call, call.loaded, request.message), None)
    return call.overwrite(
        [
            Mark(state.CURSOR + call.agent, request.message),
            Mark(state.UNREAD + call.agent, following and following.id, True),
        ]
    )


@handler
async def read_inbox(call: Call, request: ops.ReadInbox) -> list[ops.Message]:
    return (await _wait(call, request)).items


@handler
async def read_inbox_page(call: Call, request: ops.ReadInboxPage) -> Listing[ops.Message]:
    return await _wait(call, request)


async def _wait(call: Call, request: ops.InboxRead[Any]) -> Listing[ops.Message]:
    deadline, inbox = monotonic() + request.wait, _Inbox(call, request)
    while True:
        # Listening first, so that a message that comes during the search is not missed.
        with call.core.watch.listen(state.UNREAD + call.agent, deadline - monotonic()) as arrival:
            messages = await inbox.collect()
            if messages or monotonic() >= deadline:
                messages.sort(key=lambda message: message.sent_at)
                return Listing(messages, None, sorted(inbox.missing))
            await arrival
        await call.ready()


class _Inbox:
    def __init__(self, call: Call, request: ops.InboxRead[Any]) -> None:
        self.missing: set[str] = set()
        self._call, self._limit = call, request.limit
        # It moves past the caller's own messages, or each one that it sends while it waits would
        # have all the earlier ones looked at again.
        self._seen = dict(request.seen)
        self._epochs = dict(request.epochs)

    async def collect(self) -> list[ops.Message]:
        """Channels share the page, so that a busy one cannot keep another's messages off it."""
        call, limit = self._call, self._limit
        self.missing.clear()
        channels = [*await call.core.store.graphs_with(state.UNREAD + call.agent)]
        if len(channels) > limit:
            channels = await self._longest_waiting(channels)
        page = Page[ops.Message](limit)
        while channels:
            share = max(1, (limit - len(page.items)) // len(channels))
            this_round, channels = channels, []
            for channel in this_round:
                if (loaded := await self._load(channel)) is None:
                    continue
                for count, message in enumerate(_unread(call, loaded, self._seen[channel]), 1):
                    page.add(message, len(loaded.graph.get(state.message_node(message.id)) or b""))
                    if page.is_full:
                        return page.items
                    if count == share:
                        self._seen[channel] = message.id
                        channels.append(channel)
                        break
                else:
                    self._seen[channel] = state.last_message(loaded.graph)
        return page.items

    async def _longest_waiting(self, channels: list[str]) -> list[str]:
        waiting_since = {}
        for channel in channels:
            loaded = await self._load(channel)
            if loaded and (first := next(_unread(self._call, loaded, self._seen[channel]), None)):
                waiting_since[channel] = first.sent_at
            await pause()
        return heapq.nsmallest(self._limit, waiting_since, key=waiting_since.__getitem__)

    async def _load(self, channel: str) -> LoadedGraph | None:
        found = await state.load(self._call, channel, self.missing)
        # A team's channel keeps the unread mark of an agent that is no longer in the team.
        if found is None or not found.whole:
            return None
        epoch = self._call.core.epoch(found.loaded)
        if channel not in self._seen or self._epochs.get(channel, 0) != epoch:
            self._seen[channel], self._epochs[channel] = 0, epoch
        return found.loaded


def _unread(call: Call, loaded: LoadedGraph, after: int) -> Iterator[ops.Message]:
    graph, epoch = loaded.graph, call.core.epoch(loaded)
    first = graph.metadata.get(state.UNREAD + call.agent)
    if first is None:
        return
    for id in range(max(first, after + 1), state.last_message(graph) + 1):
        message = state.read_message(loaded.name, graph, id, epoch)
        if message and message.sender != call.agent:
            yield message
