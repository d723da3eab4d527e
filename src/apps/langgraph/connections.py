"""The store's graph, over one client. Its coroutines serve blocking and async callers alike."""

from collections.abc import Awaitable
from contextlib import suppress
from typing import Any, TypeVar

from ...client.api.client import Client
from ...shared.contracts.base import Request
from ...shared.contracts.events import Edit, ExpectNode
from ...shared.errors import AccessDenied, Conflict, LimitExceeded
from .entries import Entry

R = TypeVar("R")

Amendment = tuple[Entry, list[Edit]]
"""Edits that are right only while the item is as it was read."""


class Shelf:
    def __init__(self, client: Client[Any], graph: str) -> None:
        self.graph = graph
        self._router = client.router
        self.blocking = self._router.blocking
        self._handle = client.graph(graph)
        self.scan = self._handle.scan

    def call(self, request: Request[R]) -> Awaitable[R]:
        """The handle's own methods would need an `await` in one mode and none in the other."""
        return self._router.call(request)

    async def write(self, edits: list[Edit]) -> None:
        """All or nothing."""
        async with self._handle.batch() as batch:
            batch.extend(edits)

    async def put(self, edits: list[Edit]) -> None:
        """As `write`, for edits that depend on nothing."""
        await self.write(edits)

    async def amend(self, amendments: list[Amendment]) -> int:
        """Apply those whose items nobody has written since. Returns how many that was."""
        edits: list[Edit] = []
        for entry, changes in amendments:
            edits += [ExpectNode(entry.id, entry.version), *changes]
        with suppress(Conflict):
            if edits:
                await self.write(edits)
            return len(amendments)
        half = len(amendments) // 2
        return half and await self.amend(amendments[:half]) + await self.amend(amendments[half:])

    async def tidy(self, amendments: list[Amendment]) -> None:
        """As `amend`, for a read's upkeep, which is left undone for want of rights or room."""
        with suppress(AccessDenied, LimitExceeded):
            await self.amend(amendments)

    async def close(self) -> None:
        await self._router.close()
