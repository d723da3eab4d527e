"""A daemon waits here, for PostgreSQL and then for the lease, before it listens."""

import asyncio
import logging
from pathlib import Path

import psycopg

from ....shared.errors import StorageError
from ...concurrency.threads import JobThread
from ..database import Database
from ..folder import FENCE_FILE, LOG_FILE, derived_files
from . import schema
from .lease import Lease
from .link import Address, Link, describe
from .owner import SchemaDatabase
from .writer import SchemaWriter

logger = logging.getLogger(__name__)

_LOOK_SECS = 0.1
_RECONNECT_SECS = 0.25


async def take_ownership(url: str, folder: Path) -> Database:
    address, thread = Address(url), JobThread("lease")
    if (folder / LOG_FILE).exists() and not (folder / FENCE_FILE).exists():
        raise StorageError(
            f"{folder} holds a store in SQLite: move it with `epigraph migrate`,"
            " or give this daemon another data folder"
        )
    reported = None
    while True:
        links: list[Link] = []
        try:
            links.append(await thread.run(Link, address))
            await thread.run(schema.ensure, links[0], address)
            lease = await thread.run(Lease, links[0], folder)
            await _wait_for(lease, thread, folder, address)
            for _ in range(3):
                links.append(await thread.run(Link, address))
            writer = await thread.run(SchemaWriter, links[1], lease.fence)
            # With several hosts in the URL, this shows that all links reached the lease's.
            for link in links[1:]:
                await thread.run(link.value, "SELECT hold(%s)", lease.fence)
            if await thread.run(lease.renew):
                logger.info("owns %s, with fence %d", address, lease.fence)
                return SchemaDatabase(address, lease, thread, links, writer)
        except psycopg.Error as error:
            if not isinstance(error, psycopg.OperationalError) and error.sqlstate != schema.FENCED:
                raise address.failure(error) from None
            if reported != describe(error):
                reported = describe(error)
                logger.warning("waiting for %s: %s", address, reported)
        for link in links:
            link.close()
        await asyncio.sleep(_RECONNECT_SECS)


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
