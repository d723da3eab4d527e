"""Runs a daemon, from locking its data folder to saving its last checkpoint."""

import asyncio
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import cache

import uvloop

from ...shared.errors import StorageError
from ...shared.folders import STRONG_SECRET_CHARS
from ...shared.limits import DESCRIPTORS
from ...shared.open_files import raise_open_files_limit
from ...shared.settings import SECRET_SETTINGS, Settings, variable_name
from ...shared.version import VERSION
from ..epistemic.connection import EpistemicProtocol
from ..epistemic.takeover import taking_over
from ..net.handshake import Handshakes
from ..net.listeners import listen
from ..runtime.memory import share_one_heap
from ..store.store import Store, open_store
from .assembly import Assembly
from .features import load_features
from .logs import logging_to
from .ownership import ensure_secret, own
from .systemd import Supervisor

logger = logging.getLogger(__name__)

_STANDBY_AFTER_SECS = 2  # by then a mistake in the store's URL has shown


def serve(
    settings: Settings, log: logging.Handler, on_ready: Callable[[], None] = lambda: None
) -> None:
    """Run until SIGTERM, SIGINT or a request to stop. This takes the whole process over.

    `on_ready` is called once, when the daemon listens or has become a standby.
    """
    os.umask(0o077)
    supervisor = Supervisor()
    for name in SECRET_SETTINGS:  # no child process needs them
        os.environ.pop(variable_name(name), None)
    with own(settings.data_folder):
        secret = ensure_secret(settings)
        with logging_to(log, settings, secret):
            if len(secret) < STRONG_SECRET_CHARS:
                logger.warning("the secret is short enough for a token's holder to guess it")
            daemon = _Daemon(settings, secret, supervisor, on_ready)
            _tune_process()
            uvloop.run(daemon.run())
        logger.info("stopped")


class _Daemon:
    def __init__(
        self, settings: Settings, secret: str, supervisor: Supervisor, on_ready: Callable[[], None]
    ) -> None:
        self._settings = settings
        self._secret = secret
        self._supervisor = supervisor
        self._on_ready = cache(on_ready)
        self._features = load_features()
        self._signalled = asyncio.Event()

    async def run(self) -> None:
        self._supervisor.feed_watchdog()
        _on_signal(self._signalled.set)
        if (store := await self._open_store()) is None:
            return
        parts = Assembly(self._settings, store, self._features)
        _on_signal(parts.server.stopping.set)
        try:
            if not self._signalled.is_set():
                await self._serve(parts)
        finally:
            self._supervisor.notify(STOPPING=1)
            try:
                await parts.close()
            except StorageError as error:
                logger.warning("no last checkpoint, which only slows the next start: %s", error)

    async def _open_store(self) -> Store | None:
        """Open the store, or return None if a signal comes first.

        This can take long: a standby waits here for its shard's lease, and an old store is
        upgraded.
        """
        opening = asyncio.create_task(open_store(self._settings))
        signalled = asyncio.create_task(self._signalled.wait())
        if self._settings.store:  # an upgrade of the folder must end before its lock is given up
            signalled.add_done_callback(lambda _: opening.cancel())
        await asyncio.wait([opening], timeout=_STANDBY_AFTER_SECS)
        if not opening.done():
            is_shared = self._settings.store
            self._announce("stands by for the shard's lease" if is_shared else "opens its store")
            await asyncio.wait([opening])
        signalled.cancel()
        return None if opening.cancelled() else opening.result()

    async def _serve(self, parts: Assembly) -> None:
        server = parts.server
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(
                taking_over(server, parts.health, socket_is_ours=bool(self._supervisor.sockets))
            )
            if self._settings.metrics_addr:
                from .metrics import serving_metrics  # the library is slow to import

                await stack.enter_async_context(serving_metrics(parts, self._settings.metrics_addr))
            handshakes = Handshakes(server, self._secret, EpistemicProtocol(server, self._secret))
            await stack.enter_async_context(
                listen(handshakes, parts.health, self._secret, self._supervisor.sockets)
            )
            self._announce(f"serves {self._settings.data_folder} on {', '.join(server.listening)}")
            await server.stopping.wait()

    def _announce(self, doing: str) -> None:
        self._on_ready()
        self._supervisor.notify(READY=1, STATUS=f"Epigraph {doing}")
        logger.info("Epigraph %s %s", VERSION, doing)


def _on_signal(stop: Callable[[], None]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop)


def _tune_process() -> None:
    """Set the interpreter's and the allocator's options for a long-running server."""
    # A thread that wants the GIL, such as the journal's, waits this long for a busy event loop.
    sys.setswitchinterval(0.0005)
    # Graphs hold no cycles, so full collections find little and would pause for long.
    gc.freeze()
    gc.set_threshold(4000, 2, 10_000)
    gc.enable()
    share_one_heap()
    raise_open_files_limit(DESCRIPTORS)
