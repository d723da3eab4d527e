"""What the store makes of trouble around it: deleted files, a wrong clock, a full disk."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from time import sleep

import pytest

from epigraph import StorageError
from epigraph.server.store.sqlite import SqliteFile
from tests.support.daemons import wait_until

WITH_A_CLOCK = """
import sys, datetime as real
from pathlib import Path
from epigraph.apps import cli
from epigraph.server.store import journal

offset = Path(sys.argv.pop(1))

class Clock:
    def now(zone):
        return real.datetime.now(zone) + real.timedelta(int(offset.read_text()))

journal.datetime = Clock
cli.main()
"""


@pytest.mark.parametrize("pattern", ["journal.db*", "journal.db-wal", "journal.db"])
def test_no_write_is_acknowledged_into_a_deleted_file_and_a_stop_saves_the_rest(daemon, pattern):
    with daemon.connect_sync() as admin:
        graph = admin.graph("g")
        graph.add_node("before")
        for file in daemon.data.glob(pattern):
            file.unlink()

        assert next(iter(admin.status().values())).health == "failing"
        with pytest.raises(StorageError, match="deleted or replaced"):
            graph.add_node("after")

        daemon.restart()
        assert [node.id for node in graph.nodes()] == ["before"]


@pytest.mark.parametrize("name", ["journal.db", "journal.db-wal"])
def test_no_write_is_acknowledged_into_a_file_that_was_replaced_in_a_quiet_folder(daemon, name):
    with daemon.connect_sync() as admin:
        sleep(0.2)  # so that the daemon trusts the folder's time
        admin.graph("g").add_node("before")
        shutil.copy(daemon.data / name, daemon.folder / "copy")
        (daemon.folder / "copy").replace(daemon.data / name)

        with pytest.raises(StorageError, match="deleted or replaced"):
            admin.graph("g").add_node("after")
    daemon.kill()


@pytest.mark.parametrize("days", [365, -365])
def test_a_wrong_clock_for_one_write_misdates_no_other(start_daemon, tmp_path, days):
    daemon, offset = start_daemon(launch=False), tmp_path / "offset"
    daemon.command = [sys.executable, "-c", WITH_A_CLOCK, offset]
    times = {}
    with daemon.start().connect_sync() as admin:
        graph = admin.graph("g")
        for version in range(1, 8):
            offset.write_text(str(days if version == 4 else 0))
            graph.add_node("n", {"version": version})
            times[version] = datetime.now(UTC)
            assert graph.as_of(times[version]).version == version
        daemon.restart(kill=True)

        assert [graph.as_of(times[it]).version for it in (1, 2, 5, 6, 7)] == [1, 2, 5, 6, 7]
        assert not graph.revert(datetime.now(UTC)).changed
        assert times[4] < graph.history("n")[4].time < times[5]


def test_an_old_sqlite_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StorageError, match=r"needs 3\.35 or later"):
        SqliteFile("file::memory:")


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 24 MiB in a namespace of its own: its holder, and its path from outside."""
    mount = f"mount -t tmpfs -o size=24m disk {tmp_path} && echo ready && exec cat"
    if not shutil.which("unshare"):
        pytest.skip("this needs Linux's namespaces")
    with subprocess.Popen(
        ["unshare", "-rm", "sh", "-c", mount], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user may not make a namespace")
        yield holder.pid, Path(f"/proc/{holder.pid}/root{tmp_path}")


@pytest.fixture
def cramped(start_daemon, small_disk, tmp_path):
    """A daemon on the small disk, which has not started."""
    (holder, _), daemon = small_disk, start_daemon(launch=False, reserve_mb=0)
    enter = ["nsenter", "-t", str(holder), "-U", "-m", "--preserve-credentials"]
    daemon.command, daemon.data = [*enter, *daemon.command], tmp_path / "data"
    return daemon


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while filler.write(bytes(4096)):
            pass


@pytest.mark.parametrize("end", [None, "stop", "kill"])
def test_the_spare_room_outlasts_a_program_that_keeps_filling_the_disk(cramped, small_disk, end):
    _, disk = small_disk
    with cramped.start().connect_sync() as admin:
        graph = admin.graph("g")
        for number in range(30):
            graph.add_node(f"n{number}", {"bytes": os.urandom(100_000)})
        fill(disk)
        wait_until(lambda: is_refused_as_full(graph), "the daemon to notice")
        fill(disk)
        if end:
            getattr(cramped, end)()
            fill(disk)
            cramped.start()
        fill(disk)

        assert graph.purge_all().changed

        assert shutil.disk_usage(disk).free > 2 * 2**20


def is_refused_as_full(graph):
    try:
        graph.add_node("small", {"bytes": os.urandom(8)})
    except StorageError as error:
        return "make room there" in str(error)
    return False


def test_a_full_disk_lets_the_daemon_start_read_revoke_purge_and_compact(cramped, small_disk):
    (_, disk), daemon = small_disk, cramped
    with daemon.start().connect_sync() as admin:
        graph = admin.graph("g")
        admin.agents.add("coder")
        graph.add_node("secret")
        graph.grant("read", agent="coder")
        for _ in range(60):
            graph.add_node("n", {"bytes": os.urandom(100_000)})
        daemon.stop()
        fill(disk)

        daemon.start()
        fill(disk)

        assert graph.node_count() == 2
        with pytest.raises(StorageError, match="is full"):
            graph.add_node("more")
        graph.revoke(agent="coder")
        admin.agents.rotate("coder")
        graph.purge("secret")
        graph.compact(before=graph.version())
        wait_until(lambda: shutil.disk_usage(disk).free > 5 * 2**20, "the space")
        daemon.restart()
        assert graph.add_node("more").changed
