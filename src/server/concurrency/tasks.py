"""Tasks that belong to the daemon, and not to a caller's connection."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from ...shared.errors import EpigraphError

T = TypeVar("T")

logger = logging.getLogger(__name__)


class Tasks:
    def __init__(self) -> None:
        self._spawned: set[asyncio.Task[Any]] = set()
        self._background: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        """Start a task that a clean stop waits for.

        If it fails, only those who await it are told.
        """
        task = _start(work, self._spawned)
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
        return task

    async def shield(self, work: Coroutine[Any, Any, T]) -> T:
        """Wait for work that must run to its end even if its caller goes away."""
        return await asyncio.shield(self.spawn(work))

    def background(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        """Start a task that a stop cancels."""
        return _start(work, self._background)

    def every(self, seconds: float, job: Callable[[], Awaitable[object]]) -> None:
        """Run a job again and again in the background, with a pause before each run."""

        async def repeat() -> None:
            while True:
                await asyncio.sleep(seconds)
                try:
                    await job()
                except Exception as error:
                    expected = isinstance(error, EpigraphError)
                    logger.error("%s failed: %s", job.__name__, error, exc_info=not expected)

        self.background(repeat())

    def cancel_background(self) -> None:
        for task in self._background:
            task.cancel()

    async def join(self) -> None:
        self.cancel_background()
        await asyncio.gather(*self._spawned, *self._background, return_exceptions=True)


def _start(work: Coroutine[Any, Any, T], running: set["asyncio.Task[Any]"]) -> "asyncio.Task[T]":
    task = asyncio.create_task(work)
    running.add(task)
    task.add_done_callback(running.discard)
    return task
