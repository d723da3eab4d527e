"""A query that names what its graph lacks gets a warning, and any other gets none."""
# ruff: noqa: E501 (a query reads best on one line)

import pytest

SHOP = "CREATE (a:Buyer {name: 'a'})-[:BOUGHT {price: 2}]->(:Book {title: 't'}), (a)-[:KNOWS]->(:Buyer)"


@pytest.mark.parametrize(
    ("query", "warning"),
    [
        ("MATCH (n:buyer {name: 'a'}) RETURN n", "no node has the label 'buyer'; did you mean Buyer?"),
        ("MATCH (n) WHERE n:Book OR 'Boook' IN labels(n) RETURN n", "did you mean Book?"),
        ("MATCH ()-[:BOUGTH*]->() RETURN count(*)", "no relationship has the type 'BOUGTH'; did you mean BOUGHT?"),
        ("MATCH (n:Book) RETURN n.name", "no Book node has the property 'name'; they have title"),
        ("MATCH ()-[r:BOUGHT]->() WHERE r.prise > 1 RETURN r", "did you mean price?"),
        ("MATCH (:Book)-[:BOUGHT]->(b:Buyer) RETURN b", "the other direction, (:Buyer)-[:BOUGHT]->(:Book)?"),
        ("MATCH (b:Buyer) WHERE NOT (b)<-[:BOUGHT]-() RETURN b", "the other direction"),
        ("MATCH (:Book)-[:KNOWS]-() RETURN 1", "the graph has (:Buyer)-[:KNOWS]->(:Buyer)"),
        ("MATCH ({title: 't'})-[:BOUGHT]->(b) RETURN b", "the other direction, ()-[:BOUGHT]->({title: ...})?"),
        ("MATCH ((:Book)-[:BOUGHT]->())+ RETURN 1", "the other direction, ()-[:BOUGHT]->(:Book)?"),
        ("MATCH (n:$any(['Buyer', 'Bok'])) RETURN n", "did you mean Book?"),
        ("MATCH ({name: 'a'})-[:BOUGHT]->({title: 'other'}) RETURN 1", None),
        ("MATCH (n:Bok) SET n.x = 1", "did you mean Book?"),
        ("MATCH (b:Book)-[r:BOUGHT]-(a:Buyer) RETURN a.name, b.title, r.price, {k: 1}.other", None),
        ("MERGE (n:New {k: 1}) ON MATCH SET n.seen = true WITH n MATCH (m:New) RETURN m.k", None),
        ("MATCH (n:Book) SET n.reads = coalesce(n.reads, 0) + 1 REMOVE n:Gone, n.gone", None),
    ],
)  # fmt: skip
def test_warnings(graph, query, warning):
    graph.query(SHOP)
    for _ in range(2):
        assert [warning in each for each in graph.query(query).warnings] == [True] * bool(warning)


def test_warnings_follow_writes(graph):
    graph.query(SHOP)
    query = "MATCH (n:Book)-[:BOUGHT]->() RETURN n.isbn"
    for write, count in (
        ("MATCH (n:Book) SET n.isbn = 1", 1),
        ("CREATE (:Book)-[:BOUGHT]->()", 0),
        ("MATCH (n:Book) REMOVE n.isbn", 1),
        ("MATCH (:Book)-[r]->() DELETE r", 2),
    ):
        graph.query(write)
        assert len(graph.query(query).warnings) == count, write


def test_a_label_that_the_query_creates_is_not_reported_missing(graph):
    graph.query(SHOP)
    assert graph.query("MERGE (n:Shelf) RETURN n.colour").warnings == []


def test_one_graph_that_meets_a_query_does_not_silence_another(graph, operator):
    other, query = operator.graph(f"{graph.name}-other"), "MATCH (n:Book) RETURN n.title"
    graph.query(SHOP)
    other.query("CREATE (:Film)")
    assert [len(each.query(query).warnings) for each in (graph, other) * 2] == [0, 1, 0, 1]
