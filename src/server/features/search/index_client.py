"""Keeps the index process's copies of graphs in step with their logs.

- Only what is committed is sent: a frozen graph's copy, and then each commit to it.
- A question is put after all that was committed to its graphs before it was asked.
- The index holds nothing that cannot be made again. A graph that is written faster than it is
  indexed is forgotten, and copied again by its next search; so is everything if the process dies.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Set
from contextlib import suppress

from msgspec import Raw

from ....shared.contracts.events import Event
from ....shared.errors import EpigraphError
from ....shared.limits import MIB
from ....shared.properties import pack
from ...concurrency.worker import Worker
from ...runtime.core import Core
from .copying import changes_of, copy_of, dates_of
from .messages import VECTORS_FILE, Erase, Forgotten, Question, Reply, Rescoped, Unscoped
from .outbox import Outbox

logger = logging.getLogger(__name__)

_MAX_UNSENT_BYTES = 64 * MIB
_MAX_COMMIT_CHANGES = 20_000  # weighing a commit is one step on the event loop
_CHANGE_BYTES = 200  # what a change counts for, besides its content
_GRAPHS_AT_ONCE = 16
_LINGER_SECS = 0.05  # lets a run of writes share one exchange


class IndexLost(EpigraphError):
    """The index process has ended. A new client starts another."""


class IndexClient:
    def __init__(self, core: Core, model: str | None, on_unembedded: Callable[[], None]) -> None:
        self.file = core.settings.data_folder / VECTORS_FILE
        self.estimated_bytes = 0
        self.lost = False
        self._core = core
        self._on_unembedded = on_unembedded
        self._worker = Worker(f"{__package__}.index", str(self.file), model or "")
        self._sequence = 0
        self._turn = asyncio.Lock()
        self._holders: Counter[str] = Counter()
        self._uncopied: set[str] = set()
        self._undated: dict[str, object] = {}  # each copy has its own token
        self._notices: list[Rescoped | Unscoped] = []
        self._outbox = Outbox()
        self._last_supplied = 0  # the parcel of the latest copy or dates
        self._sending: asyncio.Task[None] | None = None

    @property
    def idle(self) -> bool:
        return not (self._outbox.graphs or self._turn.locked())

    def rescope(self, scope: int, added: list[str], removed: list[str]) -> None:
        self._notices.append(Rescoped(scope, added, removed))
        self._uncopied.update(name for name in added if name not in self._holders)
        self._holders.update(added)
        for name in removed:
            self._holders[name] -= 1
            if not self._holders[name]:
                del self._holders[name]
                self._uncopied.discard(name)
                self._forget(name)

    def unscope(self, scope: int) -> None:
        """The scope must have no graphs left."""
        self._notices.append(Unscoped(scope))

    def observe(self, name: str, events: list[Event]) -> None:
        if name not in self._holders or name in self._uncopied:
            return
        size = _weight(events)
        if self._outbox.size + size > _MAX_UNSENT_BYTES:
            self._uncopied.add(name)
            self._forget(name)
        else:
            self._post(name, changes_of(events), size)

    async def ask(
        self,
        question: Question,
        graphs: Set[str] = frozenset(),
        confirm: Callable[[], None] = lambda: None,
        dated: bool = False,
    ) -> Raw:
        """`confirm` runs in the same step as the question is sent, and may raise to prevent it."""
        up_to = self._outbox.posted
        while True:
            if lacking := self._lacking(graphs, dated):
                for start in range(0, len(lacking), _GRAPHS_AT_ONCE):
                    some = lacking[start : start + _GRAPHS_AT_ONCE]
                    await asyncio.gather(*(self._supply(name, dated) for name in some))
                    await self._flush({*some})
            await self._turn.acquire()
            try:
                confirm()
                ready = not self._lacking(graphs, dated)
            except BaseException:
                self._turn.release()
                raise
            up_to = max(up_to, self._last_supplied)  # another question may have asked for it
            updates, last = self._outbox.take(self._outbox.graphs & graphs, up_to)
            answer = await self._exchange(updates, question if ready and last else None)
            if ready and last:
                return answer

    async def erase(self, graph: str, question: Erase) -> None:
        if question.nodes is None and graph in self._holders:
            self._uncopied.add(graph)  # it may have left this shard, which no event tells
            self._forget(graph)
        await self._flush({graph})
        await self.ask(question)

    async def close(self) -> None:
        self.lost = True
        await self._worker.close()

    def _lacking(self, graphs: Set[str], dated: bool) -> list[str]:
        lacking = self._uncopied & graphs
        return [*(lacking | (self._undated.keys() & graphs) if dated else lacking)]

    async def _supply(self, name: str, dated: bool) -> None:
        if name in self._uncopied:
            async with self._core.graphs.frozen(name) as loaded:
                if name in self._uncopied:
                    updates = await copy_of(name, loaded.graph)
                    if name in self._uncopied:
                        self._uncopied.remove(name)
                        self._undated[name] = object()
                        self._post(name, updates)
                        self._last_supplied = self._outbox.posted
        if dated and (copy := self._undated.get(name)):
            dates = await dates_of(self._core.store, name)
            if self._undated.get(name) is copy:
                del self._undated[name]
                self._post(name, [dates])
                self._last_supplied = self._outbox.posted

    def _forget(self, name: str) -> None:
        self._undated.pop(name, None)
        self._outbox.cancel(name)
        self._post(name, [pack(Forgotten(name))])

    def _post(self, name: str, updates: Iterable[bytes], size: int = 0) -> None:
        self._outbox.post(name, updates, size)
        if self._sending is None:
            self._sending = asyncio.create_task(self._send_in_background())

    async def _send_in_background(self) -> None:
        with suppress(IndexLost):
            while self._outbox.graphs:
                await asyncio.sleep(_LINGER_SECS)
                await self._flush({*self._outbox.graphs})
            self._sending = None

    async def _flush(self, graphs: Set[str]) -> None:
        up_to, last = self._outbox.posted, False
        while not last:
            await self._turn.acquire()
            updates, last = self._outbox.take(self._outbox.graphs & graphs, up_to)
            await self._exchange(updates, None)

    def _exchange(self, updates: list[Raw], question: Question | None) -> Awaitable[Raw]:
        """Takes over the turn. It outlives a caller who gives up, which would kill the process."""
        notices, self._notices = self._notices, []
        exchange = asyncio.create_task(self._call((self._sequence, [*notices, *updates], question)))
        exchange.add_done_callback(lambda done: done.cancelled() or done.exception())
        self._sequence += 1
        return asyncio.shield(exchange)

    async def _call(self, exchange: object) -> Raw:
        try:
            if self.lost:
                raise IndexLost("the search index was closed: try again")
            reply = await self._worker.call(exchange, Reply)
        except EpigraphError as error:
            if type(error) is not EpigraphError:
                raise  # a refusal of the question, which came after the updates
            if not self.lost:
                logger.warning("the search index is lost, and will be built again: %s", error)
                await self.close()
            raise IndexLost(f"the search index failed: {error}") from None
        finally:
            self._turn.release()
        self.estimated_bytes = reply.estimated_bytes
        if reply.unembedded:
            self._on_unembedded()
        return reply.answer


def _weight(events: list[Event]) -> int:
    if sum(len(event.changes) for event in events) > _MAX_COMMIT_CHANGES:
        return _MAX_UNSENT_BYTES + 1
    return sum(
        _CHANGE_BYTES + len(getattr(change, "packed", None) or getattr(change, "vector", b""))
        for event in events
        for change in event.changes
    )
