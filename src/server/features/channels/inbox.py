"""Read cursors, and each agent's one inbox over all of its channels."""

import heapq
from collections.abc import Iterator
from time import monotonic
from typing import Any

from ....shared.contracts import channels as ops
from ....shared.contracts.events import Mark
from ....shared.contracts.records import Listing, Written
from ....shared.errors import NotFound
from ....shared.limits import MAX_PAGE_BYTES
from ...concurrency.steps import pause
from ...runtime.call import Call, handler
from ...store.loaded_graph import LoadedGraph
from . import state


@handler
def get_cursor(call: Call, request: ops.GetCursor) -> int:
    return int(call.graph.marks.get(state.CURSOR + call.agent, 0))


@handler
def acknowledge(call: Call, request: ops.Acknowledge) -> Written:
    last = state.readable(call, call.loaded).last_message
    if request.message > last:
        raise NotFound(
            f"message {request.message} of {request.graph!r} not found: the last is {last}"
        )
    if request.message <= call.graph.marks.get(state.CURSOR + call.agent, 0):
        return call.write([])
    following = next(_unread(call.loaded, call.agent, request.message), None)
    return call.write(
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
    deadline, seen = monotonic() + request.wait, dict(request.seen)
    while True:
        # Listening first, so that a message that comes during the search is not missed.
        with call.core.watch.listen(state.UNREAD + call.agent, deadline - monotonic()) as arrival:
            missing: set[str] = set()
            messages = await _collect(call, seen, request.limit, missing)
            if messages or monotonic() >= deadline:
                messages.sort(key=lambda message: message.sent_at)
                return Listing(messages, None, sorted(missing))
            await arrival
        await call.ready()


async def _collect(
    call: Call, seen: dict[str, int], limit: int, missing: set[str]
) -> list[ops.Message]:
    """Channels share the page, so that a busy one cannot keep another's messages off it.

    `seen` moves past the caller's own messages, or each one that it sends while it waits would
    have all the earlier ones looked at again.
    """
    channels = await call.core.store.marked(state.UNREAD + call.agent)
    taken = {channel: seen.get(channel, 0) for channel in channels}
    if len(taken) > limit:
        taken = await _longest_waiting(call, taken, limit, missing)
    messages: list[ops.Message] = []
    size = 0
    while taken:
        share = max(1, (limit - len(messages)) // len(taken))
        for channel in list(taken):
            after = taken.pop(channel)
            if (loaded := await _readable(call, channel, missing)) is None:
                continue
            for count, message in enumerate(_unread(loaded, call.agent, after), 1):
                messages.append(message)
                size += len(loaded.graph.get(state.message_node(message.id)) or b"")
                if len(messages) == limit or size > MAX_PAGE_BYTES:
                    return messages
                if count == share:
                    taken[channel] = message.id
                    break
            else:
                seen[channel] = state.last_message(loaded.graph)
    return messages


async def _longest_waiting(
    call: Call, seen: dict[str, int], limit: int, missing: set[str]
) -> dict[str, int]:
    """The part of `seen` whose channels have the oldest unread messages."""
    waiting_since = {}
    for channel, after in seen.items():
        loaded = await _readable(call, channel, missing)
        if loaded and (first := next(_unread(loaded, call.agent, after), None)):
            waiting_since[channel] = first.sent_at
        await pause()
    oldest = heapq.nsmallest(limit, waiting_since, key=waiting_since.__getitem__)
    return {channel: seen[channel] for channel in oldest}


async def _readable(call: Call, channel: str, missing: set[str]) -> LoadedGraph | None:
    """A team's channel keeps the unread mark of an agent that is no longer in the team."""
    found = await state.load(call, channel, missing)
    return found.loaded if found and found.whole else None


def _unread(loaded: LoadedGraph, agent: str, after: int) -> Iterator[ops.Message]:
    graph = loaded.graph
    first = graph.marks.get(state.UNREAD + agent)
    if first is None:
        return
    for id in range(max(first, after + 1), state.last_message(graph) + 1):
        message = state.read_message(loaded.name, graph, id)
        if message and message.sender != agent:
            yield message
