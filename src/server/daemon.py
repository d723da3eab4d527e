"""A daemon's life, from taking its data folder to the last checkpoint."""

import asyncio
import gc
import logging
import os
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

import uvloop

from ..shared.limits import MAX_CONNECTIONS, MAX_GREETING_CONNECTIONS
from ..shared.settings import Settings
from ..shared.version import VERSION
from .epistemic.takeover import take_over
from .net.greeter import Lobby
from .net.listeners import listen
from .ownership import ensure_secret, own
from .shard import Shard
from .store.store import open_store

logger = logging.getLogger(__name__)

_STRONG_SECRET_CHARS = 16


def serve(settings: Settings, on_ready: Callable[[], None] = lambda: None) -> None:
    """Run until SIGTERM, SIGINT or a request to stop. This takes the whole process over."""
    os.umask(0o077)
    with own(settings.data_folder):
        secret = ensure_secret(settings)
        if len(secret) < _STRONG_SECRET_CHARS:
            logger.warning("the secret is short enough for a token's holder to guess it")
        _tune_process()
        uvloop.run(_run(settings, secret, on_ready))


async def _run(settings: Settings, secret: str, on_ready: Callable[[], None]) -> None:
    shard = Shard(settings, await open_store(settings))
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, shard.stopping.set)
    try:
        await take_over(shard)
        async with listen(settings, secret, Lobby(shard, secret)) as endpoints:
            shard.listening = endpoints
            on_ready()
            logger.info(
                "Epigraph %s serves %s on %s", VERSION, settings.data_folder, ", ".join(endpoints)
            )
            await shard.stopping.wait()
    finally:
        await shard.close()
    logger.info("stopped")


def _tune_process() -> None:
    # A thread that wants the GIL, such as the journal's, waits this long for a busy event loop.
    sys.setswitchinterval(0.0005)
    # Graphs hold no cycles, so full collections find little and would pause for long.
    gc.freeze()
    gc.set_threshold(4000, 2, 10_000)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MAX_CONNECTIONS + 2 * MAX_GREETING_CONNECTIONS
    with suppress(ValueError, OSError):
        ceiling = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, ceiling), hard))
