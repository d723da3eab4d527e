"""Taking, ending and listing reservations.

Each is a mark of its graph, so it lasts across a restart, and search, export and plain writes never
meet it. A renewal overwrites a second mark, and so does not grow the log. Nothing is written when
a reservation's time is up, its task's claim ends or its agent leaves: readers leave it out,
and the next change removes it.
"""

from collections.abc import Awaitable, Iterable
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from time import monotonic

import msgspec
from msgspec.structs import replace

from ....shared.contracts import reservations as ops
from ....shared.contracts.events import Change, Mark
from ....shared.contracts.reservations import (
    HAS_RESERVATIONS,
    MAX_COMPARING_SECS,
    MAX_RESERVATIONS,
    MAX_RESERVATIONS_PER_AGENT,
    Reservation,
)
from ....shared.errors import Conflict, LimitExceeded
from ....shared.file_patterns import expand, normalize
from ....shared.names import OPERATOR, agent_name
from ...concurrency.steps import Steps
from ...runtime.call import Call, handler
from ...runtime.long_calls import run_steps
from ...store.loaded_graph import Derived
from ..directory.roles import has_left, require_authority, require_worker
from ..intent.stored import held_attempt
from . import globs

_PREFIX = "reservation/"
_RENEWED = "renewed/"  # before a reservation's key, the mark that holds its latest expiry
_NAMED_CONFLICTS = 5
_GLOB_BYTES = 1000
_GLOB_BYTES_PER_CHAR = 70

_Stored = tuple[Reservation, int | None]
"""With the fence of its task's claim."""


class _Globs(Derived):
    """The patterns of a graph's reservations, parsed."""

    def __init__(self) -> None:
        self.parsed: dict[str, globs.Glob] = {}
        self._chars = 0

    @property
    def estimated_bytes(self) -> int:
        return _GLOB_BYTES * len(self.parsed) + _GLOB_BYTES_PER_CHAR * self._chars

    def parse(self, pattern: str) -> globs.Glob:
        if pattern not in self.parsed:
            self.parsed[pattern] = globs.parse(pattern)
            self._chars += len(pattern)
        return self.parsed[pattern]


class _Table:
    """A graph's reservations at one moment, by the keys of their marks."""

    def __init__(self, call: Call) -> None:
        """May raise `NotYet`."""
        self.call = call
        self.now = datetime.now(UTC)
        self.live: dict[str, Reservation] = {}
        self._ended: list[str] = []
        metadata = call.graph.metadata
        holders = {metadata[key][0]["holder"] for key in metadata if key.startswith(_PREFIX)}
        self._departed = {holder for holder in holders if has_left(call, holder)}
        self._deadline = monotonic() + MAX_COMPARING_SECS

    def read(self) -> Steps[None]:
        metadata = self.call.graph.metadata
        for key, value in metadata.items():
            if key.startswith(_PREFIX):
                reservation, fence = msgspec.convert(value, _Stored)
                if renewed := metadata.get(_RENEWED + key):
                    reservation.expires_at = datetime.fromisoformat(renewed)
                if self._is_live(reservation, fence):
                    self.live[key] = reservation
                else:
                    self._ended.append(key)
                yield

    def overlapping(
        self, wanted: dict[str, globs.Glob], candidates: list[Reservation]
    ) -> Steps[list[tuple[str, Reservation]]]:
        """Each candidate that overlaps something wanted, with the first such thing."""
        found, derived = [], self.call.loaded.derived
        known = derived.get(_Globs)
        if not isinstance(known, _Globs) or len(known.parsed) > 2 * len(self.live):
            known = derived[_Globs] = _Globs()  # without those of reservations that have ended
        for reservation in candidates:
            held = known.parse(reservation.pattern)
            for text, glob in wanted.items():
                yield
                if glob.overlaps(held):
                    found.append((text, reservation))
                    break
                if monotonic() > self._deadline:
                    raise LimitExceeded("the patterns take too long to compare: send fewer at once")
        self.call.core.graphs.recount(self.call.loaded)
        return found

    def write(self, taken: dict[str, _Stored], dropped: list[str], result: object) -> None:
        metadata, gone = self.call.graph.metadata, [*self._ended, *dropped]
        changes: list[Change] = [Mark(key, None) for key in gone]
        renewals = (_RENEWED + key for key in {*gone, *taken})
        changes += (Mark(key, None) for key in renewals if key in metadata)
        changes += (Mark(key, [*msgspec.to_builtins(it)]) for key, it in taken.items())
        has_any = bool(taken) or len(dropped) < len(self.live)
        if has_any != (HAS_RESERVATIONS in metadata):
            changes.append(Mark(HAS_RESERVATIONS, has_any or None, indexed=True))
        self.call.write(changes, result)

    def grows_by(self, keys: Iterable[str]) -> bool:
        """Each that has ended makes room, as the same write removes it."""
        return sum(key not in self.live for key in keys) > len(self._ended)

    def is_renewal(self, key: str, new: Reservation) -> bool:
        return key in self.live and replace(self.live[key], expires_at=new.expires_at) == new

    def _is_live(self, reservation: Reservation, fence: int | None) -> bool:
        if reservation.expires_at <= self.now or reservation.holder in self._departed:
            return False
        if reservation.task is None:
            return True
        attempt = held_attempt(self.call.graph, reservation.task, self.now)
        return attempt is not None and attempt.fence == fence


@handler
def reserve(call: Call, request: ops.ReserveFiles) -> datetime | Awaitable[datetime]:
    require_worker(call)
    return run_steps(call, lambda _: _reserve(_Table(call), request))


@handler
def release(call: Call, request: ops.ReleaseFiles) -> int | Awaitable[int]:
    require_worker(call)
    holder = call.agent if request.holder is None else request.holder
    if holder != call.agent:
        require_authority(call, "end another's reservations")
        if holder != OPERATOR:
            call.core.gate.directory().require_known(agent_name(holder))
    return run_steps(call, lambda _: _release(_Table(call), holder, request.patterns))


@handler
def list_reservations(
    call: Call, request: ops.ListReservations
) -> list[Reservation] | Awaitable[list[Reservation]]:
    def steps(table: _Table) -> Steps[list[Reservation]]:
        yield from table.read()
        found = [it for it in table.live.values() if request.holder in (None, it.holder)]
        if request.paths is not None:
            paths = {}
            for path in request.paths:
                paths[path] = globs.literal(normalize(path))
                yield
            found = [it for _, it in (yield from table.overlapping(paths, found))]
        return sorted(found, key=lambda it: (it.pattern, it.holder))

    return run_steps(call, lambda _: steps(_Table(call)))


def _reserve(table: _Table, request: ops.ReserveFiles) -> Steps[datetime]:
    agent, fence = table.call.agent, None
    if request.task is not None:
        attempt = held_attempt(table.call.graph, request.task, table.now)
        if attempt is None or attempt.holder != agent:
            raise Conflict(f"{agent} holds no lease on task {request.task!r}: claim it first")
        fence = attempt.fence
    wanted = {}
    for pattern in expand(request.patterns):
        wanted[pattern] = globs.parse(pattern)
        yield
    yield from table.read()
    others = [it for it in table.live.values() if it.holder != agent]
    rivals = [it for it in others if not (it.shared and request.shared)]
    if conflicts := (yield from table.overlapping(wanted, rivals)):
        raise _conflict(conflicts)

    own = {it.pattern for it in table.live.values() if it.holder == agent} | wanted.keys()
    if len(own) > MAX_RESERVATIONS_PER_AGENT or len(own) + len(others) > MAX_RESERVATIONS:
        raise LimitExceeded(
            f"a graph holds at most {MAX_RESERVATIONS} reservations, {MAX_RESERVATIONS_PER_AGENT}"
            " of one agent: release some, or reserve folders"
        )
    expires_at = table.now + timedelta(seconds=request.lease_secs)
    terms = (request.shared, request.reason, expires_at, request.task)
    taken = {_key(agent, pattern): Reservation(pattern, agent, *terms) for pattern in wanted}
    if all(table.is_renewal(key, it) for key, it in taken.items()):
        table.call.overwrite([Mark(_RENEWED + key, expires_at.isoformat()) for key in taken])
    elif table.grows_by(taken) and table.call.core.quotas.is_full(table.call):
        raise table.call.core.quotas.exceeded(table.call)
    else:
        table.write({key: (it, fence) for key, it in taken.items()}, [], expires_at)
    return expires_at


def _release(table: _Table, holder: str, patterns: list[str] | None) -> Steps[int]:
    named = None if patterns is None else set(expand(patterns))
    yield from table.read()
    dropped = [
        key
        for key, it in table.live.items()
        if it.holder == holder and (named is None or it.pattern in named)
    ]
    if dropped:
        table.write({}, dropped, len(dropped))
    return len(dropped)


def _key(holder: str, pattern: str) -> str:
    """A purge cannot reach an overwritten mark, so its key does not show the pattern."""
    return _PREFIX + sha256(f"{holder}/{pattern}".encode()).hexdigest()[:32]


def _conflict(conflicts: list[tuple[str, Reservation]]) -> Conflict:
    lines = [
        f"{pattern!r} overlaps {it.pattern!r}, which {it.holder} has reserved until"
        f" {it.expires_at.isoformat(timespec='seconds')}" + f" for {it.reason!r}" * bool(it.reason)
        for pattern, it in conflicts[:_NAMED_CONFLICTS]
    ]
    if len(conflicts) > _NAMED_CONFLICTS:
        lines.append(f"and {len(conflicts) - _NAMED_CONFLICTS} more")
    return Conflict("; ".join(lines))
