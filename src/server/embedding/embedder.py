"""The daemon's side of the embedding worker. Texts that wait together share one run."""

import asyncio
import logging
from collections import deque
from time import monotonic

from ...shared.errors import EpigraphError
from ..worker import Worker

logger = logging.getLogger(__name__)

RETRY_SECS = 60
"""After the model fails to load, callers are told so at once for this long."""

_TEXTS_PER_RUN = 32


class NoModel(EpigraphError):
    """There is no model at hand, for now or by choice."""


class Embedder:
    def __init__(self, model: str) -> None:
        self.model = None if model.lower() == "none" else model
        self.failure: str | None = None
        self._retry_at = 0.0
        self._worker = Worker(f"{__package__}.model", model)
        self._waiting: deque[tuple[str, asyncio.Future[bytes]]] = deque()
        self._running: asyncio.Task[None] | None = None

    async def embed(self, text: str) -> bytes:
        """A unit vector, packed."""
        if self.model is None or monotonic() < self._retry_at:
            raise NoModel(self.failure or "the embedding model is set to none")
        vector: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
        self._waiting.append((text, vector))
        if self._running is None or self._running.done():
            self._running = asyncio.create_task(self._run())
        return await vector

    async def close(self) -> None:
        if self._running:
            self._running.cancel()
        await self._worker.close()

    async def _run(self) -> None:
        while self._waiting:
            run = [self._waiting.popleft() for _ in range(min(_TEXTS_PER_RUN, len(self._waiting)))]
            try:
                vectors = await self._worker.call([text for text, _ in run], list[bytes])
            except EpigraphError as error:
                self._give_up(f"the embedding model {self.model!r} is not at hand: {error}", run)
                await self._worker.close()
            else:
                self.failure = None
                for (_, future), vector in zip(run, vectors, strict=True):
                    if not future.done():
                        future.set_result(vector)

    def _give_up(self, failure: str, run: list[tuple[str, "asyncio.Future[bytes]"]]) -> None:
        if failure != self.failure:
            logger.warning("%s", failure)
        self.failure, self._retry_at = failure, monotonic() + RETRY_SECS
        for _, future in (*run, *self._waiting):
            if not future.done():
                future.set_exception(NoModel(failure))
        self._waiting.clear()
