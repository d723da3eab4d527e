"""The real daemon, with a gauge on each delicate kind of work, which can kill it.

The gauges are in a mapped file, so they still say what was under way once the process is dead.
A killer outside would be late for work that takes a millisecond, so the SIGKILL is sent from a
thread in here. It needs only the GIL, which SQLite gives up for every statement.

    python instrumented.py GAUGES serve ...
"""

import ctypes
import inspect
import mmap
import os
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import Any

WORK = ("commit", "checkpoint", "close", "purge", "move", "shutdown")
REWRITES = ("flush", "compression", "compaction", "repair", "upgrade")


class Gauge(ctypes.Structure):
    _fields_ = (
        ("running", ctypes.c_int),
        ("latest_secs", ctypes.c_double),  # how long it took the last time
        ("kill_at", ctypes.c_double),  # the share of that time after which to die; 0 is never
    )

    def enter(self) -> Callable[[], None]:
        """Returns what to call at the end. A kill that came too late is tried again."""
        self.running += 1
        kill = threading.Timer(
            self.kill_at * self.latest_secs, os.kill, (os.getpid(), signal.SIGKILL)
        )
        started = monotonic()
        if self.kill_at:
            kill.start()

        def leave() -> None:
            kill.cancel()
            self.latest_secs = monotonic() - started
            self.running -= 1

        return leave


def open_gauges(file: Path) -> dict[str, Gauge]:
    gauges = Gauge * len(WORK + REWRITES)
    with file.open("a+b") as stream:
        stream.truncate(ctypes.sizeof(gauges))
        return dict(
            zip(WORK + REWRITES, gauges.from_buffer(mmap.mmap(stream.fileno(), 0)), strict=True)
        )


def _gauged(gauge: Gauge, function: Callable[..., Any]) -> Callable[..., Any]:
    def blocking(*arguments: Any) -> Any:
        leave = gauge.enter()
        try:
            return function(*arguments)
        finally:
            leave()

    async def waiting(*arguments: Any) -> Any:
        leave = gauge.enter()
        try:
            return await function(*arguments)
        finally:
            leave()

    return waiting if inspect.iscoroutinefunction(function) else blocking


def _serve(gauges: dict[str, Gauge], arguments: list[str]) -> None:
    from epigraph.apps.cli import main
    from epigraph.server.features.history import repair
    from epigraph.server.features.history.compaction import Compaction
    from epigraph.server.process.assembly import Assembly
    from epigraph.server.process.features import load_features
    from epigraph.server.runtime.call import HANDLERS
    from epigraph.server.store import store
    from epigraph.server.store.checkpoints import Checkpointer
    from epigraph.server.store.log import LogWriter
    from epigraph.server.store.maintenance import Maintenance
    from epigraph.shared.contracts import channels, history, shards

    def with_its_commit(handler: Callable[..., Any]) -> Callable[..., Any]:
        async def handle(call: Any, request: Any) -> Any:
            result = await handler(call, request)
            await call.core.journal.settled()
            return result

        return handle

    load_features()
    HANDLERS[channels.Close] = with_its_commit(HANDLERS[channels.Close])
    for work, operation in (
        ("close", channels.Close),
        ("purge", history.PurgeContent),
        ("move", shards.SetShardMap),
        ("move", shards.SeedDirectory),
        ("move", shards.ExportLog),
        ("move", shards.AdoptLog),
        ("move", shards.ReleaseGraph),
    ):
        HANDLERS[operation] = _gauged(gauges[work], HANDLERS[operation])
    for work, owner, method in (
        ("commit", LogWriter, "append"),
        ("checkpoint", Checkpointer, "checkpoint"),
        ("shutdown", Assembly, "close"),
        ("flush", LogWriter, "_flush"),
        ("compression", Maintenance, "_pack"),
        ("compaction", Compaction, "compact"),
        ("repair", repair, "_repair"),
        ("upgrade", store, "upgrade"),
    ):
        setattr(owner, method, _gauged(gauges[work], getattr(owner, method)))
    sys.argv[1:] = arguments
    main()


if __name__ == "__main__":
    _serve(open_gauges(Path(sys.argv[1])), sys.argv[2:])
