"""A call on its way through the daemon, and the table of each operation's handler.

A handler runs after the gate has admitted its call, and its result or error becomes the reply.
There are two kinds:

- A plain function runs in one step of the event loop. It may raise `NotYet` before it has written
  anything, and is then run again later.
- A coroutine runs as a task, so other calls may change the graph whenever it awaits. It must look
  at the graph only straight after `ready()` or inside `frozen()`, and not await after a write.
"""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar, get_origin, get_type_hints

from ...shared.contracts.base import Request
from ...shared.contracts.events import Change, Edit, Mark
from ...shared.contracts.records import Written
from ..concurrency.steps import Steps
from ..concurrency.waiting import when_ready
from ..graph.model import Graph
from ..graph.planning import Plan
from ..store.loaded_graph import Author, LoadedGraph
from .caller import Caller
from .core import Core

Handler = TypeVar("Handler", bound=Callable[..., Any])
F = TypeVar("F")

_MANY_CHANGES = 256

HANDLERS: dict[type[Request[Any]], Callable[["Call", Any], Any]] = {}
"""The handler of each operation. `process.features.load_features` fills it."""


def handler(function: Handler) -> Handler:
    """Mark a function as the handler of the operation that is its `request` parameter's type.

    If that type is a base class, it handles each subclass that has no handler of its own. It is
    called only if its module is listed in the `Plugin` of a feature that the daemon runs.
    """
    request_type = get_type_hints(function)["request"]
    vars(function)["handles"] = get_origin(request_type) or request_type
    return function


class WriteCheck:
    """A feature's rule for every write to the graphs that have a certain metadata key."""

    metadata_key: str

    def check(self, call: "Call", changes: Sequence[Change]) -> None:
        """Raise if the call may not make these changes. A large write is checked in slices."""

    def check_outcome(self, call: "Call", changes: Sequence[Change]) -> Iterator[None]:
        """Raise if the graph may not be left as all of a write's changes would leave it.

        It yields wherever it can pause.
        """
        return iter(())


class Call(Author):
    """One request from one agent, with all that its handler needs."""

    account: str
    """The registered agent whose limits the call counts against. Its sessions share them."""
    core: Core
    caller: Caller
    request: Request[Any]
    size: int
    """The request's size on the wire, in bytes."""
    loaded: LoadedGraph = None  # type: ignore[assignment]  # the gate sets it

    @property
    def graph(self) -> Graph:
        return self.loaded.graph

    def feature(self, kind: type[F]) -> F:
        """Return the daemon's instance of a `Feature` class."""
        return self.core.features[kind]

    def answer(self, result: object) -> None:
        self.caller.reply(self, result)

    def edit(self, edits: Iterable[Edit]) -> Written:
        """Check some edits, and write them to the call's graph as one event."""
        return self.write(Plan(self.loaded.graph).add(edits).changes)

    def write(self, changes: list[Change], result: object = None) -> Written:
        """Write changes to the call's graph as one event.

        If the handler will return something other than this method's `Written`, it passes that as
        `result`. The log stores it, to answer the request if it is resent after a lost reply. A
        purge cannot reach it, so it must not contain users' content.
        """
        loaded = self.loaded
        self.vet(changes)
        changed = loaded.write(self, changes, result)
        if changed:
            self.core.journal.enlist(loaded)
        return Written(loaded.graph.version, changed)

    def write_batch(self, changes: list[Change]) -> Written:
        """Like `write`, for a handler that returns the result and does not read the graph again.

        Many changes may then be applied just after the answer, which makes a bulk load faster.
        """
        loaded, journal = self.loaded, self.core.journal
        # Only one write in a commit may be applied late, or together they could stall the loop.
        if len(changes) < _MANY_CHANGES or not journal.is_idle:
            return self.write(changes)
        self.vet(changes)
        if changed := loaded.write_ahead(self, changes):
            journal.enlist(loaded)
        return Written(loaded.graph.version, changed)

    def overwrite(self, marks: list[Mark]) -> Written:
        """Set metadata entries durably without an event, for state that needs no history.

        They are read from `graph.metadata` like any other, and a later `write` may set the same
        keys. The graph's version does not change, followers and `on_commit` are not told, and a
        resent request runs again. A purge cannot reach the values, so they must not contain users'
        content.
        """
        if changed := self.loaded.overwrite(marks):
            self.core.journal.enlist(self.loaded)
        return Written(self.graph.version, changed)

    def vet(self, changes: list[Change], is_whole: bool = True) -> None:
        """Raise if changes break a feature's rules for the graph, or exceed a quota.

        A write that is vetted in slices must run `vet_outcome` after the last.
        """
        core, loaded = self.core, self.loaded
        for rule in core.features.all(WriteCheck):
            if rule.metadata_key in loaded.graph.metadata:
                rule.check(self, changes)
                for _ in rule.check_outcome(self, changes) if is_whole else ():
                    pass
        quotas = core.quotas
        if loaded.parent or loaded.name in quotas.totals or loaded.counted_bytes > quotas.max_bytes:
            quotas.check_growth(self, changes)
        if core.disk_reserve.in_force:
            core.disk_reserve.charge(self, changes)

    def vet_outcome(self, changes: list[Change]) -> Steps[None]:
        for rule in self.core.features.all(WriteCheck):
            if rule.metadata_key in self.graph.metadata:
                yield from rule.check_outcome(self, changes)

    async def ready(self) -> Graph:
        """Wait until the graph can be used, check the caller's access again, and return it."""
        await when_ready(lambda: self.core.gate.admit(self))
        return self.graph

    @asynccontextmanager
    async def frozen(self) -> AsyncIterator[Graph]:
        """Hold back all other writes to the graph, so that it stays the same across awaits."""
        async with self.core.graphs.frozen(self.request.graph) as loaded:
            await when_ready(lambda: self.core.gate.authorize(self.agent, self.request))
            self.loaded = loaded
            yield loaded.graph
