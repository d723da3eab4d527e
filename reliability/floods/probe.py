"""Measures an honest agent's calls and the daemon's memory during a flood."""

import threading
from contextlib import ExitStack
from itertools import count
from time import monotonic
from typing import Self

import psutil

from epigraph import EpigraphError
from tests.support.daemons import Daemon

AGENT = "honest"

_PAUSE_SECS = 0.01
_TIMEOUT_SECS = 10


class Probe:
    """Each round is a write on an open connection, and a read on a new one of each transport."""

    def __init__(self, daemon: Daemon, token: str, tcp_endpoint: str) -> None:
        self.rounds = 0
        self.slowest_call = self.slowest_connection = 0.0
        self.failures: list[str] = []
        self._process = psutil.Process(daemon.process.pid)
        self._before = self._peak = self._process.memory_info().rss
        self._transports = [daemon.endpoint, tcp_endpoint]
        self._connect = lambda endpoint: daemon.connect_sync(
            token=token, endpoints=[endpoint], timeout=_TIMEOUT_SECS
        )
        self._over = threading.Event()
        self._stack = ExitStack()

    @property
    def growth(self) -> int:
        """The most that the daemon's resident memory rose, in bytes."""
        return self._peak - self._before

    def __enter__(self) -> Self:
        client = self._stack.enter_context(self._connect(self._transports[0]))
        self._graph = client.graph(f"agent:{AGENT}")
        for work in (self._work, self._watch):
            thread = threading.Thread(target=work)
            thread.start()
            self._stack.callback(thread.join)
        self._stack.callback(self._over.set)
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def _work(self) -> None:
        for number in count():
            try:
                self._round(number)
            except EpigraphError as error:
                self.failures.append(f"{type(error).__name__}: {error}")
            if self._over.wait(_PAUSE_SECS):
                return

    def _round(self, number: int) -> None:
        started = monotonic()
        self._graph.add_node("count", {"number": number})
        self.slowest_call = max(self.slowest_call, monotonic() - started)
        for transport in self._transports:
            started = monotonic()
            with self._connect(transport) as client:
                if (read := client.graph(self._graph.name).get_node("count")) != {"number": number}:
                    self.failures.append(f"wrote {number}, and read {read}")
            self.slowest_connection = max(self.slowest_connection, monotonic() - started)
        self.rounds += 1

    def _watch(self) -> None:
        while not self._over.wait(_PAUSE_SECS):
            self._peak = max(self._peak, self._process.memory_info().rss)
