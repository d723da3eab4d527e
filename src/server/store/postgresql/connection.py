"""A connection to one shard's schema, set up so that a commit is durable when it returns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from ....shared.errors import InvalidRequest, StorageError
from ..database import Sql, value

_DEFAULT_SCHEMA = "epigraph"
_FIXED = {
    "target_session_attrs": "read-write",
    "client_encoding": "UTF8",  # from a SQL_ASCII database, psycopg would give text as bytes
}
_DEFAULTS = {
    "application_name": "epigraph",
    "connect_timeout": "2",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
}

# These override the settings of the server, the database and the role. Only the two highest levels
# of `synchronous_commit` wait for the disk both here and on a synchronous standby. Every query of
# ours has an index, which a plan made while the tables were empty would not use.
_SESSION = """
    SELECT set_config('synchronous_commit', CASE current_setting('synchronous_commit')
        WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, false);
    SET client_min_messages = warning;
    SET default_transaction_isolation = 'read committed';
    SET statement_timeout = 0;
    SET lock_timeout = 0;
    SET idle_session_timeout = 0;
    SET idle_in_transaction_session_timeout = 0;
    SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'transaction_timeout';
    SET enable_seqscan = off;
    SET jit = off;
"""


class OnlyLocal(psycopg.OperationalError):
    """A commit that the primary has, and its synchronous standby may not."""


class Address:
    """A libpq URL, with one more parameter: `schema`. As text, it shows no password."""

    def __init__(self, url: str) -> None:
        base, _, query = url.partition("?")
        pairs = [pair for pair in query.split("&") if pair]
        schemas = [pair for pair in pairs if pair.startswith("schema=")]
        self.schema = unquote(schemas[-1].partition("=")[2]) if schemas else _DEFAULT_SCHEMA
        if not re.fullmatch(r"[a-z_][a-z0-9_]{0,62}", self.schema):
            raise InvalidRequest("the store's schema must be up to 63 of a-z, 0-9 and _")
        others = "&".join(pair for pair in pairs if pair not in schemas)
        refusal = InvalidRequest(
            "the store is not a PostgreSQL URL that libpq accepts:"
            " write postgresql://USER@HOST:PORT/DATABASE?schema=NAME"
        )
        if not base.startswith(("postgresql://", "postgres://")):
            raise refusal
        try:
            given = conninfo_to_dict(f"{base}?{others}")
        except (psycopg.Error, UnicodeError):
            raise refusal from None  # libpq's message can quote the password
        self._host_and_database = f"{given.get('host', 'localhost')}/{given.get('dbname', '')}"
        parameters: dict[str, Any] = {**_DEFAULTS, **given, **_FIXED}
        self.conninfo = make_conninfo(**parameters)

    def __str__(self) -> str:
        return f"schema {self.schema} of PostgreSQL at {self._host_and_database}"

    def failure(self, error: psycopg.Error) -> StorageError:
        return StorageError(f"the store failed ({describe(error)}): check {self}")


class Connection(Sql):
    def __init__(self, address: Address) -> None:
        self.db = psycopg.connect(address.conninfo, autocommit=True, prepare_threshold=None)
        self._warning: str | None = None
        try:
            self._check_unpooled(address)
            self.db.prepare_threshold = 5
            self.db.execute(f'{_SESSION} SET search_path = "{address.schema}"')
            if value(self, "SHOW fsync") != "on":
                raise StorageError(f"{address} would lose writes in a power cut: turn fsync on")
        except BaseException:
            self.close()
            raise
        self.db.add_notice_handler(self._note)

    def rows(self, query: str, *parameters: Any) -> list[Any]:
        cursor = self.db.execute(query.replace("?", "%s"), parameters, binary=True)
        return cursor.fetchall() if cursor.description else []

    def many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        if rows := list(rows):
            with self.db.cursor() as cursor:
                cursor.executemany(statement.replace("?", "%s"), rows)

    def commit(self, statement: str, *parameters: Any) -> None:
        self.rows(statement, *parameters)

    def transaction(self) -> AbstractContextManager[object]:
        is_idle = self.db.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
        return self.db.transaction() if is_idle else nullcontext()

    def without_zeroing(self) -> AbstractContextManager[object]:
        return nullcontext()

    def give_back_space(self, spare_bytes: int) -> bool:
        return False  # autovacuum does that

    def reuse_write_ahead_log(self) -> None:
        """Do nothing, because the server manages its write-ahead log."""

    def shrink_write_ahead_log(self) -> None:
        """Do nothing, because the server manages its write-ahead log."""

    def drop_old_pages(self) -> bool:
        # PostgreSQL's old row versions cannot be erased from here, so there is nothing to wait for.
        return True

    @contextmanager
    def replicated(self) -> Iterator[None]:
        """Raise `OnlyLocal` if a commit in this block was not confirmed by the standby.

        When its wait for a standby is cancelled, PostgreSQL reports success, and only a warning
        says otherwise. That warning has no code of its own, and its text may be translated.
        """
        self._warning = None
        yield
        if self._warning:
            raise OnlyLocal(self._warning)

    def close(self) -> None:
        self.db.close()

    def _check_unpooled(self, address: Address) -> None:
        """Refuse a connection pooler in transaction mode, which would lose our session's settings.

        Such a pooler lends one server session to many clients, so a second connection gets ours.
        """
        session = "SELECT pg_backend_pid()"
        own = value(self, session)
        if own == self.db.info.backend_pid:
            return  # a pooler makes that number up
        with psycopg.connect(address.conninfo, autocommit=True, prepare_threshold=None) as other:
            with other.transaction():
                theirs = other.execute(session).fetchall()[0][0]
            if theirs == own or value(self, session) != own:
                raise StorageError(
                    f"{address} is behind a pooler in transaction mode, which cannot keep a"
                    " session's settings: connect directly, or set pool_mode = session"
                )

    def _note(self, notice: psycopg.errors.Diagnostic) -> None:
        self._warning = notice.message_primary


def describe(error: psycopg.Error) -> str:
    """Return an error's message on one line, without its detail, which can quote a row."""
    return " ".join((error.diag.message_primary or str(error)).split())
