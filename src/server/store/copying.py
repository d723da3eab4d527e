"""Reading a whole store, and filling a new one: the two halves of backup, restore and migrate.

Rows keep their positions, so a client that lost a reply before a move can still resume after it.
"""

import os
import sqlite3
from contextlib import AbstractContextManager, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from ...shared.errors import Conflict, NotFound, StorageError
from ...shared.settings import Settings
from .database import Source
from .folder import FENCE_FILE, LOG_FILE, check_not_moved, read_file
from .log import LogWriter


def read_store(settings: Settings) -> AbstractContextManager[Source]:
    if settings.store:
        from .postgresql.copying import read_schema

        return read_schema(settings.store)
    folder = settings.data_folder
    check_not_moved(folder)
    if not (folder / LOG_FILE).is_file():
        raise NotFound(f"there is no store in {folder}: give the data folder with --persist-dir")
    return read_file(folder / LOG_FILE, backup=False)


def fill_store(settings: Settings, source: Source) -> None:
    """All or nothing, and only a store that is empty. The caller owns the data folder."""
    folder = settings.data_folder
    if settings.store:
        from .postgresql.copying import fill_schema

        fill_schema(settings.store, source)
        (folder / FENCE_FILE).touch()
        _sync(folder)
        return
    check_not_moved(folder)
    if any(folder.glob("journal.*")):  # SQLite would apply a stray write-ahead log to the new file
        raise Conflict(
            f"{folder} holds a store: move its journal.* files away, or use a new folder"
        )
    write_file(folder / LOG_FILE, source)


def write_file(file: Path, source: Source) -> None:
    """The file appears only once it is whole and on disk."""
    try:
        with TemporaryDirectory(prefix=".epigraph-", dir=file.parent) as drafts:
            draft = Path(drafts, LOG_FILE)
            draft.touch(0o600)
            with closing(LogWriter(draft)) as writer:
                writer.fill(source.rows(), source.marks())
            draft.rename(file)
        _sync(file.parent)
    except (OSError, sqlite3.Error) as error:
        raise StorageError(f"cannot write {file}: {error}") from None


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
