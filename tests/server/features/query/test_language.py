"""What queries mean."""
# ruff: noqa: E501 (a query reads best on one line)

import math
from datetime import UTC, date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from epigraph import Conflict, Edge, InvalidRequest, NotFound

TOWNS = """
    CREATE (a:Town {id: 'a', size: 3}), (b:Town:Port {id: 'b', size: 5}), (c:Town {id: 'c'}),
           (d:Farm {id: 'd', size: 1}),
           (a)-[:ROAD {km: 4}]->(b), (b)-[:ROAD {km: 9}]->(c), (a)-[:RAIL {km: 2}]->(b),
           (c)-[:ROAD {km: 1}]->(a), (c)-[:LANE]->(c)
"""


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("[7 / 2, -7 / 2, -7 % 2, 7 / 2.0, 2 ^ 3, -2 ^ 2, 2 ^ 3 ^ 2]", [3, -3, -1, 3.5, 8.0, 4.0, 64.0]),
        ("[0x1F, 0o17, 1e2, .5, -9223372036854775808]", [31, 15, 100.0, 0.5, -(2**63)]),
        ("[1 / 0.0, log(0), exp(1000)]", [math.inf, -math.inf, math.inf]),
        ("[null OR true, null AND false, null XOR true, NOT null]", [True, False, None, None]),
        ("[1 = 1.0, 1 = true, 1 < '2', 1 < 2 < 2, [1, null] = [1, 2]]", [True, False, None, False, None]),
        ("[2 IN [1, null], 1 IN [1, null], null IN []]", [None, True, False]),
        ("[[1, 2, 3][-1], [1, 2, 3][1..], [1][5], {a: 1}['a']]", [3, [2, 3], None, 1]),
        ("['a' + 1, [1] + 2, 0 + [1]]", ["a1", [1, 2], [0, 1]]),
        (r"['\u00e9\n', '\uD83D\uDE00', 'x12' =~ 'x\d+', 'xy' =~ 'x']", ["é\n", "😀", True, False]),
        ("[x IN range(5, 1, -2) WHERE x > 1 | x * 2]", [10, 6]),
        ("[reduce(ok = NOT true OR 1 < 2, x IN [1] | ok), 'a' || 'b', 'is ' + true]", [True, "ab", "is true"]),
        ("[x IN [1, 2] | [(x IN [1])]]", [[True], [False]]),
        ("reduce(sum = 0, x IN [1, 2, 3] | sum + x)", 6),
        ("[all(x IN [] WHERE x), any(x IN [null] WHERE x), single(x IN [1, 1] WHERE x = 1)]", [True, None, False]),
        ("[CASE 2 WHEN 1 THEN 'a' WHEN 2.0 THEN 'b' END, CASE WHEN null THEN 1 END]", ["b", None]),
        ("[toInteger('2.9'), toInteger(-2.9), toInteger('x'), toFloat('1_0')]", [2, -2, None, None]),
        ("[round(2.5), round(-2.5), round(1.005, 2), sign(-0.5)]", [3.0, -2.0, 1.01, -1]),
        ("[split('a,,b', ','), right('abc', 0), substring('abc', 1, 1)]", [["a", "", "b"], "", "b"]),
        ("{`$node`: {`$date`: 1}, end: 2 /* a keyword */}", {"$node": {"$date": 1}, "end": 2}),
        ("[round(1.25, 1, 'HALF_EVEN'), round(-1.5, 0, 'HALF_UP'), round(1.21, 1, 'CEILING')]", [1.2, -2.0, 1.3]),
        ("[split('a,b;;c', [',', ';']), btrim('xyaxy', 'yx'), ltrim('xax', 'x'), trim(TRAILING 'x' FROM 'xax')]", [["a", "b", "", "c"], "a", "ax", "xa"]),
        ("[x IN [1, null, [], [1, 'a'], [1.5, null], date()] | valueType(x)]", ["INTEGER NOT NULL", "NULL", "LIST<NOTHING> NOT NULL", "LIST<STRING NOT NULL | INTEGER NOT NULL> NOT NULL", "LIST<FLOAT> NOT NULL", "DATE NOT NULL"]),
        ("[1 IS :: INT, null IS :: STRING, null IS :: STRING NOT NULL, [1] IS NOT TYPED LIST<FLOAT> | MAP]", [True, True, False, True]),
        ("[vector.similarity.cosine([1, 0], [0, 2]), vector.similarity.euclidean([1, 0], [1, 2])]", [0.5, 0.2]),
        ("[x IN [1, 2, 5, null] | CASE x WHEN 1, 2 THEN 'few' WHEN > 4 THEN 'many' WHEN IS NULL THEN '?' END]", ["few", "few", "many", "?"]),
        (r"[nullIf(1, 1), char_length('ab'), normalize('\uFE64', NFKC), '\u212B' IS NORMALIZED]", [None, 2, "<", False]),
        ("[{`$date`: 'x'}]", [{"$date": "x"}]),
        ("date('2020-W53-5') + duration({months: 1})", date(2021, 2, 1)),
        ("localtime('23:30') + duration('PT1H')", time(0, 30)),
        ("duration.between(date('2020-01-31'), localdatetime('2020-03-01T06:00'))", "P1M1DT6H"),
        ("[c IN ['x'] | [trim('x' FROM 'xax'), trim(c FROM 'xa'), trim(LEADING c FROM 'xax')]]", [["a", "a", "ax"]]),
        ("[Infinity > 1e308, -Inf < 0, isNaN(NaN), [nan IN [1] | nan]]", [True, True, True, [1]]),
        ("localtime('10:00:00.000000001')", "10:00:00.000000001"),
        (
            "datetime('2021-03-28T01:30[Europe/Berlin]') + duration('PT1H')",
            datetime(2021, 3, 28, 3, 30, tzinfo=ZoneInfo("Europe/Berlin")),
        ),
    ],
)  # fmt: skip
def test_expressions(table, expression, value):
    assert repr(table(f"RETURN {expression}")) == repr([(value,)])


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("MATCH (n:Port|Farm) RETURN n.id ORDER BY n.size", [("d",), ("b",)]),
        ("MATCH (n) RETURN n.size ORDER BY n.size DESC SKIP 0 LIMIT 2", [(None,), (5,)]),
        ("MATCH ({id: 'c'})-[r]-() RETURN count(r)", [(3,)]),
        ("MATCH p = (({id: 'a'})-[:RAIL]->()) RETURN length(p) /* a */ // b", [(1,)]),
        ("MATCH (n) RETURN 1 AS a OFFSET 1 UNION DISTINCT RETURN 1 AS a", [(1,)]),
        ("MATCH ({id: 'a'})-[r]->()<-[s]-() RETURN type(r), type(s) ORDER BY r.km", [("RAIL", "ROAD"), ("ROAD", "RAIL")]),
        ("MATCH ({id: 'a'})-[:ROAD*]->(n) RETURN collect(n.id)", [(["b", "c", "a"],)]),
        ("MATCH ({id: 'a'})-[*]->(n) RETURN count(DISTINCT n)", [(3,)]),
        ("MATCH ()-[rs:ROAD*2]->({id: 'a'}) RETURN [r IN rs | r.km]", [([9, 1],)]),
        ("MATCH ({id: 'a'})-[*0..3 {km: 2}]->(n) RETURN n.id", [("a",), ("b",)]),
        ("MATCH p = allShortestPaths(({id: 'a'})-[*]->({id: 'c'})) RETURN length(p)", [(2,), (2,)]),
        ("MATCH (a {id: 'a'}), p = shortestPath((a)-[*]->(a)) RETURN length(p)", [(3,)]),
        ("MATCH p = shortestPath(({id: 'a'})-[*]-({id: 'c'})) WHERE length(p) > 1 RETURN length(p)", [(2,)]),
        ("MATCH p = shortestPath(({id: 'a'})-[*]-({id: 'd'})) RETURN p", []),
        ("MATCH (a {id: 'b'}), (b {id: 'a'}) RETURN length(shortestPath((a)-[*]->(b)))", [(2,)]),
        ("MATCH (n:Farm) OPTIONAL MATCH (n)--(m) OPTIONAL MATCH (m)--(o) RETURN m, o", [(None, None)]),
        ("MATCH (n) WHERE NOT (n)--() RETURN n {.*, big: n.size > 1}", [({"id": "d", "size": 1, "big": False},)]),
        ("MATCH (n {id: 'a'}) RETURN COUNT { (n)-->() }, [(n)<--(m) | m.id]", [(2, ["c"])]),
        ("MATCH (n) WHERE EXISTS { MATCH (n)-[r]->() WITH sum(r.km) AS km WHERE km > 8 } RETURN n.id", [("b",)]),
        ("MATCH (n:Port) CALL (n) { MATCH (n)<-[r]-() RETURN max(r.km) AS km } RETURN km", [(4,)]),
        ("MATCH (n) RETURN n.type AS t, avg(n.size), count(n.size) + 1 ORDER BY t", [("Farm", 1.0, 2), ("Town", 4.0, 3)]),
        ("MATCH (n:Nothing) RETURN count(*), sum(n.x), max(n.x), collect(n)", [(0, 0, None, [])]),
        ("MATCH (n) RETURN percentileCont(n.size, 0.25), stDev(n.size)", [(2.0, 2.0)]),
        ("UNWIND [1, 1.0, true, null, null, [1], [1.0]] AS x RETURN count(DISTINCT x)", [(3,)]),
        ("UNWIND [1, 'a', null, false, [0], {}] AS x RETURN x ORDER BY x", [({},), ([0],), ("a",), (False,), (1,), (None,)]),
        ("RETURN 1 AS x UNION RETURN 1.0 AS x UNION RETURN 2 AS x", [(1,), (2,)]),
        ("MATCH (n) WHERE n:Port|Farm AND n IS !Town RETURN n.id", [("d",)]),
        ("MATCH (n:%&(Town&!Port))-[r:!ROAD]->() RETURN n.id, type(r)", [("a", "RAIL"), ("c", "LANE")]),
        ("MATCH p = ()-[:RAIL]->() RETURN [n IN nodes(p) WHERE n:Port|Farm|n.id], size([n IN nodes(p) WHERE n:Port | n])", [(["b"], 1)]),
        ("WITH 'Port' AS l, ['RAIL', 'LANE'] AS ts MATCH (n:$(l))<-[r:$any(ts)]-() RETURN r.km", [(2,)]),
        ("MATCH (n WHERE n.size IS NOT NULL)-[r:ROAD WHERE r.km > 5]->() RETURN elementId(n)", [("b",)]),
        ("MATCH ({id: 'a'})-[rs:ROAD]->{2,}(n) RETURN n.id, size(rs)", [("c", 2), ("a", 3)]),
        ("MATCH ((x)-[r:ROAD]->(y) WHERE x.id < y.id)+ ({id: 'c'}) RETURN [n IN x | n.id], [n IN y | n.id]", [(["b"], ["c"]), (["a", "b"], ["b", "c"])]),
        ("MATCH ({id: 'a'}) ((x)-[:RAIL]->(:Port)-[r]->(y)){0,2} (n) RETURN n.id, [e IN r | e.km]", [("a", []), ("c", [9])]),
        ("MATCH p = SHORTEST 2 ({id: 'c'})-->+({id: 'a'}) RETURN length(p)", [(1,), (2,)]),
        ("MATCH p = ANY SHORTEST ({id: 'c'})-->+({id: 'a'}) WHERE length(p) > 1 RETURN p", []),
        ("MATCH p = ANY SHORTEST (({id: 'c'})-[r]->+({id: 'a'}) WHERE size(r) > 1) RETURN length(p)", [(2,)]),
        ("MATCH p = ALL SHORTEST ({id: 'c'})-->+()-[:ROAD]->({id: 'c'}) RETURN length(p)", [(3,), (3,)]),
        ("MATCH (n:Farm) OPTIONAL CALL (n) { MATCH (n)--(m) RETURN m } RETURN n.id, m", [("d", None)]),
        ("CYPHER 5 MATCH (n:Town) USING SCAN n:Town ORDER BY n.size LIMIT 1 RETURN n.id", [("a",)]),
        ("CREATE INDEX i IF NOT EXISTS FOR (n:Town) ON (n.size); RETURN ';'; DROP INDEX i;", [(";",)]),
        ("MATCH (n:Town) WHERE (n WHERE n.id = 'a')-->() RETURN n.id", [("a",)]),
        ("MATCH (n:Farm) SET n IS Mill REMOVE n IS Farm RETURN labels(n)", [(["Mill"],)]),
        ("CREATE CONSTRAINT c FOR (n:A) REQUIRE n.k IS UNIQUE; SHOW NODE UNIQUENESS CONSTRAINTS YIELD name", [("c",)]),
        ("CREATE CONSTRAINT c FOR (n:A) REQUIRE n.k IS UNIQUE; SHOW RELATIONSHIP CONSTRAINTS", []),
        ("// saved on an old Mac\rRETURN 1", [(1,)]),
        ("CALL db.relationshipTypes() YIELD relationshipType AS t RETURN min(t)", [("LANE",)]),
        ("CALL shortestPath('a', 'c', {weight: 'km'}) YIELD node RETURN collect(node.id)", [(["a", "b", "c"],)]),
        ("CALL strongly_connected_components({type: ['RAIL']}) YIELD component RETURN max(component)", [(3,)]),
    ],
)  # fmt: skip
def test_reading(graph, table, query, rows):
    graph.query(TOWNS)
    assert table(query) == rows


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("MATCH (node)\nRETURN  nod", "(UndefinedVariable) at line 2, column 9: there is no variable 'nod'; did you mean node?"),
        ("MATCH (n RETURN n", "(UnexpectedSyntax) at line 1, column 10: unexpected 'RETURN'"),
        ("RETURN 'open", "column 8: this quote is never closed"),
        ("MATCH (a)-[:R*1..$n]->(b) RETURN b", "a path's length cannot be a parameter"),
        ("MATCH (a)-[*$m..$n]->(b) RETURN b", "a path's length cannot be a parameter"),
        ("MATCH (a)-[:R]->{1, $n}(b) RETURN b", "a path's length cannot be a parameter"),
        ("MATCH (a)-[:R $n]->(b) RETURN b", "write {key: $value}"),
        ("RETURN 1 +", "column 11: the query ends too early: expected an expression"),
        ("RETURN 1 assignee", "column 10: unexpected 'assignee'"),
        ("MATCH (n) RETURN n.a, count(*) GROUP BY n.a", "leave it out"),
        ("MATCH (n) WHERE n.a NOT IN [1] RETURN n", "NOT x IN list"),
        ("MATCH (n) WHERE id(n) = 0 RETURN n", "an id is text"),
        ("MATCH (n) WHERE (n)-->(m) RETURN n", "only within EXISTS { }"),
        ("RETURN length('abc')", "use size()"),
        ("RETURN date() - date()", "duration.between"),
        ("RETURN extract(x IN [1] | x)", "[x IN list WHERE"),
        ("CALL db.index.fulltext.queryNodes('a', 'b')", "CALL search(text)"),
        ("", "the query ends too early"),
        ("MATCH (n)", "a query ends with RETURN"),
        ("RETURN 12ab", "InvalidNumberLiteral"),
        (r"RETURN '\uH'", "InvalidUnicodeLiteral"),
        ("RETURN toUper('a')", "did you mean toUpper?"),
        ("RETURN $x", "MissingParameter"),
        ("RETURN NOT 1", "takes a boolean, not an integer"),
        ("MATCH (n) WHERE count(n) > 1 RETURN n", "InvalidAggregation"),
        ("RETURN sum(count(*))", "NestedAggregation"),
        ("MATCH (n) RETURN n.a + count(*)", "AmbiguousAggregationExpression"),
        ("MATCH (n) RETURN DISTINCT n.a ORDER BY n.b", "UndefinedVariable"),
        ("MATCH ()-[r]->() MATCH (r) RETURN r", "VariableTypeConflict"),
        ("MATCH (n) CREATE (n:A)", "VariableAlreadyBound"),
        ("RETURN 1 AS a UNION RETURN 1 AS a UNION ALL RETURN 1 AS a", "InvalidClauseComposition"),
        ("UNWIND [0] AS x\n RETURN 1 / x", "(DivisionByZero) at line 2, column 9"),
        ("RETURN 9223372036854775807 + 1", "IntegerOverflow"),
        ("RETURN duration({hours: 1e12}).nanoseconds", "IntegerOverflow"),
        ("RETURN 'a' =~ '(?=a)'", "cannot use the pattern"),
        ("RETURN date('2023-02-29')", "(InvalidArgumentValue) at line 1, column 8: day"),
        ("CALL pagerank({tpo: 1})", "there is no option 'tpo'"),
        ("CREATE (n) WITH n CALL pagerank() YIELD node RETURN node", "CallAfterWrite"),
        ("CREATE (:A|B)", "name each of them"),
        ("CREATE (:$(null))", "not null"),
        ("CREATE (a) (b)", "put a comma or a relationship"),
        ("MATCH (a)-[*]->{2}(b) RETURN a", "either a * or a quantifier"),
        ("MATCH ((a)-->(b)){3,2} RETURN a", "upper bound"),
        ("RETURN round(1.5, 0, 'SIDEWAYS')", "HALF_EVEN"),
        ("RETURN vector.similarity.cosine([1], [1, 2])", "the same size"),
        ("CREATE (:A); RETURN 1 / 0", "DivisionByZero"),
        ("CREATE (a), ({friend: a})", "InvalidPropertyType"),
    ],
)  # fmt: skip
def test_an_error_names_its_place_and_cause(graph, query, message):
    with pytest.raises(InvalidRequest) as caught:
        graph.query(query)
    assert message in str(caught.value)
    assert graph.version() == 0


def test_cypher_and_the_api_see_one_graph(graph, table):
    graph.add_node("x", {"type": "A", "labels": ["B"], "gone": None, "deep": {1: [b"z"]}})
    graph.add_node("y", {"type": 7, "id": 70})
    graph.add_edge("x", "y")
    assert table("MATCH (n:B)-[r]->(m) RETURN labels(n), properties(n), n.id, type(r), m.id, id(m), m.type") == [
        (["A", "B"], {"deep": {"1": [b"z"]}}, "x", "", 70, "y", 7)
    ]  # fmt: skip
    graph.query(
        "MATCH (n {id: 'x'}) REMOVE n:A SET n:C, n = {k: 1} CREATE (n)-[:R]->(n), (n)-[:R]->(n)"
    )
    assert graph.get_node("x") == {"type": "B", "labels": ["C"], "k": 1}
    ((node, *edges),) = table("MATCH (n)-[r:R]->() WITH n, collect(r) AS rs RETURN n, rs[0], rs[1]")
    assert node == graph.read_node("x")
    assert edges == [Edge("x", "x", {"type": "R"}), Edge("x", "x", {"type": "R"}, "1")]


def test_times_keep_their_types_in_properties(graph, table):
    noon = datetime(2024, 5, 1, 12, tzinfo=UTC)
    graph.add_node("n", {"at": noon})
    graph.query(
        "MATCH (n) SET n.next = n.at + duration('P1D'), n.days = [date(n.at)], n.t = time('09:00+02')"
    )
    assert graph.get_node("n")["next"] == noon + timedelta(1)
    assert table("MATCH (n) WHERE n.next > $at RETURN n.days[0].month, n.t", at=noon) == [
        (5, time(9, tzinfo=timezone(timedelta(hours=2))))
    ]


def test_a_query_sees_its_own_writes(graph, table):
    graph.query("UNWIND range(1, 100) AS i CREATE (:N {i: i})")
    rows = graph.query("""
        UNWIND [1, 200, 200] AS i
        MERGE (n:N {i: i}) ON CREATE SET n.seen = 0 ON MATCH SET n.seen = coalesce(n.seen, 10) + 1
        MERGE (hub:Hub) MERGE (hub)-[:HAS]-(n)
        WITH count(*) AS rows MATCH (:Hub)-->(n:N) RETURN n.i, n.seen ORDER BY n.i
    """)
    assert [[*row.values()] for row in rows] == [[1, 11], [200, 1]]
    assert rows.changes == {"nodes_added": 2, "nodes_updated": 1, "edges_added": 2}
    assert rows.version == graph.version() == 2
    assert table(
        "MATCH (n:N) CREATE (:N) WITH count(*) AS old MATCH (m:N) RETURN old, count(m)"
    ) == [(101, 202)]
    graph.query("MATCH (n:Hub) FOREACH (i IN [1, 2] | CREATE (n)-[:MADE]->(:M {i: i}))")
    assert graph.query("MATCH (n:M) SET n.i = n.i CREATE (m) DELETE m").changes == {}
    assert graph.version() == 4


def test_deleting(graph, table):
    graph.query(TOWNS)
    with pytest.raises(Conflict, match="DeleteConnectedNode"):
        graph.query("MATCH (n) DELETE n")
    with pytest.raises(NotFound, match="DeletedEntityAccess"):
        graph.query("MATCH (n:Farm) DELETE n RETURN n.size")
    graph.query("MATCH (n {id: 'c'}) DETACH DELETE n CREATE (m {id: 'c'})-[:NEW]->(m)")
    graph.query("MATCH ()-[r:RAIL]->() DELETE r")
    assert table("MATCH (a)-[r]->() RETURN a.id, type(r) ORDER BY a.id") == [
        ("a", "ROAD"),
        ("c", "NEW"),
    ]


def test_a_parameter_is_only_ever_a_value(graph, table):
    text = "'}) DETACH DELETE n //"
    graph.query("CREATE (n $given)", {"given": {"text": text}})
    assert table("MATCH (n {text: $text}) RETURN n.text", text=text) == [(text,)]


def test_the_schema_follows_writes(graph):
    for count in (1, 2):
        graph.query("CREATE (:A)")
        assert [graph.schema().labels["A"].count for _ in range(2)] == [count, count]
    assert graph.as_of(1).schema().nodes == 1


def test_the_schema_is_short(graph):
    graph.query(TOWNS)
    assert str(graph.schema()).splitlines()[1:] == [
        "(:Town {id: string, size: integer}) 3",
        "(:Port {id: string, size: integer}) 1",
        "(:Farm {id: string, size: integer}) 1",
        "[:ROAD {km: integer}] 3: (:Town)->(:Town)",
        "[:RAIL {km: integer}] 1: (:Town)->(:Town)",
        "[:LANE] 1: (:Town)->(:Town)",
    ]
    graph.query("UNWIND range(1, 500) AS i CREATE (:$('odd ' + i))")
    schema = graph.schema()
    assert (schema.nodes, len(schema.labels), schema.complete) == (504, 50, False)
    assert "(:`odd 1`) 1" in str(schema)
