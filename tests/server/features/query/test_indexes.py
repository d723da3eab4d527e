"""Indexes and columns give what a plain scan gives, whatever has been written since."""

from collections import Counter
from random import Random

import pytest

from benchmarks.random_queries import comparable, statements
from epigraph.server.graph.model import Graph
from epigraph.shared.contracts.events import DropEdge, DropNode, PutEdge, PutNode
from epigraph.shared.properties import pack


@pytest.mark.parametrize("seed", [1, 2])
def test_columns_give_the_rows_that_the_engine_gives(graph, table, seed):
    answered = on_columns = 0
    for statement in statements(seed, 150):
        result = graph.query(f"PROFILE {statement.text}", statement.parameters)
        rows = [(*row.values(),) for row in result]
        if " RETURN " in statement.text:
            # Only a query that starts with a scan runs on columns.
            by_row = table(f"UNWIND [1] AS one {statement.text}")
            assert comparable(statement, rows) == comparable(statement, by_row), statement.text
            answered += bool(rows)
            on_columns += sum(step.columnar for step in result.profile) > 1
    assert answered > 80
    assert on_columns > 60


@pytest.mark.parametrize(
    "odd", [2**60 + 1, float("inf"), float("nan"), "7", True, [7], None], ids=repr
)
def test_a_value_that_no_column_holds_keeps_its_meaning(graph, table, odd):
    graph.query("UNWIND range(1, 600) AS i CREATE ({x: i % 9})")
    graph.add_node("odd", {"x": odd})
    for query in (
        "MATCH (n) WHERE n.x > 6 RETURN count(*)",
        "MATCH (n) WHERE n.x <> 1152921504606846976 RETURN count(*), max(n.x)",
        "MATCH (n) RETURN DISTINCT n.x ORDER BY n.x DESC LIMIT 3",
    ):
        assert repr(table(query)) == repr(table(f"UNWIND [1] AS one {query}"))


def test_columns_keep_the_sign_of_zero(graph, table):
    graph.query("UNWIND range(1, 600) AS i CREATE ({i: i % 2, x: [0.0, -0.0][i % 2]})")
    for value in ("toString(n.x)", "toString(-n.i * 1.5)", "ceil(n.i - 1.5)"):
        query = f"MATCH (n) RETURN {value}"
        assert repr(table(query)) == repr(table(f"UNWIND [1] AS one {query}"))


@pytest.mark.parametrize("pattern", ["-[*0..3]-", "<-[:R*2]-", "-[*1..3]->", "-[]-()-[]-"])
def test_columns_follow_no_relationship_twice(graph, table, pattern):
    for statement in statements(3, 0, size=560):
        graph.query(statement.text, statement.parameters)
    for query in (
        f"MATCH (a){pattern}(b) WHERE a.i > 6 RETURN b.i, count(*) ORDER BY b.i",
        f"MATCH (a) WHERE a.f > 2 AND (a){pattern}(a) RETURN a.k ORDER BY a.k",
        f"MATCH (a) WHERE a.f > 2 OPTIONAL MATCH (a){pattern}(b:C) RETURN count(*), count(b)",
    ):
        assert table(query) == table(f"UNWIND [1] AS one {query}") != []


def test_counts_and_labels_need_no_scan_to_be_right(graph, table):
    for statement in statements(4, 0, size=600):
        graph.query(statement.text, statement.parameters)
    for write in ("MATCH (n {i: 3}) DETACH DELETE n", "MATCH (n {i: 4}) CREATE (n)-[:R]->(:B)") * 2:
        for query in (
            "MATCH (n) RETURN count(n), count(*) + 1",
            "MATCH (n:B) RETURN count(n)",
            "MATCH (n:B) RETURN count(n.i), count(DISTINCT n)",
            "MATCH ()-[r]->() RETURN count(r)",
            "MATCH ()<-[:R|Nothing]-(b) RETURN count(b)",
            "MATCH ()-[r:S]-() RETURN count(r)",
            "MATCH ()-[r:S]->() RETURN count(r)",
            "MATCH (n) RETURN labels(n) AS labels, count(*) ORDER BY labels",
            "MATCH (n) WHERE 'B' IN labels(n) RETURN labels(n)[0] AS a, count(id(n)) ORDER BY a",
        ):
            assert table(query) == table(f"UNWIND [1] AS one {query}"), query
        graph.query(write)
    for pattern in ("(n)", "(n:B)", "()-[n:R]->()", "()-[n]->() WHERE type(n) = 'S'"):
        (step,) = graph.query(f"PROFILE MATCH {pattern} RETURN count(n)").profile
        assert step.operator == "CountFromIndex"


def test_edge_counts_and_columns_follow_every_kind_of_write(graph, table):
    made = graph.query("""
        CREATE (hub {id: 'hub'}) WITH hub UNWIND range(1, 1100) AS i
        CREATE (hub)<-[:R]-(n:A {id: 'n' + i, i: i})-[:S {w: i}]->(n)
    """)
    for write in (
        lambda: graph.query("MATCH (n {id: 'n7'})-[:R]->(hub) CREATE (n)-[:R]->(hub)-[:S]->(n)"),
        lambda: graph.remove_edge("n300", "hub"),
        lambda: graph.remove_node("hub"),
        lambda: graph.revert(made.version),
        lambda: graph.supersede_node("n8", "n900"),
        lambda: graph.purge("n9"),
        graph.clear,
        lambda: graph.query("CREATE (:A {i: 1})-[:R]->()"),
    ):
        for query in (
            "MATCH ()-[r:R]->() RETURN count(r)",
            "MATCH ()-[r:S]->() RETURN count(r)",
            "MATCH (a:A)-[r]->() RETURN type(r), count(*), sum(r.w), sum(a.i) ORDER BY type(r)",
        ):
            assert table(query) == table(f"UNWIND [1] AS one {query}"), query
        write()


def test_edge_counts_match_the_edges_after_random_changes():
    random, graph = Random(3), Graph()
    for _ in range(3000):
        # Node 0 gets so many edges that its row becomes a dict.
        source, target = str(random.choice([0, random.randrange(60)])), str(random.randrange(60))
        type, key = random.choice("RRS"), random.choice(["", "", "", "k"])
        put = PutEdge(source, target, pack({"type": type}), key)
        change = random.choices([put, DropEdge(source, target, type), DropNode(target)], [40, 9, 1])
        graph.apply([PutNode(source, pack({})), PutNode(target, pack({})), *change])
        if random.random() < 0.1:
            counts = graph.indexes.edge_counts(graph)
            list(counts.catch_up())
            assert counts.by_type == Counter(edge[2] for edge in graph.all_edges())


def test_indexes_follow_every_kind_of_write(graph, table):
    random, nodes = Random(5), {}

    def put(target, id):
        nodes[id] = {"type": random.choice("AB"), "k": random.choice([1, 1.0, True, 2, "x", None])}
        target.add_node(id, nodes[id])

    for round in range(40):
        if round % 20 == 0:
            graph.clear()
            nodes.clear()
            with graph.batch() as batch:
                for number in range(700):
                    put(batch, f"n{number}")
        put(graph, f"n{random.randrange(900)}")
        del nodes[gone := random.choice([*nodes])]
        graph.purge(gone) if round == 7 else graph.remove_node(gone)
        if round % 20 == 10:  # so many that starting afresh is cheaper
            with graph.batch() as batch:
                for id in [*nodes] * 2:
                    put(batch, id)
        type, k = random.choice("AB"), random.choice([1, True, "x"])
        expected = [
            id
            for id, node in nodes.items()
            if node == {"type": type, "k": k} and (node["k"] is True) == (k is True)
        ]
        assert [node.id for node in graph.find(type, where={"k": k})] == expected
        assert table(f"MATCH (n:{type} {{k: $k}}) RETURN id(n)", k=k) == [(id,) for id in expected]
        either = graph.find(where={"k": {"$in": ["x", 2]}})
        assert [node.id for node in either] == [id for id in nodes if nodes[id]["k"] in ("x", 2)]
        counts = table("MATCH (n) RETURN n.type, count(*) ORDER BY n.type")
        assert counts == [(it, sum(n["type"] == it for n in nodes.values())) for it in "AB"]


def test_indexes_count_towards_the_memory_budget_but_not_the_quota():
    graph = Graph()
    graph.apply([PutNode(str(i), pack({"k": i})) for i in range(1000)])
    estimated, live = graph.estimated_bytes, graph.live_bytes
    list(graph.indexes.narrow(graph, {"k": [5]}))
    assert graph.estimated_bytes > estimated + 100_000
    assert graph.live_bytes == live


def test_a_search_with_a_filter_finds_the_same_through_an_index(graph):
    graph.query("UNWIND range(0, 799) AS i CREATE ({id: 'n' + i, text: 'heron ' + i, k: i % 400})")

    def found(k):
        return {hit.id for hit in graph.search("heron", where={"k": k})}

    assert found(7) == {"n7", "n407"}
    graph.update_node("n7", {"k": 8})
    graph.remove_node("n8")
    assert (found(7), found({"$in": [8, "x"]}), found(-1)) == ({"n407"}, {"n7", "n408"}, set())
