"""File locks, which the kernel releases when their process ends.

A lock file holds its owner's process id until it is released cleanly, so the next owner can tell
that there was a crash.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ...shared.errors import Conflict
from . import layout
from .folder import Folder, redacted

SESSION = f"{layout.LOCKS}/session.lock"
"""Held during a boot and a session, so that only one agent works in a workspace at a time."""
WRITING = f"{layout.LOCKS}/write.lock"
"""Held while files are changed."""

WAIT_SECS = 60  # long enough for another process's sync to end
_RETRY_SECS = 0.01


@contextmanager
def locked(folder: Folder, path: str, wait_secs: float = WAIT_SECS) -> Iterator[str]:
    """Holds a lock. Yields the id of the process that last died holding it, or an empty string."""
    descriptor = folder.open(path, os.O_RDWR)
    try:
        deadline = time.monotonic() + wait_secs
        while not _take(descriptor):
            if time.monotonic() >= deadline:
                raise Conflict(f"process {_holder(descriptor)} holds {path}: wait for it to end")
            time.sleep(_RETRY_SECS)
        crashed = _holder(descriptor)
        os.pwrite(descriptor, f"{os.getpid():<16}".encode(), 0)
        try:
            yield crashed
        finally:
            os.ftruncate(descriptor, 0)
    finally:
        os.close(descriptor)


def publish(folder: Folder, path: str, text: str) -> None:
    """Takes the write lock and replaces a file that only programs write, with tokens removed."""
    with locked(folder, WRITING):
        folder.overwrite(path, redacted(text).encode())


def holder(folder: Folder, path: str) -> int | None:
    """Returns the id of the process that holds a lock, or None.

    It does not try to take the lock, because that could make a concurrent boot fail.
    """
    try:
        process = int(folder.read_bytes(path) or b"")
        os.kill(process, 0)
    except PermissionError:  # the process exists, but is another user's
        pass
    except (ValueError, OverflowError, ProcessLookupError):
        return None
    return process


def _take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _holder(descriptor: int) -> str:
    return os.pread(descriptor, 16, 0).decode(errors="replace").strip()
