"""The connection to the index process.

Everything that the process holds can be made again. So after a failure this client is given up, and
a new one starts another process.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from math import inf
from typing import Any

from msgspec import Raw, json, msgpack

from ....shared.errors import EpigraphError
from ...runtime.core import Core
from ...runtime.feature import Feature
from ...runtime.search_rules import SearchRules
from .protocol import IndexRequest, Notice, Reply

logger = logging.getLogger(__name__)

_STUCK_SECS = 120  # many times what the longest request takes on a million nodes


class IndexLost(EpigraphError):
    """The index process has ended."""


class IndexClient:
    def __init__(self, core: Core, model: str | None, on_reply: Callable[[Reply], None]) -> None:
        self.lost = False
        self.notices: list[Notice] = []
        """These are sent along with the next request."""
        self._tasks = core.tasks
        self._on_reply = on_reply
        rules = SearchRules.joined(feature.search_rules for feature in core.features.all(Feature))
        arguments = str(core.settings.data_folder), model or "", json.encode(rules).decode()
        self._worker = core.memory.worker(
            f"{__package__}.index",
            *arguments,
            str(core.settings.memory_mb),
            keep_secs=inf,  # `Indexing` ends it, once it has saved
        )
        self._sequence = 0
        self._turn = asyncio.Lock()

    @property
    def idle(self) -> bool:
        return not self._turn.locked()

    async def ask(
        self,
        request: IndexRequest | None,
        attachments: Sequence[bytes] = (),
        confirm: Callable[[], None] = lambda: None,
    ) -> Raw:
        """Sends a request and returns its packed answer.

        `confirm` runs in the same step of the event loop as the sending, and may raise to prevent
        it.
        """
        await self._turn.acquire()
        try:
            confirm()
        except BaseException:
            self._turn.release()
            raise
        return await self._exchange(request, attachments)

    async def ask_for(
        self, kind: Any, request: IndexRequest, attachments: Sequence[bytes] = ()
    ) -> Any:
        return msgpack.decode(await self.ask(request, attachments), type=kind)

    async def close(self) -> None:
        self.lost = True
        await self._worker.close()

    def _exchange(
        self, request: IndexRequest | None, attachments: Sequence[bytes]
    ) -> Awaitable[Raw]:
        """Starts the exchange, and releases the lock when it ends.

        Cancelling a call would kill the process, so the exchange outlives its caller.
        """
        exchange, self.notices = (self._sequence, self.notices, request), []
        self._sequence += 1
        return asyncio.shield(self._tasks.spawn(self._call(exchange, attachments)))

    async def _call(self, exchange: object, attachments: Sequence[bytes]) -> Raw:
        try:
            if self.lost:
                raise IndexLost("the search index was closed: try again")
            async with asyncio.timeout(_STUCK_SECS):
                reply = await self._worker.call(exchange, Reply, attachments)
        except (EpigraphError, TimeoutError) as error:
            if type(error) not in (EpigraphError, TimeoutError):
                raise  # the process refused the request, but has applied the notices
            cause = str(error) or "its process stopped answering"
            if not self.lost:
                logger.warning("the search index is lost, and will be built again: %s", cause)
                await self.close()
            raise IndexLost(f"the search index failed: {cause}") from None
        finally:
            self._turn.release()
        self._on_reply(reply)
        return reply.answer
