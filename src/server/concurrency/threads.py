"""A thread that runs blocking jobs in order, at a third of an executor's cost for each job."""

import asyncio
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, TypeVarTuple

T = TypeVar("T")
Args = TypeVarTuple("Args")

_Job = tuple["asyncio.Future[Any]", Callable[..., Any], tuple[Any, ...]]


class JobThread:
    def __init__(self, name: str) -> None:
        self._loop = asyncio.get_running_loop()
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._unfinished = 0
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    @property
    def idle(self) -> bool:
        """Whether no job is queued or running. The event loop may then use the thread's objects."""
        return not self._unfinished

    def run(self, function: Callable[[*Args], T], *args: *Args) -> "asyncio.Future[T]":
        future = self._loop.create_future()
        self._unfinished += 1
        self._jobs.put((future, function, args))
        return future

    def close(self) -> None:
        """Wait for the queued jobs, and end the thread."""
        self._jobs.put(None)
        self._thread.join()

    def _work(self) -> None:
        # Raised if the loop has closed, as when a standby stops during a query.
        with suppress(RuntimeError):
            while job := self._jobs.get():
                self._do(*job)
                del job  # it may hold a whole checkpoint

    def _do(
        self, future: "asyncio.Future[T]", function: Callable[..., T], args: tuple[Any, ...]
    ) -> None:
        try:
            self._loop.call_soon_threadsafe(
                self._settle, future, future.set_result, function(*args)
            )
        except Exception as error:
            self._loop.call_soon_threadsafe(self._settle, future, future.set_exception, error)

    def _settle(
        self, future: "asyncio.Future[Any]", setter: Callable[[Any], None], outcome: object
    ) -> None:
        self._unfinished -= 1
        if not future.cancelled():
            setter(outcome)
