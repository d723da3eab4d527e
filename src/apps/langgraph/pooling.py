"""Puts that tasks make at the same time travel as one write, which costs a fraction of many.

Each is still answered only after its fsync, and one that is refused fails no other: the daemon
then wrote nothing, so each of the group is sent again by itself.
"""

import asyncio

from ...client.api.client import Client
from ...client.api.modes import Async
from ...shared.contracts.events import Edit
from ...shared.contracts.graphs import ApplyBatch
from ...shared.errors import EpigraphError, InvalidRequest, LimitExceeded
from .connections import Shelf

_GROUP_EDITS = 64  # then it leaves at once, so that the daemon works while the tasks make more

Waiter = asyncio.Future[bool]
"""Whether the group was written."""


class PoolingShelf(Shelf):
    def __init__(self, client: Client[Async], graph: str) -> None:
        super().__init__(client, graph)
        self._loop = asyncio.get_running_loop()
        self._edits: list[Edit] = []
        self._waiters: list[Waiter] = []

    async def put(self, edits: list[Edit]) -> None:
        if len(edits) >= _GROUP_EDITS:
            self._send()  # what came first goes first
        elif await self._join(edits):
            return
        await self.write(edits)

    def _join(self, edits: list[Edit]) -> Waiter:
        waiter: Waiter = self._loop.create_future()
        if not self._waiters:
            self._loop.call_soon(self._send)
        self._waiters.append(waiter)
        self._edits += edits
        if len(self._edits) >= _GROUP_EDITS:
            self._send()
        return waiter

    def _send(self) -> None:
        if not self._waiters:
            return
        edits, waiters, self._edits, self._waiters = self._edits, self._waiters, [], []
        try:
            reply = asyncio.ensure_future(self.call(ApplyBatch(self.graph, edits)))
        except EpigraphError as error:  # it could not be encoded
            _wake(waiters, error)
        else:
            reply.add_done_callback(lambda _: _wake(waiters, reply.exception()))


def _wake(waiters: list[Waiter], error: BaseException | None) -> None:
    for waiter in waiters:
        if waiter.cancelled():
            continue
        if error is None or isinstance(error, InvalidRequest | LimitExceeded):
            waiter.set_result(error is None)
        else:
            waiter.set_exception(error)
