"""A graph as the entities and relations of MCP's memory server, shared with other writers.

Reads are answered from a copy, which first takes in whatever the daemon has acknowledged. A write
is planned on that copy and sent as one batch, which the daemon refuses if what the plan rests on
has changed; then it is planned again. One call at a time may use a `Memory`.
"""

import random
from collections.abc import Callable
from datetime import datetime
from time import monotonic
from typing import Any, TypeVar

from ...shared.contracts import graphs as ops
from ...shared.contracts.events import Edit, ExpectNode, Purge
from ...shared.contracts.feeds import ReadEvents
from ...shared.contracts.records import Written
from ...shared.entities.draft import Draft
from ...shared.entities.view import MemoryView
from ...shared.errors import Conflict
from ...shared.limits import MAX_PAGE_ITEMS
from .batch import stage
from .contents import read_contents
from .elements import GraphHandle

R = TypeVar("R")

_STRICT_ATTEMPTS = 8  # then a write stops asking that all of a busy graph hold still for it
_PAUSE_SECS = 0.001  # the most for each refusal so far; rivals that pause at random fall apart


class Memory:
    def __init__(self, graph: GraphHandle[Any]) -> None:
        self._router, self._link, self._name = graph._router, graph._link, graph.name
        self._view = MemoryView()
        self._version = 0
        self._time: datetime | None = None  # that version's, to tell a restored graph's from it

    async def view(self) -> MemoryView:
        """With every write that was acknowledged before this call. Good until the next call."""
        info = await self._link.call(ops.DescribeGraph(self._name))
        if info is None:
            self._view, self._version, self._time = MemoryView(), 0, None
        elif (info.version, info.updated_at) != (self._version, self._time):
            worth_replaying = info.version - self._version <= info.nodes + info.edges
            if not (self._version and worth_replaying and await self._replay(info.version)):
                contents = await read_contents(self._router, self._name, with_vectors=False)
                self._view = MemoryView(contents.nodes, contents.edges)
                self._version = contents.version
                self._time = info.updated_at if info.version == contents.version else None
        return self._view

    async def change(
        self, plan: Callable[[Draft], R], cause: str | None = None
    ) -> tuple[R, Written]:
        """Apply what `plan` drafts, all or nothing. It may be called more than once."""
        deadline = monotonic() + self._router.timeout
        view, refusals = await self.view(), 0
        while True:
            draft = Draft(view, may_rely_on_edges=refusals < _STRICT_ATTEMPTS)
            result, version = plan(draft), self._version
            if not draft.edits:
                return result, Written(version, False)
            try:
                return result, await self._send(draft, cause)
            except Conflict:
                await self._router.sleep(random.uniform(0, refusals * _PAUSE_SECS))
                view, refusals = await self.view(), refusals + 1
                if self._version == version or monotonic() > deadline:
                    raise  # no rival caused it, or they never pause

    async def _send(self, draft: Draft, cause: str | None) -> Written:
        edits: list[Edit] = [*draft.edits]
        # A graph that does not exist may have any version, and has no edges to rely on.
        whole = self._version if draft.relies_on_edges and self._version else None
        if whole is None:
            known = self._view.nodes
            edits += [ExpectNode(id, self._version if id in known else 0) for id in draft.consulted]
        upload, parts, last = await stage(self._link, self._name, edits)
        return await self._link.call(ops.ApplyBatch(self._name, last, whole, upload, parts), cause)

    async def _replay(self, until: int) -> bool:
        """False if the log does not lead from the copy to that version."""
        if until < self._version:
            return False
        after = self._version - 1  # the event that the copy ends with must still be the same
        while after < until:
            limit = min(until - after, MAX_PAGE_ITEMS)
            events = (await self._link.call(ReadEvents(self._name, after, limit=limit))).items
            if not events or events[-1].version != after + len(events):
                return False
            for event in events:
                if event.version == self._version:
                    if self._time not in (None, event.time):
                        return False
                elif Purge in map(type, event.changes):  # which erases from earlier events
                    return False
                else:
                    self._view.apply(event.changes)
                self._version, self._time = event.version, event.time
            after = self._version
        return True
