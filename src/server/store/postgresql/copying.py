"""Reading a whole schema, and filling an empty one."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

import psycopg

from ....shared.contracts.events import Mark
from ....shared.errors import Conflict, NotFound
from ..chain import encode
from ..database import PlacedRow, Source
from . import schema
from .link import Address, Link
from .reader import SchemaReader, decode_value

_ROWS_PER_FETCH = 256


class SchemaSource(Source):
    reader: SchemaReader
    checkpoint_remedy = "delete its rows from the table `snapshots`"

    def __init__(self, link: Link) -> None:
        link.db.execute("SET default_transaction_isolation = 'repeatable read'")
        link.db.read_only = True
        self.reader = SchemaReader(link)
        self._link = link

    def still(self) -> AbstractContextManager[object]:
        return self._link.db.transaction()

    def graphs(self) -> list[str]:
        return [name.decode() for (name,) in self._stream("SELECT DISTINCT graph FROM log")]

    def rows(self) -> Iterator[PlacedRow]:
        query = "SELECT position, graph, version, head, body FROM log ORDER BY position"
        for position, graph, version, head, body in self._stream(query):
            yield position, graph.decode(), version, head, body

    def marks(self) -> Iterator[tuple[str, Mark]]:
        for key, graph, value in self._stream("SELECT key, graph, value FROM marks"):
            yield graph.decode(), Mark(key.decode(), decode_value(value))

    def checkpoint(self, graph: str) -> list[bytes]:
        return self.reader.checkpoint(graph)

    def unfinished_purges(self) -> list[str]:
        return self.reader.unfinished_purges()

    def problems(self) -> list[str]:
        return []  # the server's own files are for pg_amcheck

    def _stream(self, query: str) -> Iterator[Any]:
        """Only inside `still`."""
        with self._link.db.cursor("everything", binary=True) as cursor:
            cursor.itersize = _ROWS_PER_FETCH
            yield from cursor.execute(query)


@contextmanager
def read_schema(url: str) -> Iterator[Source]:
    address = Address(url)
    with _connected(address) as link:
        if not schema.exists(link, address):
            raise NotFound(f"there is no store in {address}")
        yield SchemaSource(link)


def fill_schema(url: str, source: Source) -> None:
    address = Address(url)
    with _connected(address) as link:
        schema.ensure(link, address)
        with link.replicated(), link.db.transaction(), link.db.cursor() as cursor:
            # The lock on the lease keeps daemons out until this commits.
            free = link.value("UPDATE lease SET fence = fence + 1 RETURNING holder ISNULL")
            if link.value("SELECT true FROM log LIMIT 1"):
                raise Conflict(f"{address} holds a store: name a new one with ?schema=NAME")
            if not free:
                raise Conflict(f"a daemon owns {address}: stop it, or name a new schema")
            with cursor.copy("COPY log FROM STDIN") as copy:
                for position, graph, *rest in source.rows():
                    copy.write_row((position, graph.encode(), *rest))
            with cursor.copy("COPY marks FROM STDIN") as copy:
                for graph, mark in source.marks():
                    copy.write_row((mark.key.encode(), graph.encode(), encode(mark.value)))


@contextmanager
def _connected(address: Address) -> Iterator[Link]:
    try:
        with closing(Link(address)) as link:
            yield link
    except psycopg.Error as error:
        raise address.failure(error) from None
