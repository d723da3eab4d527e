"""Locks a data folder for one daemon, and finds or creates its secret."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...shared.errors import Conflict, StorageError
from ...shared.folders import (
    LOCK_FILE,
    new_secret,
    read_secret,
    secret_file,
    write_secret,
)
from ...shared.settings import Settings
from ..runtime.disk_reserve import release_spare_space


@contextmanager
def own(folder: Path) -> Iterator[None]:
    """Hold a data folder's lock.

    The kernel releases it when the process ends, so it is never stale.
    """
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (folder / LOCK_FILE).exists():
            release_spare_space(folder)  # even the lock needs room
        lock = (folder / LOCK_FILE).open("a+")
    except OSError as error:
        raise StorageError(f"cannot use the data folder {folder}: {error}") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.seek(0)
            raise Conflict(
                f"a daemon (process {lock.read().strip()}) already owns {folder}:"
                " use it, or end it with `epigraph stop`"
            ) from None
        release_spare_space(folder)
        lock.truncate(0)
        print(os.getpid(), file=lock, flush=True)
        yield


def ensure_secret(settings: Settings) -> str:
    """Return the secret, creating the data folder's own secret file if there is none.

    A file that a setting names is never created, because its absence is more likely a mistake.
    """
    file = secret_file(settings)
    if not (settings.auth_secret or settings.secret_file or file.exists()):
        write_secret(file, new_secret())
    return read_secret(settings)
