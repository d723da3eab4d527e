"""Equivalent spellings of a random query give the same rows, for about the same work.

One spelling of each hides its condition in a CASE, which no rewrite looks into. It gives the rows
that the others must have.
"""
# ruff: noqa: E501 (a query reads best on one line)

from random import Random

import pytest


@pytest.fixture(scope="module")
def web(operator):
    random, graph = Random(7), operator.graph("global:rewrites")
    with graph.batch() as batch:
        for it in range(40):
            batch.add_node(
                f"n{it}", {"type": "AAB"[it % 3], "k": it, "w": random.choice([1, 2, 3, None])}
            )
        for _ in range(70):
            edge = {"type": random.choice("RRS"), "w": random.choice([1, 2, 3, 3, None])}
            batch.add_edge(f"n{random.randrange(40)}", f"n{random.randrange(40)}", edge)
    return graph


def all_of(random, test):
    items = random.choice(["relationships(p)", "nodes(p)", "nodes(p)[1..-1]"])
    return [
        f"all(x IN {items} WHERE {test})",
        f"none(x IN {items} WHERE NOT {test})",
        f"NOT any(x IN {items} WHERE NOT ({test}))",
        f"any(y IN [x IN {items} | {test}] WHERE NOT y) = false",
        f"size([x IN {items} WHERE {test}]) = size({items})",
        f"size([x IN {items} WHERE NOT coalesce({test}, false)]) = 0",
    ]


def spellings(random):
    """Returns a query whose condition is hidden, and its equivalents."""
    k, other, w, most = (random.randrange(n) for n in (40, 40, 4, 3))
    type, arrow, most = random.choice("RS"), random.choice(["-", "->"]), most + 2
    ends = f"MATCH (a {{k: {k}}}), (b {{k: {other}}}) "
    shape, conditions, others = random.choice(
        [
            (
                f"{ends}MATCH p = allShortestPaths((a)-[*..5]{arrow}(b)) WHERE %s RETURN length(p)",
                all_of(random, f"x.w <> {w}"),
                [],
            ),
            (
                f"{ends}MATCH p = shortestPath((a)-[*..5]{arrow}(b)) WHERE %s RETURN length(p)",
                [f"none(r IN relationships(p) WHERE type(r) = '{type}')", f"NOT '{type}' IN [r IN relationships(p) | type(r)]"],
                [f"{ends}MATCH p = ANY SHORTEST (a)-[:!{type}]{arrow}{{1,5}}(b) RETURN length(p)"],
            ),
            (
                f"MATCH p = ({{k: {k}}})-[rs*..5]{arrow}(b) WHERE %s RETURN DISTINCT b.k",
                [f"length(p) <= {most} AND all(r IN rs WHERE r:{type})", f"NOT ({most} < size(rs) OR any(r IN rs WHERE type(r) <> '{type}'))"],
                [f"MATCH ({{k: {k}}})-[:{type}*..{most}]{arrow}(b) RETURN DISTINCT b.k", f"MATCH ({{k: {k}}}) (()-[:{type}]{arrow}()){{1,{most}}} (b) RETURN DISTINCT b.k"],
            ),
            (
                f"MATCH (a)-[r]{arrow}(b) WHERE %s RETURN a.k, b.k",
                [f"b.k IN [{k}, {other}] AND r:{type}", f"(b.k = {k} OR {other} = b.k) AND type(r) = '{type}'", f"NOT (b.k <> {k} AND b.k <> {other}) AND type(r) IN ['{type}']"],
                [f"MATCH (a)-[:{type}]{arrow}(b) WITH a, b WHERE b.k IN [{k}, {other}] RETURN a.k, b.k"],
            ),
            (
                "MATCH (a) WHERE %s RETURN a.k",
                [f"a:B AND (a)-[*..3]{arrow}({{w: {w}}})", f"'B' IN labels(a) AND COUNT {{ (a)-[*..3]{arrow}({{w: {w}}}) }} > 0", f"a:B AND size([(a)-[*..3]{arrow}({{w: {w}}}) | 1]) <> 0"],
                [],
            ),
        ]
    )  # fmt: skip
    return shape % f"CASE WHEN {conditions[0]} THEN true END", [
        shape % it for it in conditions
    ] + others


def run(graph, query):
    rows = graph.query(f"PROFILE {query}")
    return sorted((*row.values(),) for row in rows), sum(it.rows + it.reads for it in rows.profile)


@pytest.mark.parametrize("seed", [1, 2])
def test_equivalent_queries_agree_in_rows_and_in_work(web, seed):
    random, answered, saved = Random(seed), 0, 0
    for _ in range(60):
        hidden, queries = spellings(random)
        expected, plain_work = run(web, hidden)
        rows, work = zip(*(run(web, query) for query in queries), strict=True)
        assert [*rows] == [expected] * len(queries), queries
        assert max(work) <= 3 * min(work) + 30, (queries, work)
        answered, saved = answered + bool(expected), saved + (2 * max(work) < plain_work)
    assert answered > 20
    assert saved > 20


@pytest.mark.parametrize(
    "condition",
    [
        "none(r IN relationships(p) WHERE type(r) = 'OUT')",
        "NOT any(n IN nodes(p) WHERE n.k = 11)",
        "none(n IN nodes(p)[1..-1] WHERE n.k = 11)",
        "[r IN relationships(p) WHERE r:OUT] = [] OR false",
        "size([r IN relationships(p) WHERE r:TO]) = length(p)",
        "NOT door IN nodes(p)",
        "length(p) < $two",
        "size(nodes(p)) < 3",
        "none(n IN nodes(p)[1..size(nodes(p)) - 1] WHERE n.k = 11)",
        "none(n IN nodes(p)[1..length(p)] WHERE n.k = 11)",
        "none(i IN range(0, length(p) - 1) WHERE type(relationships(p)[i]) = 'OUT')",
        "reduce(ok = true, n IN nodes(p) | ok AND n <> door)",
        "NOT reduce(seen = false, r IN relationships(p) | r:OUT OR seen)",
        "all(n IN [m IN nodes(p) WHERE m:Room] WHERE n.k >= 0 AND n.k < 11)",
    ],
)
def test_a_shortest_path_that_cannot_exist_is_given_up_at_once(graph, condition):
    graph.query("""
        UNWIND range(0, 11) AS k CREATE (:Room {k: k});
        MATCH (a:Room), (b:Room) WHERE a.k < b.k CREATE (a)-[:TO]->(b);
        MATCH (door {k: 11}) CREATE (door)-[:OUT]->(:Yard)
    """)
    match = "MATCH (door {k: 11}) MATCH p = shortestPath(({k: 0})-[*]-(:Yard))"
    rows = graph.query(f"PROFILE {match} WHERE {condition} RETURN p", {"two": 2}, deadline=10)
    assert rows == []
    assert sum(step.reads for step in rows.profile) < 50


@pytest.mark.parametrize(
    "condition",
    [
        "reduce(ok = true, x IN l | ok AND x > 0)",
        "reduce(ok = false, x IN l | x > 0 OR ok)",
        "reduce(ok = false, x IN l | ok AND x > 0)",
        "all(i IN range(0, size(l) - 1) WHERE l[i] > 0)",
        "all(i IN range(0, size(l) - 1) WHERE l[i] > i)",
        "all(y IN [x IN l WHERE x <> 0] WHERE 2 / y > 0)",
        "all(x IN l[0..size(l) - 1] WHERE x > 0)",
    ],
)
def test_a_rewritten_condition_has_the_value_of_the_original(table, condition):
    table("CREATE ()")
    lists = [[], [0], [1], [None], [1, None], [0, None], [1, 0], [1, 1], [0, 2], [1, -1, 2]]
    start = "UNWIND $lists AS given WITH [x IN given | x] AS l"
    values = table(f"{start} RETURN l, {condition}", lists=lists)  # RETURN is not rewritten
    for negation, wanted in (("", True), ("NOT", False)):
        kept = table(f"{start} MATCH () WHERE {negation} {condition} RETURN l", lists=lists)
        assert kept == [(items,) for items, value in values if value is wanted]


def test_a_detour_is_searched_for_only_towards_the_target(graph):
    graph.query("""
        UNWIND range(0, 9) AS k CREATE (:Room {k: k});
        MATCH (a:Room), (b:Room) WHERE a.k < b.k CREATE (a)-[:TO]->(b);
        MATCH (a {k: 0}) CREATE (a)-[:TO]->(yard:Yard),
            (a)-[:TO]->()-[:TO]->()-[:TO]->(:Shed)-[:TO]->()-[:TO]->(yard)
    """)
    rows, work = run(
        graph,
        "MATCH p = shortestPath((:Yard)-[*]-({k: 0})) WHERE any(n IN nodes(p) WHERE n:Shed)"
        " MATCH q = shortestPath(({k: 0})-[*]-(:Yard)) WHERE any(n IN nodes(q) WHERE n:Shed)"
        " RETURN length(p), length(q)",
    )
    assert rows == [(5, 5)]
    assert work < 4000
