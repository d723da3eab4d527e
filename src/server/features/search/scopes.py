"""The sets of graphs that callers search. A graph is indexed for as long as a scope holds it.

The scope of all that an agent may read is listed once. After that a commit that creates a graph
or changes its grants has that one graph checked again, and a change to the directory all of them.
"""

import asyncio
from collections.abc import Iterable
from functools import partial
from itertools import filterfalse
from time import monotonic

from ....shared.contracts.base import Access
from ....shared.contracts.events import Event, Mark
from ....shared.errors import AccessDenied, InvalidRequest
from ....shared.limits import SLICE_ITEMS
from ....shared.names import INTERNAL_KINDS, is_user_memory, parse_graph_name
from ...concurrency.steps import pause
from ...concurrency.waiting import when_ready
from ...graph.model import EXISTS, GRANT_PREFIX
from ...runtime import access_log
from ...runtime.call import Call
from ..directory.grants import readable_graphs
from .following import Follower

_GRAPHS_PER_STEP = 256


class Outdated(Exception):
    """The scope must be refreshed before a request is sent."""


class Scope:
    """Graphs that were given by name. Callers who name the same ones share it."""

    def __init__(self, number: int, follower: Follower) -> None:
        self.number = number
        self.graphs: set[str] = set()
        self.users = 0
        self.used_at = monotonic()
        self._follower = follower

    async def refresh(self, call: Call, named: list[str] | None) -> None:
        self.add(named or ())

    def add(self, names: Iterable[str]) -> None:
        self._change([*{*names} - self.graphs], [])

    def confirm(self, call: Call) -> None:
        """Raises unless the caller may read every graph of the scope at this moment."""
        check_readable(call, self.graphs)

    async def close(self) -> None:
        await self._change_in_steps([], [*self.graphs])
        self._follower.unscope(self.number)

    def _change(self, added: list[str], removed: list[str]) -> None:
        if added or removed:
            self.graphs.update(added)
            self.graphs.difference_update(removed)
            self._follower.rescope(self.number, added, removed)

    async def _change_in_steps(self, added: list[str], removed: list[str]) -> None:
        for start in range(0, max(len(added), len(removed)), _GRAPHS_PER_STEP):
            step = slice(start, start + _GRAPHS_PER_STEP)
            self._change(added[step], removed[step])
            await pause()


class AgentScope(Scope):
    """All the graphs that one agent may read, except users' memories, which must be named."""

    def __init__(self, number: int, follower: Follower) -> None:
        super().__init__(number, follower)
        self._listed = False
        self._unchecked: set[str] = set()
        self._refreshing = asyncio.Lock()

    def recheck(self, name: str) -> None:
        """Has access to a graph checked again before the next search."""
        if not is_user_memory(name):
            self._unchecked.add(name)
        if len(self._unchecked) > SLICE_ITEMS:
            self.recheck_all()

    def recheck_all(self) -> None:
        self._listed = False
        self._unchecked.clear()

    async def refresh(self, call: Call, named: list[str] | None) -> None:
        async with self._refreshing:
            try:
                if not self._listed:
                    self._listed = True  # unless something changes meanwhile
                    await self._list(call)
                for name in [*self._unchecked]:
                    readable = await when_ready(partial(_is_listed, call, name))
                    self._unchecked.discard(name)
                    if readable != (name in self.graphs):
                        self._change(*(([name], []) if readable else ([], [name])))
                    await pause()
            except BaseException:
                self.recheck_all()
                raise

    def confirm(self, call: Call) -> None:
        if not self._listed or self._refreshing.locked():
            raise Outdated
        # A graph that has become readable since the call began is added by the next call.
        unchecked = self._unchecked & self.graphs
        self._change([], [name for name in unchecked if not _is_listed(call, name)])

    async def _list(self, call: Call) -> None:
        readable: set[str] = set()
        cursor: str | None = ""
        while cursor is not None:
            page = await readable_graphs(call, "", SLICE_ITEMS, cursor)
            readable.update(filterfalse(is_user_memory, page.items))
            cursor = page.cursor
        await self._change_in_steps([*readable - self.graphs], [*self.graphs - readable])


def changes_access(events: list[Event]) -> bool:
    """Returns whether a commit may create or delete a graph, or change its grants.

    For a commit that is too long to look through, it returns True.
    """
    if sum(len(event.changes) for event in events) > SLICE_ITEMS:
        return True
    return any(
        type(change) is Mark and (change.key == EXISTS or change.key.startswith(GRANT_PREFIX))
        for event in events
        for change in event.changes
    )


def check_readable(call: Call, names: Iterable[str]) -> None:
    for name in names:
        if not _may_read(call, name):
            access_log.denied(call.agent, "search", name)
            raise AccessDenied(
                f"{call.agent} may not search {name!r}:"
                " that needs read access, which its owner can give"
            )
        if name.startswith("__") and parse_graph_name(name).kind in INTERNAL_KINDS:
            raise InvalidRequest(f"{name!r} is the daemon's own, and cannot be searched")


def _is_listed(call: Call, name: str) -> bool:
    return _may_read(call, name) and call.core.gate.is_listed(call.agent, name)


def _may_read(call: Call, name: str) -> bool:
    """Returns whether committed grants let the caller read a graph.

    Raises `NotYet` while they may be changing.
    """
    gate = call.core.gate
    if gate.by_role(call.agent, name)[0] >= Access.READ:
        return True
    if loaded := call.core.graphs.peek(name):
        loaded.check_readable()
    return gate.may_read(call.agent, name)
