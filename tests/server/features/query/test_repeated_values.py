"""A list or a node that is in many rows is not gone through again for each.

The large cases would take many minutes if it were, and so would pass the query's deadline.
"""

import pytest

SIZE = 20_000


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("WITH l, count(*) AS n RETURN n", SIZE),
        ("WITH DISTINCT l, x % 3 AS rest RETURN count(*)", 3),
        ("WITH x WHERE 2 * x IN l RETURN count(*)", SIZE // 2),
    ],
)
def test_a_list_in_every_row(table, rest, expected):
    assert table(f"WITH range(1, {SIZE}) AS l UNWIND l AS x {rest}") == [(expected,)]


def test_long_lists_are_grouped_by_their_items(table):
    start = "WITH range(1, 30) AS a UNWIND [a, a, a + 1, [x IN a | x * 1.0], a, 1] AS l"
    assert table(f"{start} WITH l, count(*) AS n RETURN n") == [(4,), (1,), (1,)]
    assert table(f"{start} WITH DISTINCT l RETURN count(*)") == [(3,)]


@pytest.mark.parametrize("extra", ["[]", "[null]", "[40.0]", "[date('2020-01-31')]", "['40']"])
def test_a_long_list_has_the_members_that_equality_finds(table, extra):
    rows = table(f"""
        UNWIND [range(1, 30) + {extra}, range(2, 40)] AS l
        UNWIND [1, 1, 40, 1.0, true, null, '40', '2020-01-31', [1], 1] AS x
        RETURN x IN l, any(item IN l WHERE item = x)
    """)
    assert [found for found, _ in rows] == [expected for _, expected in rows]


def test_a_node_is_deleted_in_a_row_for_each_of_its_relationships(graph):
    graph.query("CREATE (h:Hub) FOREACH (i IN range(1, 10000) | CREATE (h)-[:HAS]->())")
    deleted = graph.query("MATCH (h:Hub)-->() DETACH DELETE h")
    assert deleted.changes == {"nodes_removed": 1, "edges_removed": 10_000}
