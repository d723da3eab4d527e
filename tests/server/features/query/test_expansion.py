"""A step that makes no relationships reaches the same nodes as one that does."""

from random import Random

import pytest

from epigraph import InvalidRequest

VALUES = [1, 1.0, 2, 2.5, "a", "b", True, None, [1], {"k": 1}, float("nan"), "x" * 3000]


@pytest.fixture(scope="module", params=["one type", "two types", "parallel edges"])
def web(operator, request):
    """Node 0 is a hub in both directions."""
    random, graph = Random(1), operator.graph(f"global:{request.param.replace(' ', '-')}")
    pairs = {(random.randrange(700), int(700 * random.random() ** 3)) for _ in range(1500)}
    pairs |= {(0, 0), (1, 0), (0, 1), (1, 1), *((it, 0) for it in range(600))}
    pairs |= {(0, it) for it in range(50)}
    with graph.batch() as batch:
        for it in range(700):
            value = {"v": random.choice(VALUES), "i": it % 9, "s": f"s{it % 7}"}
            batch.add_node(f"n{it}", {"type": "AB"[it % 2], **value})
        for source, target in sorted(pairs):
            types = {"one type": "R", "two types": random.choice("RRS")}.get(request.param, "RS")
            for type in types:
                batch.add_edge(f"n{source}", f"n{target}", {"type": type})
    return graph


@pytest.mark.parametrize(
    "pattern",
    ["-[:R]->", "<-[:R]-", "<--", "--", "-[:R]->()<-[:R]-", "<-[:S]-()-[:R|S]-", "-[:R*1..3]->"],
)
def test_a_step_need_not_make_its_relationships(web, pattern):
    for rest in (
        "(c) RETURN count(DISTINCT c), count(DISTINCT c.v), count(DISTINCT c.id), max(c.s)",
        "(c:A) WHERE c <> a AND c.v >= 1 RETURN count(*), count(c.v), sum(c.i), avg(a.i)",
        "(c) WHERE c.s <> a.s AND (c.i < 4 OR c.v = 'a') RETURN count(DISTINCT c.s), min(c.i)",
        '(c) WHERE c.id > a.id AND 3 < c.i RETURN c.s, a.i, count(c.`"`) ORDER BY c.s, a.i',
    ):
        start = "MATCH (a) WHERE id(a) IN ['n0', 'n1', 'n2', 'n699'] MATCH "
        # Passing the path on makes every step keep its relationships.
        with_path = f"{start}p = (a){pattern}{rest.replace('RETURN', 'WITH * RETURN')}"
        assert web.query(f"{start}(a){pattern}{rest}") == web.query(with_path), rest


def test_a_scan_reads_many_nodes_as_it_reads_one(graph, table):
    graph.query(
        "UNWIND range(1, 300) AS i CREATE (:A:B {i: i, `a\"b`: i, day: date('2020-01-01')})"
    )
    graph.query("MATCH (n) WHERE n.i > 100 DELETE n")
    match = "MATCH (n:B) WHERE n.`a\"b` <= 50 AND n.day > date('2019-01-01')"
    assert table(f"{match} RETURN count(n), sum(n.i), max(n.day).year") == [(50, 1275, 2020)]
    written = "MATCH (m {i: 1}) SET m.i = 1001 WITH m MATCH (n:A) WHERE n.i > 99 RETURN sum(n.i)"
    assert table(written) == [(1101,)]


@pytest.mark.parametrize("arrow", ["->", "-"])
def test_a_reach_gives_the_ends_of_all_trails(web, arrow):
    match = f"PROFILE MATCH (a {{id: 'n2'}})-[t:R*1..2]{arrow}(c) %s RETURN count(DISTINCT c)"
    reach, trails = web.query(match % ""), web.query(match % "WITH t, c")
    assert reach == trails != [{"count(DISTINCT c)": 0}]
    assert (reach.profile[2].operator, trails.profile[2].operator) == ("Reach", "ExpandTrails")


@pytest.mark.parametrize("rest", ["RETURN sum(c.s)", "WHERE c.s RETURN count(*)"])
def test_a_value_of_the_wrong_type_is_refused(web, rest):
    with pytest.raises(InvalidRequest, match="a string"):
        web.query(f"MATCH (a {{id: 'n0'}})-->(c) {rest}")
