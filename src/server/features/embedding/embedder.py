"""The daemon's side of the embedding workers.

Texts that a caller waits for have one process and bulk work has another, so that a query never
queues behind a backlog. Each starts on first use. Texts that wait together share one run.
"""

import asyncio
import logging
import os
from collections import deque
from time import monotonic

from ....shared.errors import EpigraphError
from ....shared.settings import Settings
from ...concurrency.worker import Worker
from ...runtime.feature import Feature

logger = logging.getLogger(__name__)

RETRY_SECS = 60
"""After the model fails to load, callers are told so at once for this long."""

_TEXTS_PER_RUN = 32
_PROMPT_THREADS = 2  # a short text gains nothing from more


class NoModel(EpigraphError):
    """There is no model at hand, for now or by choice."""


class _Queue:
    def __init__(self, model: str, threads: int) -> None:
        self.worker = Worker(f"{__package__}.model", model, str(threads))
        self.waiting: deque[tuple[str, asyncio.Future[bytes]]] = deque()
        self.running: asyncio.Task[None] | None = None
        self.run_began = 0.0


class Embedder(Feature):
    def __init__(self, settings: Settings) -> None:
        model = settings.embedding_model
        self.model = None if model.lower() == "none" else model
        self.failure: str | None = None
        self._retry_at = 0.0
        self._prompt = _Queue(model, _PROMPT_THREADS)
        self._bulk = _Queue(model, max(1, (os.cpu_count() or 1) // 2))

    async def embed(self, text: str) -> bytes:
        """A unit vector, packed."""
        return await self._enqueue(self._prompt, text)

    async def embed_within(self, seconds: float, text: str) -> bytes | None:
        """None if the model is slow to load. Only those who come early in the load wait for it."""
        if self._prompt.running:
            seconds -= monotonic() - self._prompt.run_began
            if seconds <= 0:
                return None
        try:
            async with asyncio.timeout(seconds):
                return await self.embed(text)
        except TimeoutError:
            return None

    async def embed_in_bulk(self, texts: list[str]) -> list[bytes]:
        return await asyncio.gather(*(self._enqueue(self._bulk, text) for text in texts))

    def problem(self) -> str | None:
        return self.failure

    async def close(self) -> None:
        for queue in (self._prompt, self._bulk):
            if queue.running:
                queue.running.cancel()
            await queue.worker.close()

    def _enqueue(self, queue: _Queue, text: str) -> "asyncio.Future[bytes]":
        if self.model is None or monotonic() < self._retry_at:
            raise NoModel(self.failure or "the embedding model is set to none")
        vector: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
        queue.waiting.append((text, vector))
        if queue.running is None:
            queue.running, queue.run_began = asyncio.create_task(self._run(queue)), monotonic()
        return vector

    async def _run(self, queue: _Queue) -> None:
        waiting = queue.waiting
        while waiting:
            queue.run_began = monotonic()
            run = [waiting.popleft() for _ in range(min(_TEXTS_PER_RUN, len(waiting)))]
            try:
                vectors = await queue.worker.call([text for text, _ in run], list[bytes])
            except EpigraphError as error:
                failure = f"the embedding model {self.model!r} is not at hand: {error}"
                self._give_up(failure, [future for _, future in (*run, *waiting)])
                waiting.clear()
                await queue.worker.close()
            else:
                self.failure = None
                for (_, future), vector in zip(run, vectors, strict=True):
                    if not future.done():
                        future.set_result(vector)
        queue.running = None

    def _give_up(self, failure: str, futures: list["asyncio.Future[bytes]"]) -> None:
        if failure != self.failure:
            logger.warning("%s", failure)
        self.failure, self._retry_at = failure, monotonic() + RETRY_SECS
        for future in futures:
            if not future.done():
                future.set_exception(NoModel(failure))
