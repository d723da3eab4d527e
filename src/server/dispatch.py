"""Runs a call: gate, handler, reply.

Plain operations run straight from the socket's callback, with no task, coroutine or lock. Writes
to one graph run in the order in which they arrived, even when some of them had to wait.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Coroutine
from types import CoroutineType
from typing import Any

from ..shared.contracts.table import name_of
from ..shared.errors import EpigraphError, InvalidRequest, LimitExceeded, Moved
from ..shared.limits import MAX_RUNNING_CALLS
from .access import Gate
from .call import HANDLERS, Call
from .store.journal import Journal
from .waiting import NotYet, Signal

logger = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, gate: Gate, journal: Journal) -> None:
        self._admit = gate.admit
        self._journal = journal
        self._waiting_writes: dict[str, deque[Call]] = {}
        self._reads: dict[asyncio.Task[None], Call] = {}
        self._interruptions: dict[asyncio.Task[None], Moved] = {}
        self.calls = 0

    def run(self, call: Call) -> None:
        if call.caller.ending:
            return
        request = call.request
        if request.writes and request.graph in self._waiting_writes:
            self._waiting_writes[request.graph].append(call)
            return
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
            until.add_done_callback(lambda _: self.run(call))

    def _resume_writes(self, graph: str) -> None:
        calls = self._waiting_writes.pop(graph)
        while calls and graph not in self._waiting_writes:
            self.run(calls.popleft())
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
        if not call.request.writes:
            self._reads[task] = call

    async def _complete(self, call: Call, work: Coroutine[Any, Any, object]) -> None:
        try:
            await call.ready()
            result = await work
        except Exception as error:
            result = _reportable(call, error)
        if call.request.writes:
            self._journal.answer(call, result)
        else:
            call.answer(result)


def _reportable(call: Call, error: Exception) -> EpigraphError:
    if isinstance(error, EpigraphError):
        return error.with_traceback(None)
    operation = name_of(type(call.request))
    logger.error("%s failed on %r", operation, call.request.graph, exc_info=error)
    return EpigraphError(f"{operation} failed inside the daemon: its log has the cause")
