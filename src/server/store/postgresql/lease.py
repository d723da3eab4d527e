"""Which daemon owns a shard.

1. Every write holds the fence that its daemon took, so a former owner commits nothing.
2. An owner answers for a little less than `LEASE_SECS` after it *sent* a renewal that succeeded.
   A standby takes over `LEASE_SECS` after it *saw* the last one. No two clocks are compared.
3. Taking and renewing are replicated commits. So an owner whose primary was replaced cannot
   renew, and all that a new owner can read has reached the synchronous standby.
"""

import logging
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn
from uuid import uuid4

import psycopg

from ....shared.folders import LOCK_FILE
from ..database import value
from .connection import Connection

logger = logging.getLogger(__name__)

LEASE_SECS = 3
_TRUSTED_SECS = 0.95 * LEASE_SECS  # clocks run at slightly different rates
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
# Linux's monotonic clock stops while the machine is suspended. That of macOS does not.
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)

_END_WRITERS = """
    SELECT pg_terminate_backend(pid) FROM pg_locks
    WHERE relation = 'lease'::regclass AND mode IN ('RowShareLock', 'RowExclusiveLock')
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


class LeaseRow(NamedTuple):
    fence: int
    renewals: int
    holder: str | None


class Lease:
    def __init__(self, connection: Connection, folder: Path) -> None:
        self.fence = 0
        self._connection = connection
        self._name = _name_of_lock(folder)
        self._seen: LeaseRow | None = None
        self._seen_at = self._valid_until = 0.0
        connection.db.execute("SET lock_timeout = '250ms'")

    @property
    def valid(self) -> bool:
        return _now() < self._valid_until

    def look(self) -> LeaseRow:
        seen = LeaseRow(*self._connection.rows("SELECT fence, renewals, holder FROM lease")[0])
        if seen != self._seen:
            self._seen, self._seen_at = seen, _now()
        return seen

    def take(self, seen: LeaseRow) -> bool:
        """Take the lease if it has been free since the last `look`. Returns whether it did."""
        if seen.holder not in (None, self._name) and _now() < self._seen_at + LEASE_SECS:
            return False
        try:
            taken = self._extend(
                "UPDATE lease SET fence = fence + 1, holder = ?"
                " WHERE fence = ? AND renewals = ? RETURNING true",
                self._name,
                seen.fence,
                seen.renewals,
            )
        except psycopg.errors.LockNotAvailable:
            if seen.holder and self.look() == seen:  # it stopped in the middle of a transaction
                self._connection.rows(_END_WRITERS)
            return False
        if taken:
            self.fence = seen.fence + 1
            self._connection.db.execute("SET lock_timeout = 0")
        return taken

    def renew(self) -> bool:
        """Renew the lease, even if it has lapsed. Returns False if another daemon has taken it."""
        return self._extend(
            "UPDATE lease SET renewals = renewals + 1 WHERE fence = ? RETURNING true", self.fence
        )

    def release(self) -> None:
        """Give the lease up, so that the next owner need not wait for it to lapse."""
        self._valid_until = 0
        with suppress(psycopg.Error):
            self._connection.db.execute("SET synchronous_commit = off; SET lock_timeout = '1s'")
            self._connection.db.execute(
                "UPDATE lease SET holder = NULL WHERE fence = %s", [self.fence]
            )

    def _extend(self, statement: str, *parameters: object) -> bool:
        sent_at = _now()
        with self._connection.replicated():
            extended = bool(value(self._connection, statement, *parameters))
        if extended:
            self._valid_until = sent_at + _TRUSTED_SECS
        return extended


def exit_as_former_owner(reason: str) -> NoReturn:
    """End at once, answering nobody. Clients ask the next owner what became of their writes."""
    logger.critical("stopping, as this daemon may no longer own its shard: %s", reason)
    os._exit(os.EX_TEMPFAIL)


def _now() -> float:
    return time.clock_gettime(_CLOCK)


def _name_of_lock(folder: Path) -> str:
    """Return this daemon's name as a holder, which is that of its data folder's lock.

    This process holds that lock, so an earlier holder of the same name must be dead.
    """
    lock = (folder / LOCK_FILE).stat()
    kernel = _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else uuid4()
    return f"{os.uname().nodename} {kernel} {lock.st_dev}:{lock.st_ino}"
