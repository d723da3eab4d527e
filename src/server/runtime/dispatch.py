"""Runs each call: the gate, then its handler, then the reply.

A plain handler runs straight from the socket's callback, with no task, coroutine or lock. Some
calls must wait, or take many turns of the event loop, so two orders are kept on purpose:

- Writes to one graph are applied in the order in which they arrived.
- A read sees every write that its connection sent before it.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import nullcontext
from functools import partial
from time import monotonic
from types import CoroutineType
from typing import Any

from ...shared.contracts.base import GraphOperation, name_of
from ...shared.contracts.service import Cancel, Ping
from ...shared.errors import EpigraphError, InvalidRequest, LimitExceeded, Moved
from ...shared.limits import MAX_CALLS_AT_WORK, MAX_RUNNING_CALLS, TURN_SECS
from ...shared.names import OPERATOR
from ..concurrency.scheduler import KeyedSemaphore, Scheduler
from ..concurrency.waiting import NotYet, Signal, fire, new_signal
from ..store.journal import Journal
from .call import HANDLERS, Call, handler
from .caller import Caller
from .gate import Gate

logger = logging.getLogger(__name__)


class _WriteQueue:
    """The writes to one graph that wait behind one which is postponed or still running."""

    def __init__(self) -> None:
        self.items: deque[Call | Signal] = deque()
        """The writes, and among them the signals of the reads that wait for those before."""
        self.callers: set[Caller] = set()
        """The connections that have had a write in the queue."""

    def add(self, write: Call) -> None:
        self.items.append(write)
        self.callers.add(write.caller)

    def signal_when_applied(self) -> Signal:
        """Return a signal that fires once the writes that are now waiting have run."""
        self.items.append(signal := new_signal())
        return signal


class Dispatcher:
    """Runs the calls of all connections, and gives each agent a fair share of the event loop."""

    def __init__(self, gate: Gate, journal: Journal) -> None:
        self._admit = gate.admit
        self._journal = journal
        self.scheduler = Scheduler()
        self._spent = self.scheduler.spent
        self._at_work = KeyedSemaphore(MAX_CALLS_AT_WORK)
        self._waiting_writes: dict[str, _WriteQueue] = {}
        self._reads: dict[asyncio.Task[None], Call] = {}
        self._interruptions: dict[asyncio.Task[None], Moved] = {}
        self.calls = 0

    def run(self, call: Call, has_turn: bool = False, has_waited: bool = False) -> None:
        """Pass a call through the gate and run its handler, or postpone it if it cannot run yet.

        `has_turn` says that the scheduler has let it go, and `has_waited` that the writes which
        must come first have run.
        """
        request = call.request
        if self._spent[call.account] > TURN_SECS and not has_turn:
            self.scheduler.defer(call.account, partial(self.run, call, True))
            return
        if call.caller.ending:
            return
        may_be_behind = self._waiting_writes or request.spans_shards
        if may_be_behind and not has_waited and self._wait_for_writes(call):
            return
        started = monotonic()
        try:
            self._admit(call)
            result = HANDLERS[type(request)](call, request)
        except NotYet as later:
            (self._postpone_write if request.writes else self._postpone_read)(call, later.until)
            return
        except Exception as error:
            result = _reportable(call, error)
        self.calls += 1
        if type(result) is CoroutineType:
            self._start(call, result)
        elif request.writes:
            self._journal.answer(call, result)
        else:
            call.caller.reply(call, result)
        self._spent[call.account] += monotonic() - started

    def _wait_for_writes(self, call: Call) -> bool:
        """Put a call behind the writes that must come first. Returns whether there are any."""
        if call.request.writes:
            if queue := self._waiting_writes.get(call.request.graph):
                queue.add(call)
            return queue is not None
        if earlier := self._earlier_writes(call):
            self._postpone_read(call, asyncio.gather(*earlier))
        return bool(earlier)

    def _earlier_writes(self, read: Call) -> list[Awaitable[None]]:
        """Return what a read must await to see its own connection's writes.

        A read of one graph needs them only to be applied, as the gate then waits for their commit.
        A read of many graphs, such as a search, looks at committed state and so waits for that.
        """
        request, caller = read.request, read.caller
        if isinstance(request, GraphOperation):
            queue = self._waiting_writes.get(request.graph)
            return [queue.signal_when_applied()] if queue and caller in queue.callers else []
        if not request.spans_shards:
            return []
        queues = [queue for queue in self._waiting_writes.values() if caller in queue.callers]
        if not (queues or self._journal.is_committing(read.session)):
            return []
        return [self._await_commit([queue.signal_when_applied() for queue in queues])]

    async def _await_commit(self, applied: list[Signal]) -> None:
        await asyncio.gather(*applied)
        await self._journal.settled()

    def interrupt(self, check: Callable[[Call], None]) -> None:
        """Cancel each running read for which `check` raises `Moved`, and reply with that error."""
        for task, call in self._reads.items():
            try:
                check(call)
            except Moved as error:
                self._interruptions[task] = error.with_traceback(None)
                task.cancel()

    def cancel(self, caller: Caller, id: int) -> None:
        """Stop a running call, or drop a write that is still waiting for its turn."""
        if task := caller.tasks.get(id):
            task.cancel()
            return
        for queue in self._waiting_writes.values():
            for position, call in enumerate(queue.items if caller in queue.callers else ()):
                if isinstance(call, Call) and call.caller is caller and call.id == id:
                    del queue.items[position]
                    call.answer(EpigraphError("the call was cancelled"))
                    return

    def _postpone_read(self, call: Call, until: "asyncio.Future[Any]") -> None:
        again = partial(self.run, call, has_turn=True, has_waited=True)
        until.add_done_callback(lambda _: self.scheduler.wake(call.account, again))

    def _postpone_write(self, call: Call, until: Signal) -> None:
        self._hold_writes(call, until).items.append(call)

    def _hold_writes(self, first: Call, until: Signal) -> _WriteQueue:
        """Queue the later writes to this write's graph until a signal fires."""
        queue = self._waiting_writes[first.request.graph] = _WriteQueue()
        queue.callers.add(first.caller)
        until.add_done_callback(lambda _: self._resume_writes(first.request.graph))
        return queue

    def _resume_writes(self, graph: str) -> None:
        """Run a graph's queued writes for one turn, or until one of them has to wait again."""
        queue = self._waiting_writes.pop(graph)
        turn_ends = monotonic() + TURN_SECS
        while queue.items and graph not in self._waiting_writes:
            if monotonic() > turn_ends:
                self._waiting_writes[graph] = _WriteQueue()
                asyncio.get_running_loop().call_soon(self._resume_writes, graph)
            elif isinstance(item := queue.items.popleft(), Call):
                self.run(item, has_turn=True, has_waited=True)
            else:
                fire(item)
        if queue.items:  # they stay behind the write that has just begun to wait
            queue.items.extendleft(self._waiting_writes[graph].items)
            self._waiting_writes[graph] = queue

    def _start(self, call: Call, work: Coroutine[Any, Any, object]) -> None:
        """Run a handler's coroutine as a task.

        If it writes, the graph's later writes wait for it.
        """
        tasks = call.caller.tasks
        if call.id in tasks or len(tasks) >= MAX_RUNNING_CALLS:
            work.close()
            call.answer(
                InvalidRequest(f"call id {call.id} is in use")
                if call.id in tasks
                else LimitExceeded(f"a connection has at most {MAX_RUNNING_CALLS} running calls")
            )
            return

        def finished(task: "asyncio.Task[None]") -> None:
            work.close()  # it has not even started if the task was cancelled at once
            tasks.pop(call.id, None)
            self._reads.pop(task, None)
            interruption = self._interruptions.pop(task, None)
            if task.cancelled() and not call.caller.ending:
                call.answer(interruption or EpigraphError("the call was cancelled"))

        tasks[call.id] = task = asyncio.create_task(self._complete(call, work))
        task.add_done_callback(finished)
        if call.request.writes:
            self._hold_writes(call, task)
        else:
            self._reads[task] = call

    async def _complete(self, call: Call, work: Coroutine[Any, Any, object]) -> None:
        is_limited = _counts_against_limit(call)
        permit = self._at_work[call.account, type(call.request)] if is_limited else nullcontext()
        try:
            async with permit:
                result = await self.scheduler.pace(call.account, _once_ready(call, work))
        except Exception as error:
            result = _reportable(call, error)
        if call.request.writes:
            self._journal.answer(call, result)
        else:
            call.answer(result)


@handler
def ping(call: Call, request: Ping) -> None:
    """Do nothing. A reply shows that the caller passed the gate."""


@handler
def cancel(call: Call, request: Cancel) -> None:
    call.core.features[Dispatcher].cancel(call.caller, request.call)


def _counts_against_limit(call: Call) -> bool:
    """Whether the call counts against the agent's limit on concurrent calls. Long polls do not."""
    waits = bool(getattr(call.request, "wait", None))
    return not (call.agent == OPERATOR or waits or call.request.has_own_queue)


async def _once_ready(call: Call, work: Coroutine[Any, Any, object]) -> object:
    await call.ready()
    return await work


def _reportable(call: Call, error: Exception) -> EpigraphError:
    """Return the error to send to the caller.

    An unexpected one is logged, and its text withheld.
    """
    if isinstance(error, EpigraphError):
        return error.with_traceback(None)
    operation = name_of(type(call.request))
    logger.error("%s failed on %r", operation, call.request.graph, exc_info=error)
    return EpigraphError(f"{operation} failed inside the daemon: its log has the cause")
