"""Reading a whole schema, and filling an empty one."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import psycopg

from ....shared.errors import Conflict, NotFound
from ..database import FORMAT_VERSION, value
from ..format1 import Format1Schema
from ..whole_store import StoreReader, fill
from . import schema
from .connection import Address, Connection


@contextmanager
def read_schema(url: str) -> Iterator[StoreReader]:
    address = Address(url)
    with _connected(address) as connection:
        if not (found := schema.format_of(connection, address)):
            raise NotFound(f"there is no store in {address}")
        connection.db.execute("SET default_transaction_isolation = 'repeatable read'")
        connection.db.read_only = True
        source = (Format1Schema if found == 1 else StoreReader)(connection, connection)
        source.checkpoint_remedy = "delete its rows from the table `snapshots`"
        source.problems += [f"commit {it} is missing" for it in source.lost_commits()]
        yield source


def fill_schema(url: str, source: StoreReader, epoch: int) -> None:
    address = Address(url)
    with _connected(address) as connection:
        schema.ensure(connection, address)
        with connection.replicated(), connection.transaction():
            # The lock on the lease keeps daemons out until this commits.
            free = value(connection, "UPDATE lease SET fence = fence + 1 RETURNING holder ISNULL")
            is_old = schema.format_of(connection, address) == 1
            if is_old or StoreReader(connection, None).position():
                raise Conflict(f"{address} holds a store: name a new one with ?schema=NAME")
            if not free:
                raise Conflict(f"a daemon owns {address}: stop it, or name a new schema")
            connection.rows("UPDATE epigraph SET secret_check = NULL, format = ?", FORMAT_VERSION)
            fill(connection, source, epoch=epoch)


def record_secret(url: str, secret: str) -> None:
    """Record a rotated secret, so that only a daemon with the new one can take the shard."""
    address = Address(url)
    with _connected(address) as connection:
        if schema.format_of(connection, address) > 1:  # format 1 has no such column
            connection.rows("UPDATE epigraph SET secret_check = ?", schema.check_of(secret))


@contextmanager
def _connected(address: Address) -> Iterator[Connection]:
    try:
        with closing(Connection(address)) as connection:
            yield connection
    except psycopg.Error as error:
        raise address.failure(error) from None
