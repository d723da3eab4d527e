"""Runs a call: gate, handler, reply.

Plain operations run straight from the socket's callback, with no task, coroutine or lock. Writes
to one graph run in the order in which they arrived, even when some had to wait or took many turns.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from functools import partial
from time import monotonic
from types import CoroutineType
from typing import Any

from ...shared.contracts.base import name_of
from ...shared.contracts.service import Cancel, Ping
from ...shared.errors import EpigraphError, InvalidRequest, LimitExceeded, Moved
from ...shared.limits import MAX_CALLS_AT_WORK, MAX_RUNNING_CALLS, TURN_SECS
from ...shared.names import OPERATOR
from ..concurrency.scheduler import KeyedSemaphore, Scheduler
from ..concurrency.waiting import NotYet, Signal
from ..store.journal import Journal
from .call import HANDLERS, Call, handler
from .gate import Gate

logger = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, gate: Gate, journal: Journal) -> None:
        self._admit = gate.admit
        self._journal = journal
        self.scheduler = Scheduler()
        self._spent = self.scheduler.spent
        self._at_work = KeyedSemaphore(MAX_CALLS_AT_WORK)
        self._waiting_writes: dict[str, deque[Call]] = {}
        self._reads: dict[asyncio.Task[None], Call] = {}
        self._interruptions: dict[asyncio.Task[None], Moved] = {}
        self.calls = 0

    def run(self, call: Call, has_turn: bool = False) -> None:
        if self._spent[call.agent] > TURN_SECS and not has_turn:
            self.scheduler.defer(call.agent, partial(self.run, call, True))
            return
        if call.caller.ending:
            return
        request = call.request
        if request.writes and request.graph in self._waiting_writes:
            self._waiting_writes[request.graph].append(call)
            return
        started = monotonic()
        try:
            self._admit(call)
            result = HANDLERS[type(request)](call, request)
        except NotYet as later:
            self._postpone(call, later.until)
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
        self._spent[call.agent] += monotonic() - started

    def interrupt(self, check: Callable[[Call], None]) -> None:
        """End the running reads for which `check` raises `Moved`, with that as their answer."""
        for task, call in self._reads.items():
            try:
                check(call)
            except Moved as error:
                self._interruptions[task] = error.with_traceback(None)
                task.cancel()

    def _postpone(self, call: Call, until: Signal) -> None:
        if call.request.writes:
            self._waiting_writes[call.request.graph] = deque([call])
            until.add_done_callback(lambda _: self._resume_writes(call.request.graph))
        else:
            again = partial(self.run, call, True)
            until.add_done_callback(lambda _: self.scheduler.wake(call.agent, again))

    def _resume_writes(self, graph: str) -> None:
        """The scheduler has let each of them through already, so they share one turn."""
        calls = self._waiting_writes.pop(graph)
        turn_ends = monotonic() + TURN_SECS
        while calls and graph not in self._waiting_writes:
            if monotonic() > turn_ends:
                self._waiting_writes[graph] = deque()
                asyncio.get_running_loop().call_soon(self._resume_writes, graph)
            else:
                self.run(calls.popleft(), True)
        if calls:
            calls.extendleft(self._waiting_writes[graph])
            self._waiting_writes[graph] = calls

    def _start(self, call: Call, work: Coroutine[Any, Any, object]) -> None:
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
            self._waiting_writes[call.request.graph] = deque()
            task.add_done_callback(lambda _: self._resume_writes(call.request.graph))
        else:
            self._reads[task] = call

    async def _complete(self, call: Call, work: Coroutine[Any, Any, object]) -> None:
        place = self._at_work[call.agent, type(call.request)] if _needs_place(call) else None
        try:
            async with place or nullcontext():
                result = await self.scheduler.pace(call.agent, _once_ready(call, work))
        except Exception as error:
            result = _reportable(call, error)
        if call.request.writes:
            self._journal.answer(call, result)
        else:
            call.answer(result)


@handler
def ping(call: Call, request: Ping) -> None:
    """Passing the gate is all that there is to it."""


@handler
def cancel(call: Call, request: Cancel) -> None:
    if task := call.caller.tasks.get(request.call):
        task.cancel()


def _needs_place(call: Call) -> bool:
    """A wait for news is no work, so it takes none of an agent's few places."""
    waits = bool(getattr(call.request, "wait", None))
    return not (call.agent == OPERATOR or waits or call.request.has_own_queue)


async def _once_ready(call: Call, work: Coroutine[Any, Any, object]) -> object:
    await call.ready()
    return await work


def _reportable(call: Call, error: Exception) -> EpigraphError:
    if isinstance(error, EpigraphError):
        return error.with_traceback(None)
    operation = name_of(type(call.request))
    logger.error("%s failed on %r", operation, call.request.graph, exc_info=error)
    return EpigraphError(f"{operation} failed inside the daemon: its log has the cause")
