"""Change feeds, the bus and channels as server-sent events.

An event's id is the cursor after it, so `Last-Event-ID` resumes with no gap or duplicate. The next
page is asked for only when the last one has been taken, so a slow reader fills no queue.
"""

from collections.abc import AsyncIterator
from typing import Any

from msgspec.structs import replace
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse

from ...shared.contracts.base import Name, Version
from ...shared.contracts.channels import Message, ReadMessages
from ...shared.contracts.events import Event
from ...shared.contracts.feeds import BusMessage, Feed, Poll, ReadBus, ReadEvents, check_epoch
from ...shared.contracts.graphs import GetVersion
from ...shared.errors import EpigraphError
from ...shared.names import TOPICS
from ..forms import form_of
from .endpoints import Endpoint, Parameters, convert, endpoint, until_disconnect
from .limits import KEEP_ALIVE_SECS
from .pool import Caller
from .replies import HEADERS, Problem, to_json

MEDIA_TYPE = "text/event-stream"


class Stream(Endpoint, kw_only=True):
    """An endpoint that sends events. Its `handler` returns the first poll, and `result` is an
    item's form.
    """

    cursor_field: str = "version"

    async def respond(self, request: Request) -> Response:
        (parameters,) = await self.arguments(request)
        cursor, _, epoch = request.headers.get("last-event-id", "").partition("@")
        if cursor or epoch:
            parameters.after = convert(cursor, Version, "Last-Event-ID", strict=False)
        caller: Caller = request.scope["caller"]
        poll = await self.handler(caller, parameters)
        # The first poll comes before the headers, so that a refusal gets its own HTTP status.
        feed = await caller.router.call(poll)
        if cursor:
            check_epoch(poll.graph, convert(epoch or 0, int, "Last-Event-ID", strict=False), feed)
        if feed.ended and not feed.items:
            return Response(status_code=204)  # which tells an EventSource not to come back
        events = self._events(request, caller, replace(poll, wait=KEEP_ALIVE_SECS), feed)
        return StreamingResponse(events, headers=HEADERS, media_type=MEDIA_TYPE)

    async def _events(
        self, request: Request, caller: Caller, poll: Poll[Feed[Any]], feed: Feed[Any]
    ) -> AsyncIterator[bytes]:
        epoch = feed.epoch
        try:
            while True:
                check_epoch(poll.graph, epoch, feed)
                # An id with no data moves the reader's cursor without delivering an event.
                events = b"".join([self._event(item, epoch) for item in feed.items])
                yield events or _id_line(feed.cursor, epoch) + b"\n"
                if feed.ended:
                    yield b"event: end\ndata: {}\n\n"
                    return
                polling = caller.router.call(replace(poll, after=feed.cursor))
                feed = await until_disconnect(request, polling)
        except EpigraphError as error:
            yield b"event: failure\ndata: %b\n\n" % to_json(Problem(error.code, str(error)))
        except ClientDisconnect:
            return

    def _event(self, item: Any, epoch: int) -> bytes:
        cursor = getattr(item, self.cursor_field)
        return _id_line(cursor, epoch) + b"data: %b\n\n" % to_json(self.result.write(item))


def _id_line(cursor: int, epoch: int) -> bytes:
    """Returns an event's id. It has the epoch, so that an id from before a restore is refused."""
    return b"id: %d@%d\n" % (cursor, epoch) if epoch else b"id: %d\n" % cursor


class _Start(Parameters, kw_only=True):
    after: Version | None = None
    """The version to start after. By default the feed starts now."""

    async def version(self, caller: Caller, graph: str) -> int:
        return await caller.router.call(GetVersion(graph)) if self.after is None else self.after


class GraphFeed(_Start, kw_only=True):
    graph: str


@endpoint("GET", "/feeds/graph", Stream, result=form_of(Event))
async def follow_graph(caller: Caller, parameters: GraphFeed) -> ReadEvents:
    """Follow a graph's events after a version, or from now on."""
    return ReadEvents(parameters.graph, await parameters.version(caller, parameters.graph))


class BusFeed(_Start, kw_only=True):
    topic: Name = "*"
    """The topic to follow. A final `*` matches any ending."""


@endpoint("GET", "/feeds/bus", Stream, result=form_of(BusMessage))
async def follow_bus(caller: Caller, parameters: BusFeed) -> ReadBus:
    """Follow the bus's messages after a version, or from now on."""
    return ReadBus(TOPICS, await parameters.version(caller, TOPICS), topic=parameters.topic)


class ChannelFeed(Parameters, kw_only=True):
    channel: str
    """The channel's name."""
    after: Version = 0
    """The id of the message to start after."""
    conversation: Version | None = None
    """A conversation's number. The feed then ends when that one is closed."""


@endpoint("GET", "/feeds/channel", Stream, result=form_of(Message), cursor_field="id")
async def follow_channel(caller: Caller, parameters: ChannelFeed) -> ReadMessages:
    """Follow a channel's messages after an id."""
    return ReadMessages(parameters.channel, parameters.after, conversation=parameters.conversation)


FEEDS = [follow_graph, follow_bus, follow_channel]
