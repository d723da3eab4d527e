"""A request on its way through the daemon, and the table of the functions that handle each kind.

A handler runs only after the gate has admitted its call, and its result or error is the reply.
A plain function is one step on the event loop, and may raise `NotYet` before it writes. One that
returns a coroutine runs as a task; other calls run whenever it awaits, so it looks at the graph
only straight after `ready()` or inside `frozen()`, and does not await once it has written.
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
    core: Core
    caller: Caller
    request: Request[Any]
    size: int
    """Its bytes on the wire."""
    loaded: LoadedGraph = None  # type: ignore[assignment]  # the gate sets it

    @property
    def graph(self) -> Graph:
        return self.loaded.graph

    def feature(self, kind: type[F]) -> F:
        return self.core.features[kind]

    def answer(self, result: object) -> None:
        self.caller.reply(self, result)

    def edit(self, edits: Iterable[Edit]) -> Written:
        return self.write(Plan(self.loaded.graph).add(edits).changes)

    def write(self, changes: list[Change], result: object = None) -> Written:
        """Write one event. A handler that returns anything but this passes it as `result`, which
        is stored for a resend of the request to get; it must hold none of users' content."""
        loaded = self.loaded
        self.vet(changes)
        changed = loaded.write(self, changes, result)
        if changed:
            self.core.journal.enlist(loaded)
        return Written(loaded.graph.version, changed)

    def overwrite(self, marks: list[Mark]) -> Written:
        """Set marks in place, for state that changes often and needs no history.

        They are as durable as a write, and are read from `graph.metadata` like any other. But there
        is no event, so the version stays, and followers and `on_commit` hear nothing. A resent
        request runs again. A later `write` may set or remove the same keys. Their bytes are out
        of a purge's reach, so they must hold none of users' content.
        """
        if changed := self.loaded.overwrite(marks):
            self.core.journal.enlist(self.loaded)
        return Written(self.graph.version, changed)

    def vet(self, changes: list[Change], is_whole: bool = True) -> None:
        """Refuse changes that would get round the graph's own rules, or past a quota.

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
        """Pass the gate again, as rights and loaded graphs may have changed during a wait."""
        await when_ready(lambda: self.core.gate.admit(self))
        return self.graph

    @asynccontextmanager
    async def frozen(self) -> AsyncIterator[Graph]:
        async with self.core.graphs.frozen(self.request.graph) as loaded:
            await when_ready(lambda: self.core.gate.authorize(self.agent, self.request))
            self.loaded = loaded
            yield loaded.graph
