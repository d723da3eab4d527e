"""Opens connections to a shard, and decides when to try again.

It is written as coroutines over a `Network`. The blocking client's network never suspends, so that
client runs them with no event loop.

After a connection is lost, reads are simply sent again. Writes are too, but first the daemon is
asked which of them it has already applied.

A silent daemon may only be busy, and leaving it would cancel its computations. So it is left early
only if one of the shard's standbys answers, which shows that the standby has taken over.
"""

import random
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from math import inf
from time import monotonic
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from ...shared.contracts.base import GraphOperation, Request
from ...shared.errors import EpigraphError, ShardUnavailable
from ...shared.limits import HEARTBEAT_SECS, SILENCE_SECS
from ...shared.version import VERSION, is_outdated
from ...shared.wire.auth import Credentials
from ...shared.wire.placement import Endpoint
from .greeting import Pipe, resume, shake_hands
from .local import LocalDaemon
from .wire import Address, Outgoing, Reply, Wire

SUSPICION_SECS = 1.25 * HEARTBEAT_SECS  # a heartbeat is overdue

_FIRST_CONTACT_SECS = 0.5  # a shard that was never reached is more likely wrong than restarting
_RECONNECT_SECS = 10
_LEAST_ATTEMPT_SECS = 0.1
_QUICK_ATTEMPT_SECS = 0.75  # for each of a shard's daemons, while a takeover is likely
_TAKEOVER_SECS = 4  # then attempts are longer, in case the owner is only slow
_FIRST_DELAY_SECS = 0.01
_MAX_DELAY_SECS = 0.5
_DROPPED = ConnectionResetError | ConnectionAbortedError | BrokenPipeError
"""Errors which show that something listens there. A flooded daemon drops some new connections."""


PipeT = TypeVar("PipeT", bound=Pipe)
PipeT_co = TypeVar("PipeT_co", bound=Pipe, covariant=True)


class Network(Protocol[PipeT_co]):
    async def open(self, address: Address, silence: float) -> PipeT_co: ...

    async def sleep(self, seconds: float) -> None: ...

    async def run_blocking(self, function: Callable[[], None]) -> None: ...


class Connected(NamedTuple, Generic[PipeT]):
    pipe: PipeT
    wire: Wire
    applied: list[Reply]
    """The answers to the lost writes that must not be sent again."""


class _OutdatedDaemon(EpigraphError):
    """The daemon that answered is of an earlier release than this client."""

    def __init__(self, release: str) -> None:
        super().__init__(
            f"its daemon runs {f'Epigraph {release}' if release else 'an earlier release'}, and"
            f" this client has {VERSION}. Install that where the daemon runs, and restart it:"
            " `epigraph stop` and then `epigraph serve`, or `systemctl --user restart epigraph`"
        )


class Dialer:
    """Connects to one shard, at its main address or a standby's."""

    def __init__(
        self,
        endpoint: Endpoint,
        credentials: Callable[[], Credentials],
        timeout: float,
        local: LocalDaemon | None,
    ) -> None:
        self.endpoint = endpoint
        self.timeout = timeout
        self.accepts_outdated = False
        """Whether to use a daemon of an earlier release, as `epigraph stop` must."""
        self._credentials = credentials
        self._local = local
        self._reached = False
        self._is_down = False
        """Whether a full attempt to reconnect has failed since the last success.

        Calls then fail fast.
        """
        self._addresses = [endpoint.address, *endpoint.standbys]
        self._serving = endpoint.address
        """The address that answered last."""

    async def connect(
        self,
        network: Network[PipeT],
        lost: Wire | None,
        calls: Collection[Outgoing],
        dismissed: bool,
        time_left: float,
    ) -> Connected[PipeT]:
        """Connect and shake hands, retrying for a while, and starting a local daemon if allowed.

        `calls` are the pending calls, some of which the connection `lost` may have left unanswered.
        `dismissed` says that the daemon closed that connection on purpose.
        """
        local = self._local if self._local and self._local.may_start else None
        expected = (self._reached and not self._is_down) or self.endpoint.standbys
        patience = inf if local else _RECONNECT_SECS if expected else _FIRST_CONTACT_SECS
        started, allowed = monotonic(), min(time_left, self.timeout)
        delay, old_pid = _FIRST_DELAY_SECS, None
        while True:
            silence = min(max(started + allowed - monotonic(), _LEAST_ATTEMPT_SECS), SILENCE_SECS)
            if self.endpoint.standbys:
                early = monotonic() - started < _TAKEOVER_SECS
                silence = min(silence / 2, _QUICK_ATTEMPT_SECS if early else SUSPICION_SECS)
            try:
                return await self._try_each(network, silence, lost, calls)
            except _OutdatedDaemon:
                # Meeting a daemon with another data folder turns `may_start` off.
                if not (local and local.may_start) or monotonic() - started > allowed:
                    raise
                # A daemon is stopped only if it answered after its id was read. Otherwise this
                # client could stop the new one that another client has just started.
                if old_pid:
                    await network.run_blocking(partial(local.replace, old_pid, allowed))
                    old_pid = None
                elif not (old_pid := local.auto_started_pid()) and local.is_running():
                    raise
            except OSError as error:
                if isinstance(error, _DROPPED):
                    patience = max(patience, _RECONNECT_SECS)
                # A long poll must not restart a daemon that `epigraph stop` has just ended.
                only_waits = dismissed and all(call.request.slow for call in calls)
                if monotonic() - started > min(
                    allowed, _RECONNECT_SECS if only_waits else patience
                ):
                    self._is_down |= monotonic() - started > _RECONNECT_SECS
                    raise
                absent = isinstance(error, FileNotFoundError | ConnectionRefusedError)
                if local and absent and not only_waits:
                    await network.run_blocking(local.start)
            await network.sleep(delay * random.uniform(0.5, 1))
            delay = min(2 * delay, _MAX_DELAY_SECS)

    async def finds_successor(self, network: Network[PipeT], silent: Wire) -> bool:
        """Whether another daemon now serves the shard. If so, `connect` goes there first."""
        others = [address for address in self._addresses if address != silent.address]
        for address in others:
            with suppress(OSError, EpigraphError):
                found = await self._attempt(network, address, _QUICK_ATTEMPT_SECS, None, ())
                found.pipe.close()
                return True
        return False

    def failure(self, error: Exception, call: Outgoing) -> EpigraphError:
        """Return the error to raise from a call that `error` kept from being answered."""
        in_doubt = call.is_unanswered_write or bool(call.lost_attempts)
        if isinstance(error, _OutdatedDaemon) and not in_doubt:
            return ShardUnavailable(f"shard {self.endpoint} cannot be used, as {error}")
        if isinstance(error, EpigraphError) and not (in_doubt or isinstance(error, OSError)):
            return type(error)(*error.args)
        if self._local and isinstance(error, FileNotFoundError) and not self._reached:
            return ShardUnavailable(
                f"shard {self.endpoint} is unavailable, as no daemon is running there:"
                " `epigraph serve` starts one"
            )
        return ShardUnavailable(
            f"shard {self.endpoint}{_concerning(call.request)} is unavailable"
            f" ({str(error) or 'it is silent'}): check that its daemon is running"
            + ("; the write may have been applied" if in_doubt else "")
        )

    def overdue(self, call: Outgoing) -> EpigraphError:
        allowed = self.timeout + call.request.duration()
        return self.failure(TimeoutError(f"no answer in {allowed:g} s"), call)

    async def _try_each(
        self,
        network: Network[PipeT],
        silence: float,
        lost: Wire | None,
        calls: Collection[Outgoing],
    ) -> Connected[PipeT]:
        """Try each of the shard's addresses. The one that was just lost may hang, so it is last."""
        suspect = lost.address if lost else None
        *others, last = sorted(self._addresses, key=lambda at: (at == suspect, at != self._serving))
        for address in others:
            with suppress(OSError):
                return await self._attempt(network, address, silence, lost, calls)
        return await self._attempt(network, last, silence, lost, calls)

    async def _attempt(
        self,
        network: Network[PipeT],
        address: Address,
        silence: float,
        lost: Wire | None,
        calls: Collection[Outgoing],
    ) -> Connected[PipeT]:
        pipe = await self._open(network, address, silence)
        try:
            wire, welcome = await shake_hands(pipe, self._credentials(), address)
            self._reached, self._is_down, self._serving = True, False, address
            if self._local:
                self._local.met(welcome.folder)
            if is_outdated(welcome.release) and not self.accepts_outdated:
                raise _OutdatedDaemon(welcome.release)
            writes = [call for call in calls if call.is_unanswered_write]
            applied = await resume(pipe, wire, lost, writes) if lost and writes else []
        except BaseException:
            pipe.close()
            raise
        return Connected(pipe, wire, applied)

    async def _open(self, network: Network[PipeT], address: Address, silence: float) -> PipeT:
        *others, last = self._local.sockets if self._local else [address]
        for path in others:
            with suppress(FileNotFoundError, ConnectionRefusedError):
                return await network.open(path, silence)
        return await network.open(last, silence)


def _concerning(request: Request[Any]) -> str:
    return f", which holds graph {request.graph!r}," if isinstance(request, GraphOperation) else ""
