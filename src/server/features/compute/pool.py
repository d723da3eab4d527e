"""Shares a few worker processes among agents.

No agent may hold all the regular workers. A job that would have to wait for one is first tried for
a second on an extra, express worker, so that quick jobs do not queue behind long ones. If it does
not finish there, it starts again on a regular worker.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from ...concurrency.scheduler import KeyedSemaphore
from ...concurrency.worker import Worker

T = TypeVar("T")

WORKERS = 3
WORKERS_PER_AGENT = 2
EXPRESS_SECS = 1


class Pool:
    def __init__(self, new_worker: Callable[[], Worker]) -> None:
        self._idle = [new_worker() for _ in range(WORKERS)]  # a stack, so the warmest is used first
        self._express = new_worker()
        self._workers = [*self._idle, self._express]
        self._regular_turn = asyncio.Semaphore(WORKERS)
        self._express_turn = asyncio.Lock()
        self._regular_shares = KeyedSemaphore(WORKERS_PER_AGENT)
        self._express_shares = KeyedSemaphore(1)

    async def run(self, agent: str, job: Callable[[Worker], Awaitable[T]]) -> T:
        share = self._regular_shares[agent]
        if self._must_wait(share):
            async with self._express_shares[agent], self._express_turn:
                if self._must_wait(share):
                    await self._express.start()
                    with suppress(TimeoutError):
                        async with asyncio.timeout(EXPRESS_SECS):
                            return await job(self._express)
        async with share, self._regular_turn:
            worker = self._idle.pop()
            try:
                return await job(worker)
            finally:
                self._idle.append(worker)

    async def close(self) -> None:
        await asyncio.gather(*(worker.close() for worker in self._workers))

    def _must_wait(self, share: asyncio.Semaphore) -> bool:
        return share.locked() or self._regular_turn.locked()
