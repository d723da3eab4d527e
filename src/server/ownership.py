"""Taking a data folder: its lock and its secret."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..shared.errors import Conflict, StorageError
from ..shared.folders import LOCK_FILE, SECRET_FILE, read_secret
from ..shared.settings import Settings


@contextmanager
def own(folder: Path) -> Iterator[None]:
    """The kernel holds the lock, so it ends with the process and can never be stale."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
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
        lock.truncate(0)
        print(os.getpid(), file=lock, flush=True)
        yield


def ensure_secret(settings: Settings) -> str:
    file = settings.data_folder / SECRET_FILE
    if not settings.auth_secret and not file.exists():
        draft = file.with_suffix(".new")
        with draft.open("w") as stream:
            print(secrets.token_urlsafe(32), file=stream, flush=True)
            os.fsync(stream.fileno())
        # SQLite syncs the folder when it creates its files, which makes this name durable too.
        draft.rename(file)
    return read_secret(settings)
