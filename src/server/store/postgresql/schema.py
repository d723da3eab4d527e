"""One shard's tables: making them, and upgrading those of an earlier format."""

import logging

from ....shared.errors import StorageError
from ....shared.wire.auth import derive
from ..database import FORMAT_VERSION, LOG_TABLES, SNAPSHOT_TABLES, Sql, check_format, value
from ..format1 import Format1Schema
from ..whole_store import copy_checkpoints, fill
from .connection import Address, Connection

logger = logging.getLogger(__name__)

FENCED = "EP001"

# `hold` locks the lease's row until its transaction ends. The lock covers only the primary key,
# which is the fence. So it blocks a new owner, who changes the fence, but not a renewal.
_LEASE_TABLES = f"""
CREATE TABLE epigraph (format integer NOT NULL);
INSERT INTO epigraph VALUES ({FORMAT_VERSION});
CREATE TABLE lease (fence bigint PRIMARY KEY, renewals bigint NOT NULL, holder text);
INSERT INTO lease VALUES (0, 0, NULL);
CREATE FUNCTION hold(own bigint) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
    PERFORM FROM lease WHERE fence = own FOR KEY SHARE;
    IF NOT FOUND THEN
        RAISE 'another daemon has taken the lease' USING ERRCODE = '{FENCED}';
    END IF;
END $$;
"""
# The planner's samples would be copies that a purge misses, and blobs are compressed already.
_STORE_TABLES = (
    (LOG_TABLES + SNAPSHOT_TABLES).format(number="bigint", bytes="bytea", keyed="")
    + """
ALTER TABLE epigraph ADD secret_check bytea;
ALTER TABLE tail ALTER runs SET STATISTICS 0, ALTER runs SET STORAGE EXTERNAL;
ALTER TABLE log_keys ALTER secret SET STATISTICS 0;
ALTER TABLE snapshot_keys ALTER secret SET STATISTICS 0;
ALTER TABLE log_blobs ALTER data SET STORAGE EXTERNAL;
ALTER TABLE snapshot_blobs ALTER data SET STORAGE EXTERNAL;
"""
)
_FORMAT1_TABLES = ("log", "marks", "snapshots", "unfinished_purges")


def format_of(db: Sql, address: Address) -> int:
    """Return the format of the store in a schema, or 0 if it holds none."""
    query = "SELECT true FROM pg_tables WHERE schemaname = ? AND tablename = 'epigraph'"
    found = value(db, "SELECT format FROM epigraph") if value(db, query, address.schema) else 0
    check_format(found, address)
    return int(found)


def ensure(connection: Connection, address: Address) -> None:
    if format_of(connection, address):
        return
    with connection.transaction():
        connection.rows("SELECT pg_advisory_xact_lock(hashtext(?))", address.schema)
        # Not IF NOT EXISTS, which needs the right to create schemas even if this one is there.
        if not value(connection, "SELECT true FROM pg_namespace WHERE nspname = ?", address.schema):
            connection.db.execute(f'CREATE SCHEMA "{address.schema}"')
        if not format_of(connection, address):
            connection.db.execute(_LEASE_TABLES + _STORE_TABLES)


def upgrade(connection: Connection, address: Address) -> None:
    """Bring the schema to the present format in one transaction. The caller holds the lease."""
    found = format_of(connection, address)
    if found == FORMAT_VERSION:
        return
    logger.info("upgrading %s to format %d", address, FORMAT_VERSION)
    with connection.transaction():
        if found == 1:
            _convert_format_1(connection)
        connection.rows("UPDATE epigraph SET format = ?", FORMAT_VERSION)
    logger.info("%s has format %d now", address, FORMAT_VERSION)


def _convert_format_1(connection: Connection) -> None:
    for table in _FORMAT1_TABLES:
        connection.db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    connection.db.execute(_STORE_TABLES)
    source = Format1Schema(connection, connection, "old_")
    fill(connection, source, epoch=0)
    copy_checkpoints(connection, source)
    connection.db.execute(f"DROP TABLE {', '.join(f'old_{it}' for it in _FORMAT1_TABLES)}")


def check_of(secret: str) -> bytes:
    return derive(secret.encode(), "store")


def check_secret(db: Sql, address: Address, own: bytes) -> None:
    """Refuse a daemon whose secret is not the first owner's, since no token would work with it."""
    if format_of(db, address) > 1:  # format 1 has no such column
        held = value(db, "SELECT secret_check FROM epigraph")
        if held not in (None, own):
            raise StorageError(
                f"{address} is served with another secret, so no token would work with this"
                " daemon: give it that one. If it was changed on purpose, run"
                f" `UPDATE {address.schema}.epigraph SET secret_check = NULL`"
            )
