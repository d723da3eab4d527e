"""Connects a workspace to the daemon, and syncs it in the background during a session."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ...shared.errors import EpigraphError, InvalidRequest
from .config import Kernel, variable_in

if TYPE_CHECKING:
    from ...client.api.client import Options
    from .sync.run import Synced

logger = logging.getLogger(__name__)

_ADDRESSES = ("endpoints", "socket", "persist_dir")


def connection_options(kernel: Kernel, given: Options) -> Options:
    """Returns the options for `connect`: the caller's, with config.toml filling the gaps.

    Raises if there is no token, because a workspace must never fall back to the operator's rights.
    """
    options = given.copy()
    if kernel.endpoint and not any(map(options.get, _ADDRESSES)):
        options["endpoints"] = kernel.endpoint
    if not (options.get("token") or options.get("agent")):
        variable = variable_in(kernel.api_key)
        options["token"] = os.environ.get(variable)
        if not options["token"]:
            raise InvalidRequest(f"{variable} is not set: put the agent's token in it, or use --as")
    return options


def attempt(sync: Callable[[], Synced]) -> tuple[bool, str]:
    """Runs a background sync. Returns whether it succeeded, and a one-line summary."""
    try:
        synced = sync()
    except (EpigraphError, OSError) as error:
        return False, f"offline: {error}"
    conflicts = sum(conflict.resolution == "ask" for conflict in synced.conflicts)
    counts = (
        f"written: {len(synced.written)}, sent: {len(synced.sent)}, open conflicts: {conflicts}"
    )
    return synced.ok, "; ".join([counts, *synced.notes, *synced.problems])


def attempt_and_log(sync: Callable[[], Synced]) -> None:
    went_well, outcome = attempt(sync)
    logger.log(logging.INFO if went_well else logging.WARNING, "workspace sync: %r", outcome)


@contextmanager
def repeating(act: Callable[[], object], interval: float) -> Iterator[None]:
    """Calls `act` every `interval` seconds in a thread, until the block ends.

    A call that is running when the block ends is allowed to finish.
    """
    stopping = threading.Event()

    def repeat() -> None:
        while not stopping.wait(interval):
            act()

    thread = threading.Thread(target=repeat, name="workspace sync", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
