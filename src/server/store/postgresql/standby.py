"""A daemon waits here, for PostgreSQL and then for the lease, before it listens."""

import asyncio
import logging
from pathlib import Path

import psycopg

from ....shared.errors import StorageError
from ....shared.folders import read_secret
from ....shared.settings import Settings
from ...concurrency.threads import JobThread
from ..backend import Database
from ..folder import FENCE_FILE, LOG_FILE, derived_files
from . import schema
from .connection import Address, Connection, describe
from .lease import Lease
from .owner import FencedConnection, ReadingConnection, SchemaDatabase, SchemaWriter, keep_lease

logger = logging.getLogger(__name__)

_LOOK_SECS = 0.1
_RECONNECT_SECS = 0.25


async def take_ownership(settings: Settings) -> Database:
    assert settings.store
    address, folder, thread = Address(settings.store), settings.data_folder, JobThread("lease")
    secret_check = schema.check_of(read_secret(settings))
    if (folder / LOG_FILE).exists() and not (folder / FENCE_FILE).exists():
        raise StorageError(
            f"{folder} holds a store in SQLite: move it with `epigraph migrate`,"
            " or give this daemon another data folder"
        )
    reported = None
    while True:
        connections: list[Connection] = []
        try:
            connections.append(first := await thread.run(Connection, address))
            await thread.run(schema.ensure, first, address)
            await thread.run(schema.check_secret, first, address, secret_check)
            lease = await thread.run(Lease, first, folder)
            await _wait_for(lease, thread, folder, address)
            renewing = asyncio.create_task(keep_lease(lease, thread, address))
            try:
                writer = await asyncio.to_thread(_open, address, lease, secret_check, connections)
            except StorageError:
                await thread.run(lease.release)
                raise
            finally:
                renewing.cancel()
            if await thread.run(lease.renew):
                logger.info("owns %s, with fence %d", address, lease.fence)
                return SchemaDatabase(address, lease, thread, connections, writer)
        except psycopg.Error as error:
            if not isinstance(error, psycopg.OperationalError) and error.sqlstate != schema.FENCED:
                raise address.failure(error) from None
            if reported != describe(error):
                reported = describe(error)
                logger.warning("waiting for %s: %s", address, reported)
        for connection in connections:
            connection.close()
        await asyncio.sleep(_RECONNECT_SECS)


def _open(
    address: Address, lease: Lease, secret_check: bytes, connections: list[Connection]
) -> SchemaWriter:
    """Add the owner's other three connections, and make the schema ready."""
    connections.append(writing := FencedConnection(address, lease.fence))
    connections.append(ReadingConnection(address, writing))
    connections.append(FencedConnection(address, lease.fence))
    # With several hosts in the URL, this shows that all of them reached the lease's.
    for connection in connections[1:]:
        connection.rows("SELECT hold(?)", lease.fence)
    schema.upgrade(writing, address)
    schema.check_secret(writing, address, secret_check)  # it may have changed during the wait
    writing.commit("UPDATE epigraph SET secret_check = ?", secret_check)
    return SchemaWriter(writing, address)


async def _wait_for(lease: Lease, thread: JobThread, folder: Path, address: Address) -> None:
    record, fence = folder / FENCE_FILE, None
    record.touch()
    while True:
        seen = await thread.run(lease.look)
        if seen.fence != fence and str(seen.fence) != record.read_text():
            # Another owner may purge what this daemon's features have copied.
            for file in derived_files(folder):
                file.unlink()
        if await thread.run(lease.take, seen):
            record.write_text(str(lease.fence))
            return
        if seen.fence != fence:
            fence = seen.fence
            logger.info("standing by for %s, which %s owns", address, seen.holder)
        await asyncio.sleep(_LOOK_SECS)
