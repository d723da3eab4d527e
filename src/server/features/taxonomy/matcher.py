"""The daemon's side of the similarity worker, which all of a shard's taxonomies share."""

import asyncio
from collections.abc import Coroutine
from itertools import count
from typing import Any, TypeVar

from ...concurrency.worker import Worker
from .matching.messages import Question

T = TypeVar("T")


class Matcher:
    def __init__(self) -> None:
        self.spaces = count()
        self.dropped: list[int] = []
        self._worker = Worker(f"{__package__}.matching")
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        """A task that ends with the daemon at the latest."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def ask(self, question: Question, result_type: Any) -> Any:
        """Shielded, as a cancelled call would kill the worker, and all that it has learned."""
        dropped, self.dropped[:] = self.dropped.copy(), []
        return await asyncio.shield(self.start(self._worker.call((dropped, question), result_type)))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._worker.close()
