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
from .encoding import Encoding

logger = logging.getLogger(__name__)

RETRY_SECS = 60
"""After the model fails to load, callers are told so at once for this long."""

_TEXTS_PER_RUN = 256
_MIN_BULK_THREADS = 2

_Job = tuple[list[str], bool, bool]
"""The arguments of the worker's `Model.encode`."""


class NoModel(EpigraphError):
    """The model is turned off, or has failed to load."""


class Embedder(Feature):
    """Turns texts into vectors. Its methods raise `NoModel` if there is no model to use."""

    def __init__(self, settings: Settings, tasks: Tasks, memory: MemoryBudget) -> None:
        model = settings.embedding_model
        self.model = None if model.lower() == "none" else model
        self.failure: str | None = None
        self._tasks = tasks
        self._retry_at = 0.0
        module, threads = f"{__package__}.model", max(_MIN_BULK_THREADS, (os.cpu_count() or 1) // 2)
        self._queries = memory.worker(module, model, "1", keep_secs=LONG_IDLE_SECS)
        self._bulk = memory.worker(module, model, str(threads))
        self._locks = {self._queries: asyncio.Lock(), self._bulk: asyncio.Lock()}
        self._run_began: dict[Worker, float] = {}

    async def embed(self, text: str) -> bytes:
        """Returns a packed unit vector for a text that a caller waits for."""
        return (await self._run(self._queries, ([text], False, False)))[0].vector

    async def encode_query(self, text: str, timeout: float) -> Encoding | None:
        """Returns a query's vector and tokens, or None if the model is still loading.

        The timeout counts from when the load began, so that later callers do not all wait again.
        """
        if began := self._run_began.get(self._queries):
            timeout -= monotonic() - began
            if timeout <= 0:
                return None
        try:
            async with asyncio.timeout(timeout):
                return (await self._run(self._queries, ([text], False, True)))[0]
        except TimeoutError:
            return None

    async def embed_in_bulk(self, texts: list[str], *, documents: bool = False) -> list[bytes]:
        """Returns a packed unit vector for each text.

        `documents` says that queries will search these texts, which some models need to know.
        """
        return [it.vector for it in await self._run_in_bulk(texts, documents, False)]

    async def encode_documents(self, texts: list[str]) -> list[Encoding]:
        """Returns the vector and the tokens of each text that queries will search."""
        return await self._run_in_bulk(texts, True, True)

    def problem(self) -> str | None:
        return self.failure

    async def close(self) -> None:
        for worker in self._locks:
            await worker.close()

    async def _run_in_bulk(self, texts: list[str], documents: bool, tokens: bool) -> list[Encoding]:
        encodings = []
        for start in range(0, len(texts), _TEXTS_PER_RUN):
            job = texts[start : start + _TEXTS_PER_RUN], documents, tokens
            encodings += await self._run(self._bulk, job)
        return encodings

    async def _run(self, worker: Worker, job: _Job) -> list[Encoding]:
        self._check()
        await self._locks[worker].acquire()
        self._run_began[worker] = monotonic()
        # Cancelling a call kills the worker, even while it loads, so the run outlives its caller.
        run = self._tasks.background(self._call(worker, job))
        run.add_done_callback(lambda _: run.cancelled() or run.exception())
        return await asyncio.shield(run)

    async def _call(self, worker: Worker, job: _Job) -> list[Encoding]:
        try:
            self._check()
            encodings = await worker.call(job, list[Encoding])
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
            self._locks[worker].release()
        self.failure = None
        return encodings

    def _check(self) -> None:
        if self.model is None or monotonic() < self._retry_at:
            raise NoModel(self.failure or "the embedding model is set to none")
