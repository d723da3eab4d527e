"""A constraint holds for every write, and stays with its graph."""
# ruff: noqa: E501 (a query reads best on one line)

import pytest

from epigraph import Conflict, NotFound

UNIQUE = "CREATE CONSTRAINT email FOR (u:User) REQUIRE u.email IS UNIQUE"


def user(email):
    return {"type": "User", "email": email}


def batch_of(graph, nodes):
    with graph.batch() as batch:
        for id, email in nodes:
            batch.add_node(id, user(email))


def test_no_operation_can_make_a_duplicate(graph):
    batch_of(graph, [("a", "a@x"), ("b", "a@x")])
    with pytest.raises(Conflict, match="one User with email = 'a@x'"):
        graph.query(UNIQUE)
    duplicated = graph.version()
    graph.update_node("b", {"email": 1})
    graph.add_node("plain", {"email": "a@x"})
    version = graph.query(UNIQUE).version
    for write in (
        lambda: graph.add_node("c", user("a@x")),
        lambda: graph.add_node("c", user(1.0)),
        lambda: graph.update_node("b", {"email": "a@x"}),
        lambda: graph.query("MATCH (n {id: 'plain'}) SET n:User"),
        lambda: graph.query("UNWIND [1, 2] AS i CREATE (:Admin:User {email: 'new'})"),
        lambda: batch_of(graph, [(f"n{i}", f"e{i % 5999}") for i in range(6000)]),
        lambda: graph.revert(duplicated),
    ):
        with pytest.raises(Conflict, match="the constraint 'email'"):
            write()
    assert graph.version() == version
    batch_of(graph, [("a", 1), ("b", "a@x"), ("c", True), ("d", None), ("e", None)])
    graph.supersede_node("a", "renamed")
    graph.remove_node("b")
    graph.add_node("f", user("a@x"))
    graph.query("DROP CONSTRAINT email; CREATE (:User {email: 'a@x'})")
    assert graph.schema().constraints == []


@pytest.mark.parametrize(
    ("rule", "allowed", "refused"),
    [
        ("(n:A) REQUIRE (n.x, n.y) IS UNIQUE", "(:A {x: 1, y: 1}), (:A {x: 1, y: 2}), (:A {x: 1}), (:A {x: 1})", "(:A {x: 1, y: 2})"),
        ("(n:A) REQUIRE n.id IS UNIQUE", "(:A {id: '1'}), (:B {id: '1'}), (:A), (:A)", "(:A {id: '1'})"),
        ("(n:A) REQUIRE n.x IS NODE KEY", "(:A {x: [1]})", "(:A)"),
        ("(n:A) REQUIRE n.x IS NOT NULL", "(:A {x: 1}), (:A {x: 1})", "(:A)"),
        ("(n:A) REQUIRE n.x IS UNIQUE", "(:A {x: datetime('2024-01-01T12:00Z')})", "(:A {x: datetime('2024-01-01T14:00+02:00')})"),
        ("()-[r:R]-() REQUIRE r.x IS UNIQUE", "()-[:R {x: 1}]->()-[:S {x: 1}]->()", "()-[:R {x: 1}]->()"),
    ],
)  # fmt: skip
def test_kinds(graph, rule, allowed, refused):
    with pytest.raises(Conflict):
        graph.query(f"CREATE CONSTRAINT FOR {rule}; CREATE {allowed}, {refused}")
    graph.query(f"CREATE CONSTRAINT FOR {rule}")
    graph.query(f"CREATE {allowed}")
    with pytest.raises(Conflict):
        graph.query(f"CREATE {refused}")
    graph.query(f"MATCH (n) DETACH DELETE n; CREATE {allowed}")


def test_they_are_listed_and_named(graph, table):
    assert graph.query(UNIQUE).changes == {"constraints_added": 1}
    assert (
        graph.query(
            "CREATE CONSTRAINT IF NOT EXISTS FOR (n:User) REQUIRE (n.email) IS UNIQUE"
        ).version
        == 1
    )
    with pytest.raises(Conflict, match="IF NOT EXISTS"):
        graph.query(UNIQUE)
    with pytest.raises(NotFound):
        graph.query("DROP CONSTRAINT other")
    assert table("SHOW CONSTRAINTS YIELD name, type, labelsOrTypes, properties") == [("email", "UNIQUENESS", ["User"], ["email"])]  # fmt: skip
    assert "CONSTRAINT email FOR (n:User) REQUIRE n.email IS UNIQUE" in str(graph.schema())
    assert (graph.node_count(), graph.as_of(0).schema().constraints) == (0, [])


def test_they_outlast_a_restart_a_compaction_and_an_export(daemon, tmp_path):
    with daemon.connect_sync() as client:
        graph = client.graph("g")
        graph.query(f"{UNIQUE}; UNWIND range(1, 8000) AS i CREATE (:User {{email: i}})")
        graph.export_file(tmp_path / "g.jsonl")
        client.graph("copy").import_file(tmp_path / "g.jsonl")
        graph.compact(before=graph.version())
        daemon.restart()
        for name in ("g", "copy"):
            with pytest.raises(Conflict):
                client.graph(name).add_node("late", user(8000))


def test_they_reach_a_backup_and_a_mirror(daemon, start_daemon, tmp_path):
    peer, restored = start_daemon(), start_daemon(launch=False)
    with daemon.connect_sync() as client, peer.connect_sync() as there:
        client.graph("g").query(f"{UNIQUE}; CREATE (:User {{email: 1}})")
        there.mirrors.pull(client, "g")
        assert [each.name for each in there.graph("g").schema().constraints] == ["email"]
    daemon.run("backup", tmp_path / "backup.db", "--persist-dir", daemon.data)
    restored.run("restore", tmp_path / "backup.db", "--persist-dir", restored.data)
    restored.start()
    with restored.connect_sync() as client, pytest.raises(Conflict):
        client.graph("g").add_node("late", user(1))


def test_an_import_cannot_make_a_duplicate(graph, tmp_path):
    graph.query(f"{UNIQUE}; CREATE (:User {{email: 'a@x'}})")
    (tmp_path / "nodes.csv").write_text("id:ID,email,:LABEL\nb,a@x,User\n")
    with pytest.raises(Conflict, match="the constraint 'email'"):
        graph.import_file(tmp_path / "nodes.csv")
    assert graph.node_count() == 1
