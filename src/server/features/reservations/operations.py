"""Taking, ending and listing reservations.

Nothing is written when a reservation expires, its task's claim ends or its holder leaves. Readers
work that out each time, and each later change removes a few of the reservations that have ended.
"""

from collections.abc import Awaitable, Callable, Iterable
from datetime import UTC, datetime, timedelta
from functools import partial
from time import monotonic
from typing import Literal, TypeVar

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
from ...runtime.derived import derived, updating
from ...runtime.long_calls import run_steps
from ..directory.roles import require_authority, require_worker
from ..intent import stored as intent
from ..sessions.stored import is_away, session_of
from . import globs
from .index import RENEWED, ReservationIndex, StoredReservation

T = TypeVar("T")

_NAMED_CONFLICTS = 5
_SWEPT_PER_WRITE = 16

State = Literal["live", "dormant", "lost", "ended"]
"""A dormant reservation belongs to a session that has ended, and is in force again if that is
resumed. A lost one was ended by another agent, and is kept so that its holder can be told."""


class _Reservations:
    """A graph's reservations at one moment."""

    def __init__(self, call: Call) -> None:
        """Raises `NotYet` while the index is built, or the directory is loading or changing."""
        self.call = call
        self.now = datetime.now(UTC)
        # The key is absent from a new graph, and from one that was deleted after it was indexed.
        has_any = HAS_RESERVATIONS in call.graph.metadata
        self.index = derived(call, ReservationIndex) if has_any else ReservationIndex()
        self.index.departures.refresh(call)
        self._deadline = monotonic() + MAX_COMPARING_SECS

    def current(self, key: str) -> Reservation:
        """Return a reservation with the expiry of its latest renewal or its holder's session."""
        graph, reservation = self.call.graph, self.index.entries[key].reservation
        if session := session_of(graph, reservation.holder):
            expires_at = datetime.fromtimestamp(session.alive_until, UTC)
            is_idle = session.is_idle(self.now.timestamp())
            return replace(reservation, expires_at=expires_at, idle=is_idle)
        if renewed := graph.metadata.get(RENEWED + key):
            return replace(reservation, expires_at=datetime.fromisoformat(renewed))
        return reservation

    def state(self, key: str) -> State:
        graph, reservation = self.call.graph, self.current(key)
        is_resumable = session_of(graph, reservation.holder) is not None
        has_expired = reservation.expires_at <= self.now
        if reservation.holder in self.index.departures or (has_expired and not is_resumable):
            return "ended"
        if reservation.lost_to:
            return "lost"
        if reservation.task is not None:
            # A session's claim is judged as it would be if the session were alive.
            moment = reservation.expires_at - timedelta(seconds=1) if has_expired else self.now
            attempt = intent.held_attempt(graph, reservation.task, moment)
            if not (attempt and attempt.fence == self.index.entries[key].fence):
                return "ended"
        return "dormant" if has_expired else "live"

    def in_state(self, keys: Iterable[str], *states: State) -> Steps[list[str]]:
        found = []
        for key in [*keys]:
            if self.state(key) in states:
                found.append(key)
            yield
        return found

    def overlapping(self, wanted: dict[str, globs.Glob], repository: str) -> Steps[dict[str, str]]:
        """Return the keys of the reservations that overlap any of `wanted`, with the first such."""
        found: dict[str, str] = {}
        for text, glob in wanted.items():
            for key in self.index.candidates(glob):
                yield
                is_here = _is_in(self.index.entries[key].reservation, repository)
                if is_here and key not in found and glob.overlaps(self.index.globs[key]):
                    found[key] = text
                if monotonic() > self._deadline:
                    raise LimitExceeded("the patterns take too long to compare: send fewer at once")
            yield
        return found

    def keys_of(self, holder: str) -> set[str]:
        return self.index.by_holder.get(holder, set())

    def as_lost(self, key: str) -> StoredReservation:
        reservation = replace(self.current(key), lost_to=self.call.agent, idle=False)
        return StoredReservation(reservation, None)

    def write(
        self,
        added: list[StoredReservation],
        removed: Iterable[str],
        result: object,
        parsed: dict[str, globs.Glob] | None = None,
    ) -> None:
        """Store and remove reservations in one event. `parsed` saves parsing patterns again."""
        metadata, index = self.call.graph.metadata, self.index
        values = {it.key: it.value for it in added}
        ended = (key for key in index.next_to_sweep(_SWEPT_PER_WRITE) if self.state(key) == "ended")
        gone = sorted({*removed, *ended} - values.keys())
        changes: list[Change] = [Mark(key, None) for key in gone]
        renewals = (RENEWED + key for key in (*gone, *values))
        changes += (Mark(key, None) for key in renewals if key in metadata)
        changes += (Mark(key, value) for key, value in values.items())
        has_any = bool(added) or len(gone) < len(index.entries)
        if has_any != (HAS_RESERVATIONS in metadata):
            changes.append(Mark(HAS_RESERVATIONS, has_any or None, indexed=True))
        self.call.write(changes, result)
        with updating(self.call.loaded, index):
            for key in gone:
                index.remove(key)
            for it in added:
                index.add(it, (parsed or {}).get(it.reservation.pattern))
        self.call.core.graphs.recount(self.call.loaded)


def _run(call: Call, steps: Callable[[_Reservations], Steps[T]]) -> T | Awaitable[T]:
    return run_steps(call, lambda _: steps(_Reservations(call)), ReservationIndex)


@handler
def reserve(call: Call, request: ops.ReserveFiles) -> datetime | Awaitable[datetime]:
    require_worker(call)
    return _run(call, partial(_reserve, request))


@handler
def release(call: Call, request: ops.ReleaseFiles) -> int | Awaitable[int]:
    require_worker(call)
    holder = call.agent if request.holder is None else request.holder
    if holder != call.agent:
        if not is_away(call.graph, holder, datetime.now(UTC).timestamp()):
            require_authority(call, "end another's reservations")
        if holder != OPERATOR:
            call.core.gate.directory().require_known(agent_name(holder))
    return _run(call, partial(_release, request, holder))


@handler
def list_reservations(
    call: Call, request: ops.ListReservations
) -> list[Reservation] | Awaitable[list[Reservation]]:
    return _run(call, partial(_list, request))


def _list(request: ops.ListReservations, table: _Reservations) -> Steps[list[Reservation]]:
    keys: Iterable[str] = table.index.entries
    if request.paths is not None:
        paths = {}
        for path in request.paths:
            paths[path] = globs.literal(normalize(path))
            yield
        keys = yield from table.overlapping(paths, request.repository)
    elif request.holder is not None:
        keys = table.keys_of(request.holder)
    keys = yield from table.in_state(keys, "lost" if request.lost else "live")
    found = map(table.current, keys)
    wanted = (
        it for it in found if request.holder in (None, it.holder) and _is_in(it, request.repository)
    )
    return sorted(wanted, key=lambda it: (it.pattern, it.holder))


def _reserve(request: ops.ReserveFiles, table: _Reservations) -> Steps[datetime]:
    call, fence = table.call, None
    if request.task is not None:
        attempt = intent.held_attempt(call.graph, request.task, table.now)
        if attempt is None or attempt.holder != call.agent:
            raise Conflict(f"{call.agent} holds no lease on task {request.task!r}: claim it first")
        fence = attempt.fence
    wanted = {}
    for pattern in expand(request.patterns):
        wanted[pattern] = globs.parse(pattern)
        yield
    displaced = yield from _displaced(table, request, wanted)

    expires_at = table.now + timedelta(seconds=request.lease_secs)
    if session := session_of(call.graph, call.agent):
        expires_at = datetime.fromtimestamp(session.alive_until, UTC)
    terms = (request.shared, request.reason, expires_at, request.task, request.repository)
    added = [StoredReservation(Reservation(it, call.agent, *terms), fence) for it in wanted]
    if not displaced and all(_is_renewal(table, it) for it in added):
        if not session:
            call.overwrite([Mark(RENEWED + it.key, expires_at.isoformat()) for it in added])
        return expires_at
    removed = yield from _make_room(table, {it.key for it in added})
    table.write([*added, *map(table.as_lost, displaced)], removed, expires_at, wanted)
    return expires_at


def _displaced(
    table: _Reservations, request: ops.ReserveFiles, wanted: dict[str, globs.Glob]
) -> Steps[list[str]]:
    """Return the keys of the reservations of ended or idle sessions that a request takes over.

    Raises `Conflict` if anyone else's are in its way.
    """
    overlapping = yield from table.overlapping(wanted, request.repository)
    displaced, conflicts = [], []
    for key in (yield from table.in_state(overlapping, "live", "dormant")):
        other = table.current(key)
        if other.holder == table.call.agent or (other.shared and request.shared):
            continue
        if other.idle or other.expires_at <= table.now:
            displaced.append(key)
        else:
            conflicts.append((overlapping[key], other))
    if conflicts:
        raise _conflict(table, sorted(conflicts, key=lambda it: (it[1].pattern, it[1].holder)))
    return displaced


def _is_renewal(table: _Reservations, new: StoredReservation) -> bool:
    if new.key not in table.index.entries or table.state(new.key) != "live":
        return False
    old = table.index.entries[new.key].reservation
    return replace(old, expires_at=new.reservation.expires_at) == new.reservation


def _make_room(table: _Reservations, keys: set[str]) -> Steps[list[str]]:
    """Return the reservations to remove so that `keys` stay within the limits, or refuse."""
    entries, own = table.index.entries, table.keys_of(table.call.agent)
    new_count = len(keys - entries.keys())

    def fits(removed: list[str]) -> bool:
        gone = {*removed} - keys
        is_own_full = len(own) + new_count - len(gone & own) > MAX_RESERVATIONS_PER_AGENT
        return not is_own_full and len(entries) + new_count - len(gone) <= MAX_RESERVATIONS

    is_at_quota = table.call.core.quotas.is_full(table.call)
    if fits([]) and not is_at_quota:
        return []
    removed = yield from table.in_state(entries, "ended", "dormant", "lost")
    if not fits(removed):
        raise LimitExceeded(
            f"a graph holds at most {MAX_RESERVATIONS} reservations, {MAX_RESERVATIONS_PER_AGENT}"
            " of one agent: release some, or reserve folders"
        )
    if is_at_quota and new_count > len({*removed} - keys):
        raise table.call.core.quotas.exceeded(table.call)
    return removed


def _release(request: ops.ReleaseFiles, holder: str, table: _Reservations) -> Steps[int]:
    named = None if request.patterns is None else set(expand(request.patterns))
    states: tuple[State, ...] = ("lost",) if request.lost else ("live", "dormant")
    keys = yield from table.in_state(table.keys_of(holder), *states)
    held = {key: table.current(key) for key in keys}
    ending = {
        key: it.pattern
        for key, it in held.items()
        if (named is None or it.pattern in named) and _is_in(it, request.repository)
    }
    if request.if_held and (missing := sorted((named or set()) - {*ending.values()})):
        raise Conflict(f"{holder} no longer holds {missing[0]!r}: list the reservations again")
    if ending:
        is_taken = holder != table.call.agent and not request.lost
        table.write([*map(table.as_lost, ending)] if is_taken else [], ending, len(ending))
    return len(ending)


def _is_in(reservation: Reservation, repository: str) -> bool:
    """Whether a reservation applies to a repository. An empty name on either side matches all."""
    return not repository or reservation.repository in ("", repository)


def _conflict(table: _Reservations, conflicts: list[tuple[str, Reservation]]) -> Conflict:
    lines = []
    for pattern, other in conflicts[:_NAMED_CONFLICTS]:
        line = f"{pattern!r} overlaps {other.pattern!r}, which {other.holder} has reserved"
        if not session_of(table.call.graph, other.holder):
            line += f" until {other.expires_at.isoformat(timespec='seconds')}"
        lines.append(f"{line} for {other.reason!r}" if other.reason else line)
    if len(conflicts) > _NAMED_CONFLICTS:
        lines.append(f"and {len(conflicts) - _NAMED_CONFLICTS} more")
    return Conflict("; ".join(lines))
