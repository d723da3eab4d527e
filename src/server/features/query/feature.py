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
_LEAST_MB = 32  # what other threads allocate is charged too, and must not stop a small query
_PLANS_SHARE_OF_MEMORY = 0.04
_PLAN_BYTES_PER_CHAR = 100
_ANSWERS_SHARE_OF_MEMORY = 1 / 16
_RECALL_SECS = 600
_ENTRY_BYTES = 512
_KEPT_SCHEMAS = 16


class MemoryAccounts:
    """Limits the memory that running queries take together.

    A query is charged with the growth of the process during its turns. That covers every kind of
    value, and costs nothing for a query that ends in its first turn.
    """

    def __init__(self, limit_bytes: float) -> None:
        self._limit_bytes = limit_bytes
        self._charged: dict[object, int] = {}

    @cached_property
    def _process(self) -> Any:
        import psutil

        return psutil.Process()

    @contextmanager
    def charging(self, query: object) -> Iterator[None]:
        """Charges a query for one turn. Raises if all are past the limit and it has taken most."""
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
        """Allows each agent one query at a time that runs on a copy of its graph."""
        room = int(settings.memory_mb * MIB * _ANSWERS_SHARE_OF_MEMORY)
        self.answers: TTLCache[tuple[str, int, str], bytes] = TTLCache(
            room, _RECALL_SECS, getsizeof=lambda it: min(len(it) + _ENTRY_BYTES, room)
        )
        """The packed answers of recent writes, by graph, version and agent."""
        self.schemas: LRUCache[tuple[str, int, bytes], Schema] = LRUCache(_KEPT_SCHEMAS)
        """Recent schemas, by graph, version and hash, because each takes a scan of the graph."""
        self._compiler: Any = None

    async def compiler(self) -> Any:
        """Returns `compiler.plan`. It is imported in a thread, as building the parser is slow."""
        if self._compiler is None:
            await asyncio.to_thread(import_module, "psutil")  # for `memory`
            self._compiler = await asyncio.to_thread(import_module, ".compiler.plan", __package__)
        return self._compiler

    async def erase(self, graph: str, nodes: set[str] | None) -> None:
        self.schemas.clear()
        self.plans.clear()  # the text of a query may hold what it wrote
        for key in [key for key in self.answers if key[0] == graph]:
            self.answers.pop(key, None)
