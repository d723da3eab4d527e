import json
import os
import sqlite3
from contextlib import closing

import pytest

from epigraph import AccessDenied, NotFound, StorageError
from tests.support.daemons import wait_until
from tests.support.stores import flip

PADDING = "x" * 600_000  # so that the events around it are not joined into one segment


@pytest.fixture
def damaged(start_daemon):
    """Events 3 to 6 of `g` cannot be read. Its checkpoint is past them."""
    daemon = start_daemon(store="")
    with daemon.connect_sync() as admin:
        admin.agents.add("reader")
        graph = admin.graph("g")
        admin.graph("other").add_node("n")
        graph.grant("read", agent="reader")
        graph.add_node("a", {"v": "first", "padding": PADDING})
        daemon.restart()
        graph.add_node("b", {"v": "only here"})
        graph.revoke(agent="reader")
        graph.add_node("c")
        graph.add_node("a", {"v": "aardvark", "padding": PADDING})
        daemon.restart()
        graph.add_node("a", {"v": "last", "padding": PADDING})
        graph.add_edge("a", "b")
    daemon.stop()
    flip(daemon.data / "journal.db", "aardvark")
    return daemon


def problems(admin):
    return next(iter(admin.status().values())).usage.problems


def test_old_damage_is_found_stays_local_and_costs_only_history(damaged, start_daemon, tmp_path):
    with damaged.start().connect_sync() as admin:
        graph, file, copy = admin.graph("g"), tmp_path / "backup.db", start_daemon(launch=False)
        present = {node.id: node.properties for node in graph.nodes()}
        assert "'g' is damaged at event 3" in wait_until(lambda: problems(admin), "the check")[0]
        assert damaged.run("doctor", check=False).returncode == 1
        admin.graph("other").purge("n")
        assert (
            "epigraph repair" in damaged.run("backup", file, "--persist-dir", damaged.data).stderr
        )
        copy.run("restore", file, "--persist-dir", copy.data)

        said = damaged.run("repair").stdout

        assert "events 3 to 6 is lost; the present is whole" in said
        assert (problems(admin), admin.storage.repair()) == ([], [])
        damaged.restart(kill=True)
        assert {node.id: node.properties for node in graph.nodes()} == present
        assert (graph.successors("a"), graph.grants()) == (["b"], {})
        assert [it.after["v"] for it in graph.history("a")] == ["first", "last"]
        assert graph.as_of(2).get_node("a")["v"] == "first"
        with pytest.raises(NotFound, match="events from 3 were lost"):
            graph.as_of(7).nodes()
        graph.purge("b")
        graph.compact(before=graph.version())
    assert json.loads(damaged.run("verify", damaged.data, "--json").stdout)["problems"] == []


def test_without_a_checkpoint_the_rest_is_kept_and_a_revocation_holds(damaged):
    (damaged.data / "checkpoints.db").unlink()
    with damaged.start().connect_sync() as admin, damaged.connect_sync(agent="reader") as reader:
        graph = admin.graph("g")
        with pytest.raises(StorageError, match="epigraph repair"):
            graph.nodes()
        with pytest.raises(NotFound):
            admin.storage.repair("mistyped")

        (report,) = admin.storage.repair("g")

        assert (report.lost, report.present_is_whole) == ([(3, 6)], False)
        assert report.emptied_nodes == ["b"]
        assert {it.id: it.properties.get("v") for it in graph.nodes()} == {"a": "last", "b": None}
        with pytest.raises(AccessDenied):
            reader.graph("g").nodes()
    assert json.loads(damaged.run("verify", damaged.data, "--json").stdout)["lost_events"] == 4


def test_damaged_state_costs_no_event(start_daemon):
    daemon = start_daemon(store="")
    with daemon.connect_sync() as admin:
        graph = admin.graph("g")
        for number in range(3):
            graph.add_node("n", {"number": number})
        graph.compact(before=2)
        daemon.stop()
        with closing(sqlite3.connect(daemon.data / "journal.db")) as db, db:
            assert db.execute("UPDATE state SET value = x'c1'").rowcount
        daemon.start()

        assert "no event is lost" in daemon.run("repair").stdout

        assert (graph.get_node("n"), graph.horizon().version) == ({"number": 2}, 2)


def test_a_broken_link_between_pages_costs_one_segment_and_stops_no_backup(start_daemon, tmp_path):
    daemon, copy = start_daemon(store=""), start_daemon(store="", launch=False)
    with daemon.connect_sync() as admin:
        admin.graph("other").add_node("n")
        admin.graph("g").add_node("n", {"bytes": os.urandom(400_000)})
    daemon.stop()
    with (daemon.data / "journal.db").open("r+b") as file:
        file.seek(60 * 4096)  # each page of a long value begins with the number of the next
        file.write(b"\x7f")

    daemon.run("backup", tmp_path / "backup.db", "--persist-dir", daemon.data)
    copy.run("restore", tmp_path / "backup.db", "--persist-dir", copy.data)

    with copy.start().connect_sync() as admin:
        assert [(it.graph, it.lost) for it in admin.storage.repair()] == [("g", [(1, 1)])]
        assert admin.graph("other").has_node("n")
