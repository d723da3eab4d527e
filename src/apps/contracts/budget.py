"""Limits the CPU time that checking against an untrusted schema can take.

A pattern can backtrack, and references can fan out, for longer than anyone would wait. Only a
signal interrupts a regular expression, so the limit works only in the main thread.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn


class OverBudget(BaseException):
    """The CPU time ran out. It is not an `Exception`, so that no library catches it."""


@contextmanager
def cpu_budget(seconds: float) -> Iterator[None]:
    """Raises `OverBudget` in the block once it has used this much CPU time.

    It counts CPU time, and not the wall clock, so that a busy machine changes no result.
    """

    def expire(*_: object) -> NoReturn:
        raise OverBudget

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)
