"""The blocking client, for code that is written for the async one."""

import asyncio

from epigraph import Stream
from epigraph.client.api.modes import Handle


def awaitable(value):
    """Gives a blocking handle or stream the async one's face, so that one test serves both."""
    if isinstance(value, Stream):
        return _items_of(value)
    return _InThreads(value) if isinstance(value, Handle) else value


async def _items_of(stream):
    while item := await asyncio.to_thread(next, stream, None):
        yield item


class _InThreads:
    def __init__(self, handle):
        self._handle = handle

    def __getattr__(self, name):
        member = getattr(self._handle, name)

        async def in_thread(*args, **options):
            return awaitable(await asyncio.to_thread(member, *args, **options))

        def at_once(*args, **options):
            return awaitable(member(*args, **options))

        if hasattr(member, "is_either"):
            return in_thread
        return at_once if callable(member) else awaitable(member)
