"""Read cursors, and each agent's one inbox over all of its channels."""

import heapq
from collections.abc import Iterator
from time import monotonic
from typing import Any

from msgspec.structs import replace

from ....shared.contracts import channels as ops
from ....shared.contracts.events import Mark
from ....shared.contracts.records import Listing, Written
from ....shared.contracts.sessions import MAX_SESSIONS
from ....shared.errors import InvalidRequest, NotFound
from ....shared.names import account_of, parent_of, project_of, team_channel_name
from ...concurrency.steps import pause
from ...graph.paging import Page
from ...runtime.call import Call, handler
from ...store.loaded_graph import LoadedGraph
from . import state


@handler
def get_cursor(call: Call, request: ops.GetCursor) -> int:
    reader = state.participant_id(call.agent, call.graph)
    return int(call.graph.metadata.get(state.CURSOR + reader, 0))


@handler
def subscribe(call: Call, request: ops.Subscribe) -> Written:
    graph, conversation = call.graph, state.conversation_of(call)
    if not _is_projects_channel(call.agent, request.graph):
        raise InvalidRequest("only a session subscribes, and only to its project's channel")
    if state.CURSOR + call.agent in graph.metadata:
        return call.write([])
    if state.CONVERSATION not in graph.metadata:
        call.write(state.transition(graph, replace(conversation, members=[], participants=[])))
    cursors = [key for key in graph.metadata if key.startswith(state.CURSOR) and "~" in key]
    cursors.sort(key=graph.metadata.__getitem__)
    forgotten = [Mark(key, None) for key in cursors[:-MAX_SESSIONS]]
    return call.overwrite([*forgotten, Mark(state.CURSOR + call.agent, state.last_message(graph))])


@handler
def acknowledge(call: Call, request: ops.Acknowledge) -> Written:
    if request.epoch not in (None, call.core.epoch(call.loaded)):
        return call.write([])
    if request.message > (last := state.readable(call, call.loaded).last_message):
        raise NotFound(
            f"message {request.message} of {request.graph!r} not found: the last is {last}"
        )
    reader = state.participant_id(call.agent, call.graph)
    if request.message <= call.graph.metadata.get(state.CURSOR + reader, 0):
        return call.write([])
    cursor = Mark(state.CURSOR + reader, request.message)
    if _is_projects_channel(reader, request.graph):
        return call.overwrite([cursor])
    following = next(_unread(call, call.loaded, request.message), None)
    return call.overwrite([cursor, Mark(state.UNREAD + reader, following and following.id, True)])


@handler
async def list_questions(call: Call, request: ops.ListQuestions) -> Listing[ops.Message]:
    """List the caller's open questions. The cursor is a question's id and its channel."""
    number, _, last_channel = (request.cursor or "0 ").partition(" ")
    if not (number.isdecimal() and len(number) < 20):
        raise InvalidRequest(f"{request.cursor!r} is not a cursor from this listing")
    page, missing = Page[ops.Message](request.limit), set[str]()
    for channel in sorted(await _channels_with(call, state.QUESTIONS)):
        found = channel >= last_channel and await state.load(call, channel, missing)
        if not found or not found.whole:
            continue
        graph, epoch = found.loaded.graph, call.core.epoch(found.loaded)
        for id in graph.metadata.get(state.QUESTIONS + state.participant_id(call.agent, graph), ()):
            question = state.read_message(channel, graph, id, epoch)
            if question and (channel, id) > (last_channel, int(number)):
                page.add(question, len(graph.get(state.message_node(id)) or b""))
            if page.is_full:
                return page.listing(f"{id} {channel}", missing)
    return page.listing(None, missing)


@handler
async def read_inbox(call: Call, request: ops.ReadInbox) -> list[ops.Message]:
    return (await _wait(call, request)).items


@handler
async def read_inbox_page(call: Call, request: ops.ReadInboxPage) -> Listing[ops.Message]:
    return await _wait(call, request)


async def _wait(call: Call, request: ops.InboxRead[Any]) -> Listing[ops.Message]:
    deadline, inbox = monotonic() + request.wait, _Inbox(call, request)
    keys = {state.UNREAD + agent for agent in (call.agent, account_of(call.agent))}
    keys.update(_projects_channel(call.agent))
    while True:
        # Start listening before searching, so that a message that arrives in between is not missed.
        with call.core.watch.listen_to_any(keys, deadline - monotonic()) as arrival:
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
        # `_seen` also moves past the caller's own messages. Otherwise each one that it sent during
        # a wait would make the search examine all the earlier ones again.
        self._seen = dict(request.seen)
        self._epochs = dict(request.epochs)

    async def collect(self) -> list[ops.Message]:
        """Return a page of unread messages. Channels share it, so a busy one cannot crowd others
        out.
        """
        call, limit = self._call, self._limit
        self.missing.clear()
        channels = await _channels_with(call, state.UNREAD)
        channels += await call.core.store.carrying(state.ONGOING, _projects_channel(call.agent))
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
        # An agent that has left a team still has its unread key in that team's channel.
        if found is None or not found.whole:
            return None
        epoch = self._call.core.epoch(found.loaded)
        if channel not in self._seen or self._epochs.get(channel, 0) != epoch:
            self._seen[channel], self._epochs[channel] = 0, epoch
        return found.loaded


async def _channels_with(call: Call, prefix: str) -> list[str]:
    """Return the channels that have the indexed key `prefix` for the caller.

    A session also gets its account's, except for team channels, where it has a cursor of its own.
    It may not be allowed to read them all.
    """
    store = call.core.store
    channels = [*await store.graphs_with(prefix + call.agent)]
    if project_of(call.agent):
        for channel in await store.graphs_with(prefix + account_of(call.agent)):
            if not parent_of(channel) and channel not in channels:
                channels.append(channel)
    return channels


def _projects_channel(agent: str) -> list[str]:
    """Return the channel of a session's project, in a list that is empty for any other agent."""
    return [team_channel_name(project)] if (project := project_of(agent)) else []


def _is_projects_channel(agent: str, channel: str) -> bool:
    return channel in _projects_channel(agent)


def _unread(call: Call, loaded: LoadedGraph, after: int) -> Iterator[ops.Message]:
    graph, epoch = loaded.graph, call.core.epoch(loaded)
    reader = state.participant_id(call.agent, graph)
    if _is_projects_channel(reader, loaded.name):
        first = graph.metadata.get(state.CURSOR + reader, state.last_message(graph)) + 1
    elif (first := graph.metadata.get(state.UNREAD + reader)) is None:
        return
    for id in range(max(first, after + 1), state.last_message(graph) + 1):
        message = state.read_message(loaded.name, graph, id, epoch)
        if message and message.sender != call.agent:
            yield message
