"""The daemon's side of the similarity worker, which all of a shard's taxonomies share."""

import asyncio
from itertools import count
from typing import Any

from ...concurrency.tasks import Tasks
from ...concurrency.worker import Worker
from ...runtime.feature import Feature
from .matching.messages import Question


class Matcher(Feature):
    def __init__(self, tasks: Tasks) -> None:
        self.spaces = count()
        self.dropped: list[int] = []
        self._worker = Worker(f"{__package__}.matching")
        self.start = tasks.background

    async def ask(self, question: Question, result_type: Any) -> Any:
        """Shielded, as a cancelled call would kill the worker, and all that it has learned."""
        dropped, self.dropped[:] = self.dropped.copy(), []
        return await asyncio.shield(self.start(self._worker.call((dropped, question), result_type)))

    async def close(self) -> None:
        await self._worker.close()
