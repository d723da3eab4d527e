"""A thread that removes expired items now and then."""

import logging
import threading

from ...client.api.modes import run_now
from ...shared.errors import EpigraphError
from .connections import Connection
from .reading import sweep

logger = logging.getLogger(__name__)


class Sweeper:
    def __init__(self, connection: Connection) -> None:
        self.ever_started = False
        self._connection = connection
        self._lock = threading.Lock()
        self._running: tuple[threading.Thread, threading.Event] | None = None

    def start(self, minutes: float) -> None:
        """Start sweeping at this interval, and stop any earlier sweeper."""
        if not minutes > 0:
            raise ValueError(f"the sweep interval must be above zero, unlike {minutes}")
        stopped = threading.Event()
        thread = threading.Thread(
            target=self._run, args=(60 * minutes, stopped), name="epigraph-sweeper", daemon=True
        )
        with self._lock:
            self.stop(0)
            thread.start()
            self.ever_started, self._running = True, (thread, stopped)

    def stop(self, timeout: float | None) -> bool:
        """Stop sweeping, and return whether a sweep that was under way has ended in time."""
        if self._running is None:
            return True
        thread, stopped = self._running
        stopped.set()
        if timeout != 0:
            thread.join(timeout)
        return not thread.is_alive()

    def _run(self, seconds: float, stopped: threading.Event) -> None:
        while not stopped.wait(seconds):
            try:
                run_now(sweep(self._connection))
            except EpigraphError as error:
                if not stopped.is_set():
                    logger.warning("expired items were not swept: %s", error)
