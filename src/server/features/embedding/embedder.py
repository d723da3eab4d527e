"""The daemon's side of the embedding workers.

Texts that a caller waits for have one process and bulk work has another, so that a query never
queues behind a backlog. Each starts on first use.
"""

import asyncio
import logging
import os
from time import monotonic

from ....shared.errors import EpigraphError
from ....shared.settings import Settings
from ...concurrency.tasks import Tasks
from ...concurrency.worker import Worker
from ...runtime.feature import Feature
from ...runtime.memory import MemoryBudget
from ...store.cache import LONG_IDLE_SECS

logger = logging.getLogger(__name__)

RETRY_SECS = 60
"""After the model fails to load, callers are told so at once for this long."""

_TEXTS_PER_RUN = 256
_MIN_BULK_THREADS = 2


class NoModel(EpigraphError):
    """There is no model at hand, for now or by choice."""


class Embedder(Feature):
    def __init__(self, settings: Settings, tasks: Tasks, memory: MemoryBudget) -> None:
        model = settings.embedding_model
        self.model = None if model.lower() == "none" else model
        self.failure: str | None = None
        self._tasks = tasks
        self._retry_at = 0.0
        module, threads = f"{__package__}.model", max(_MIN_BULK_THREADS, (os.cpu_count() or 1) // 2)
        self._queries = memory.worker(module, model, "1", keep_secs=LONG_IDLE_SECS)
        self._bulk = memory.worker(module, model, str(threads))
        self._turns = {self._queries: asyncio.Lock(), self._bulk: asyncio.Lock()}
        self._run_began: dict[Worker, float] = {}

    async def embed(self, text: str) -> bytes:
        """A unit vector, packed."""
        return (await self._run(self._queries, [text], False))[0]

    async def embed_within(self, seconds: float, text: str) -> bytes | None:
        """None if the model is slow to load. Only those who come early in the load wait for it."""
        if began := self._run_began.get(self._queries):
            seconds -= monotonic() - began
            if seconds <= 0:
                return None
        try:
            async with asyncio.timeout(seconds):
                return await self.embed(text)
        except TimeoutError:
            return None

    async def embed_in_bulk(self, texts: list[str], *, documents: bool = False) -> list[bytes]:
        """`documents` are what queries search, which some models embed in another way."""
        vectors = []
        for start in range(0, len(texts), _TEXTS_PER_RUN):
            vectors += await self._run(self._bulk, texts[start : start + _TEXTS_PER_RUN], documents)
        return vectors

    def problem(self) -> str | None:
        return self.failure

    async def close(self) -> None:
        for worker in self._turns:
            await worker.close()

    async def _run(self, worker: Worker, texts: list[str], documents: bool) -> list[bytes]:
        self._check()
        await self._turns[worker].acquire()
        self._run_began[worker] = monotonic()
        # It outlives a caller who gives up, which would kill the worker in the midst of loading.
        run = self._tasks.background(self._call(worker, texts, documents))
        run.add_done_callback(lambda _: run.cancelled() or run.exception())
        return await asyncio.shield(run)

    async def _call(self, worker: Worker, texts: list[str], documents: bool) -> list[bytes]:
        try:
            self._check()
            vectors = await worker.call((texts, documents), list[bytes])
        except NoModel:
            raise
        except EpigraphError as error:
            failure = f"the embedding model {self.model!r} is not at hand: {error}"
            if failure != self.failure:
                logger.warning("%s", failure)
            self.failure, self._retry_at = failure, monotonic() + RETRY_SECS
            await worker.close()
            raise NoModel(failure) from None
        finally:
            del self._run_began[worker]
            self._turns[worker].release()
        self.failure = None
        return vectors

    def _check(self) -> None:
        if self.model is None or monotonic() < self._retry_at:
            raise NoModel(self.failure or "the embedding model is set to none")
