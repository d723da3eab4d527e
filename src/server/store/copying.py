"""Backup, restore and migrate: reading the configured store, or filling it."""

from contextlib import AbstractContextManager
from functools import partial
from time import time_ns

from ...shared.errors import Conflict, NotFound
from ...shared.settings import Settings
from .database import LOG_TABLES
from .folder import FENCE_FILE, LOG_FILE, check_not_moved, read_file, sync_folder, write_file
from .whole_store import StoreReader, fill


def read_store(settings: Settings) -> AbstractContextManager[StoreReader]:
    if settings.store:
        from .postgresql.copying import read_schema

        return read_schema(settings.store)
    folder = settings.data_folder
    check_not_moved(folder)
    if not (folder / LOG_FILE).is_file():
        raise NotFound(f"there is no store in {folder}: give the data folder with --persist-dir")
    return read_file(folder / LOG_FILE, backup=False)


def next_epoch(source: StoreReader) -> int:
    """Return the epoch for a store that is restored from this backup.

    It is the time in microseconds. That is above the epoch of every earlier restore plus any
    version, which the backup itself cannot know of.
    """
    return max(time_ns() // 1000, source.counter("epoch") + 2**32)


def fill_store(settings: Settings, source: StoreReader, epoch: int) -> None:
    """Copy `source` into the configured store, which must be empty, all or nothing.

    The caller must hold the data folder's lock.
    """
    folder = settings.data_folder
    if settings.store:
        from .postgresql.copying import fill_schema

        fill_schema(settings.store, source, epoch)
        (folder / FENCE_FILE).touch()
        sync_folder(folder)
        return
    check_not_moved(folder)
    if any(folder.glob("journal.*")):  # SQLite would apply a stray write-ahead log to the new file
        raise Conflict(
            f"{folder} holds a store: move its journal.* files away, or use a new folder"
        )
    write_file(folder / LOG_FILE, LOG_TABLES, partial(fill, source=source, epoch=epoch))
