"""What is particular to a store in PostgreSQL, short of a failover."""

import asyncio
import json
import shutil
import subprocess
from contextlib import closing

import pytest

from epigraph import AccessDenied, StorageError
from epigraph.server.store.folder import FENCE_FILE
from epigraph.server.store.postgresql.connection import Address, Connection
from tests.support.daemons import wait_until
from tests.support.postgresql import ACCOUNT
from tests.support.stores import opened_blobs

WORD = "xylocarpous"


@pytest.fixture
def daemon(start_daemon, postgresql):
    return start_daemon(store=postgresql.new_store())


@pytest.fixture
def sql(daemon, postgresql):
    """Runs a statement, in which `$.` stands for the daemon's schema."""
    schema = daemon.environment["GRAPH_SERVICE_STORE"].rpartition("=")[2]
    return lambda statement: postgresql.sql(statement.replace("$.", f"{schema}."))


def refusal_to_start(daemon):
    assert daemon.launch().process.wait(30) == 1
    return daemon.log


async def test_shards_share_a_server_and_nothing_else(admin, start_daemon, postgresql):
    async with start_daemon(store=postgresql.new_store()).connect() as other:
        await admin.graph("g").add_node("ours")
        assert (await other.graph("g").add_node("theirs")).version == 1
        assert [node.id for node in await admin.graph("g").find()] == ["ours"]


async def test_grants_hold_for_graphs_that_are_not_in_memory(daemon, admin, agent):
    reader = await agent("reader")
    for name in ("kept", "revoked"):
        await admin.graph(name).add_node("n", {"in": name})
        await admin.graph(name).grant("read", agent="reader")
    await admin.graph("revoked").revoke(agent="reader")
    daemon.restart()

    assert await reader.graph("kept").get_node("n") == {"in": "kept"}
    with pytest.raises(AccessDenied):
        await reader.graph("revoked").get_node("n")


async def test_a_purge_leaves_the_content_in_no_table(admin, sql):
    def tables_holding():
        def rows(query):
            return sql(query.replace("FROM ", "FROM $.").replace("JOIN ", "JOIN $."))

        held = {it: [*opened_blobs(rows, it).values()] for it in ("log", "snapshot")}
        held["log"] += [runs for (runs,) in rows("SELECT runs FROM tail")]
        return [table for table, values in held.items() if WORD.encode() in b"".join(values)]

    graph = admin.graph("g")
    await graph.add_node("n", {"text": WORD})
    await graph.add_node("kept")
    await admin.checkpoint()
    assert tables_holding() == ["log", "snapshot"]

    await graph.purge("n")

    assert (tables_holding(), sql("SELECT FROM $.unfinished_purges")) == ([], [])


async def test_a_refused_commit_is_an_error_and_leaves_nothing(admin, sql):
    graph = admin.graph("g")
    await graph.add_node("before")
    sql("ALTER TABLE $.tail ADD CONSTRAINT refusal CHECK (false) NOT VALID")
    with pytest.raises(StorageError, match="refusal"):
        await graph.add_node("refused")
    sql("ALTER TABLE $.tail DROP CONSTRAINT refusal")

    assert (await graph.add_node("after")).version == 2
    assert [node.id for node in await graph.find()] == ["before", "after"]


async def test_a_commit_under_an_old_fence_writes_nothing(daemon, admin, postgresql, sql):
    await admin.graph("g").add_node("before")
    schema = sql("SELECT '$.'")[0][0]
    with postgresql.connect() as usurper, usurper.transaction():
        usurper.execute(f"UPDATE {schema}lease SET fence = fence + 1")
        writing = asyncio.ensure_future(admin.graph("g").add_node("fenced"))
        waiting = "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query ~ 'hold'"
        await asyncio.to_thread(wait_until, lambda: sql(waiting), "the commit to meet the fence")

    assert daemon.process.wait(30) == 75
    writing.cancel()
    assert sql("SELECT position FROM $.tail") == [(1,)]


async def test_verify_names_damage(daemon, admin, sql):
    for id in ("a", "b"):
        await admin.graph("g").add_node(id)
    await admin.checkpoint()
    report = json.loads(daemon.run("verify", "--json").stdout)
    assert [report[key] for key in ("events", "checkpoints", "problems")] == [2, 1, []]

    sql("UPDATE $.snapshot_blobs SET data = 'x'; UPDATE $.tail SET runs = 'x' WHERE position = 1")

    done = daemon.run("verify", check=False)
    assert done.returncode == 1
    assert "checksum" in done.stdout
    assert "damaged at event 1" in done.stdout


async def test_migrate_moves_a_store_and_no_daemon_serves_the_wrong_one(
    start_daemon, postgresql, clients
):
    daemon, url = start_daemon(store=""), postgresql.new_store()
    admin = await clients.enter_async_context(daemon.connect())
    for number in range(3):
        await admin.graph("g").add_node("n", {"number": number})
    migrate = ("migrate", url, "--persist-dir", daemon.data)
    assert "already owns" in daemon.run(*migrate, check=False).stderr
    daemon.stop()
    daemon.environment["GRAPH_SERVICE_STORE"] = url
    assert "move it with `epigraph migrate`" in refusal_to_start(daemon)

    daemon.run(*migrate)

    daemon.start()
    assert (await admin.graph("g").add_node("m")).version == 4
    assert [step.after["number"] for step in await admin.graph("g").history("n")] == [0, 1, 2]
    assert "g" in await admin.graphs()
    daemon.stop()
    daemon.environment["GRAPH_SERVICE_STORE"] = ""
    assert f"delete {FENCE_FILE}" in refusal_to_start(daemon)


@pytest.mark.parametrize(
    "url", ["mysql://me:hunter2@/db", "postgresql://me:hunter2%zz@/db", "postgresql:///?schema=a;b"]
)
def test_a_bad_url_is_refused_and_not_shown(start_daemon, postgresql_programs, url):
    log = refusal_to_start(start_daemon(store=url, launch=False))
    assert "the store" in log
    assert "hunter2" not in log


def test_a_newer_format_is_refused(daemon, sql):
    daemon.stop()
    sql("UPDATE $.epigraph SET format = format + 1")
    assert "upgrade Epigraph" in refusal_to_start(daemon)


def test_a_database_without_an_encoding_is_served(start_daemon, postgresql, monkeypatch):
    monkeypatch.setenv("PGCLIENTENCODING", "SQL_ASCII")  # which such a database gives its clients
    with start_daemon(store=postgresql.new_store()).connect_sync() as admin:
        admin.graph("größe").add_node("n")
        assert "größe" in admin.graphs()


def test_a_standby_with_another_secret_is_refused(daemon, start_daemon):
    url = daemon.environment["GRAPH_SERVICE_STORE"]
    other = start_daemon(store=url, auth_secret="another secret than the owner's", launch=False)
    assert "served with another secret" in refusal_to_start(other)
    daemon.stop()
    assert other.launch().process.wait(30) == 1


@pytest.mark.skipif(not shutil.which("pgbouncer"), reason="this needs PgBouncer")
@pytest.mark.parametrize("mode", ["transaction", "session"])
def test_a_pooler_is_refused_unless_it_keeps_sessions(start_daemon, postgresql, mode):
    folder, port = postgresql.folder, 6432 + len(mode)
    (folder / "users").write_text('"epigraph" ""')
    (folder / "pooler.ini").write_text(
        f"[databases]\npostgres = host={folder}\n[pgbouncer]\nunix_socket_dir = {folder}\n"
        f"listen_port = {port}\nauth_type = trust\nauth_file = {folder}/users\npool_mode = {mode}\n"
    )
    with subprocess.Popen(["pgbouncer", "-q", folder / "pooler.ini"], **ACCOUNT) as pooler:
        try:
            wait_until((folder / f".s.PGSQL.{port}").exists, "PgBouncer")
            daemon = start_daemon(store=f"{postgresql.new_store()}&port={port}", launch=False)
            if mode == "transaction":
                assert "pool_mode = session" in refusal_to_start(daemon)
            else:
                with daemon.start().connect_sync() as admin:
                    assert admin.graph("g").add_node("n").changed
                daemon.stop()
        finally:
            pooler.kill()


def test_a_timeout_for_transactions_does_not_reach_the_store(postgresql):
    if not postgresql.sql("SELECT FROM pg_settings WHERE name = 'transaction_timeout'"):
        pytest.skip("this needs PostgreSQL 17")
    address = Address(f"{postgresql.new_store()}&options=-ctransaction_timeout%3D500ms")
    with closing(Connection(address)) as connection, connection.transaction():
        assert connection.rows("SELECT true FROM pg_sleep(1)") == [(True,)]
