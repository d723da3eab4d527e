"""What queries share: their plans, their memory, and the answers of recent writes."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from cachetools import LRUCache, TTLCache

from ....shared.contracts.query import Schema
from ....shared.errors import LimitExceeded
from ....shared.limits import MIB
from ....shared.settings import Settings
from ...concurrency.scheduler import KeyedSemaphore
from ...runtime.feature import Feature

if TYPE_CHECKING:
    from .compiler.plan import Plan

_SHARE_OF_MEMORY = 0.25
_LEAST_MB = 32  # other threads' buffers are charged too, and must not be enough to stop a query
_PLANS_SHARE_OF_MEMORY = 0.04
_PLAN_BYTES_PER_CHAR = 100
_ANSWERS_SHARE_OF_MEMORY = 1 / 16
_RECALL_SECS = 600
_ENTRY_BYTES = 512
_KEPT_SCHEMAS = 16


class MemoryAccounts:
    """A query is charged with what the process grows by during its turns. No kind of value can
    escape that, and a query that ends in one turn pays nothing for it."""

    def __init__(self, limit_bytes: float) -> None:
        self._limit_bytes = limit_bytes
        self._charged: dict[object, int] = {}

    @cached_property
    def _process(self) -> Any:
        import psutil

        return psutil.Process()

    @contextmanager
    def charging(self, query: object) -> Iterator[None]:
        """Once all together are past the limit, the one that has taken most is stopped."""
        before = self._process.memory_info().rss
        yield
        charged = self._charged
        charged[query] = max(charged.get(query, 0) + self._process.memory_info().rss - before, 0)
        if sum(charged.values()) > self._limit_bytes and charged[query] == max(charged.values()):
            raise LimitExceeded(
                f"queries may take {self._limit_bytes / MIB:.0f} MB together, and this one took"
                " most: have it sort, collect or write less, or raise graph_service_memory_mb"
            )

    def release(self, query: object) -> None:
        self._charged.pop(query, None)


class Queries(Feature):
    def __init__(self, settings: Settings) -> None:
        chars = int(settings.memory_mb * MIB * _PLANS_SHARE_OF_MEMORY / _PLAN_BYTES_PER_CHAR)
        self.plans: LRUCache[str, Plan] = LRUCache(chars, lambda plan: min(len(plan.text), chars))
        self.memory = MemoryAccounts(max(settings.memory_mb * _SHARE_OF_MEMORY, _LEAST_MB) * MIB)
        self.copies = KeyedSemaphore(1)
        """An agent's queries have one copy of a graph at a time."""
        room = int(settings.memory_mb * MIB * _ANSWERS_SHARE_OF_MEMORY)
        self.answers: TTLCache[tuple[str, int, str], bytes] = TTLCache(
            room, _RECALL_SECS, getsizeof=lambda it: min(len(it) + _ENTRY_BYTES, room)
        )
        """Packed, by graph, version and agent. One that is larger than the cache is kept alone."""
        self.schemas: LRUCache[tuple[str, int, bytes], Schema] = LRUCache(_KEPT_SCHEMAS)
        """By graph, version and hash. Each takes a scan, and a model asks before it queries."""
        self._compiler: Any = None

    async def compiler(self) -> Any:
        """The module `plan`. Importing it builds the parser, which takes a quarter of a second."""
        if self._compiler is None:
            await asyncio.to_thread(import_module, "psutil")  # for `memory`
            self._compiler = await asyncio.to_thread(import_module, ".compiler.plan", __package__)
        return self._compiler

    async def erase(self, graph: str, nodes: set[str] | None) -> None:
        self.schemas.clear()
        self.plans.clear()  # the text of a query may hold what it wrote
        for key in [key for key in self.answers if key[0] == graph]:
            self.answers.pop(key, None)
