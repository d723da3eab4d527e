"""A query is held to what every other operation is: access, atomicity, retries and limits."""
# ruff: noqa: E501 (a query reads best on one line)

import asyncio
from contextlib import closing, suppress

import pytest

from epigraph import AccessDenied, Conflict, EpigraphError, InvalidRequest, LimitExceeded, part_id
from epigraph.shared.contracts.query import RecallAnswer
from tests.support.proxy import Proxy

ENDLESS = "UNWIND range(1, 9000000000) AS x"


async def test_only_a_query_that_writes_needs_write_access(admin, agent):
    owner, reader, stranger = [await agent(id) for id in ("owner", "reader", "stranger")]
    own, read = owner.graph("agent:owner"), reader.graph("agent:owner")
    await own.query("CREATE ({text: 'hello'})")
    await own.grant("read", agent="reader")
    assert await read.query("MATCH (n) RETURN n.text AS set") == [{"set": "hello"}]
    assert await read.query("CALL search('hello') YIELD node RETURN node.text AS t") == [
        {"t": "hello"}
    ]
    assert await read.query("EXPLAIN CREATE ()")
    for hidden in ("CREATE ()", "CALL { CREATE () }", "FOREACH (x IN [1] | CREATE ())"):
        with pytest.raises(AccessDenied):
            await read.query(hidden)
        with pytest.raises(InvalidRequest, match="this query writes"):
            await own.query(hidden, read_only=True)
    for refused in (
        stranger.graph("agent:owner").query("RETURN 1"),
        stranger.graph("agent:owner").schema(),
    ):
        with pytest.raises(AccessDenied):
            await refused
    assert await own.node_count() == 1


@pytest.mark.parametrize("count", [3, 15_000])
def test_a_write_is_all_or_nothing(graph, count):
    with pytest.raises(InvalidRequest, match="DivisionByZero"):
        graph.query(f"UNWIND range({count}, 0, -1) AS i CREATE ({{x: 1 / i}})")
    assert graph.version() == 0
    done = graph.query(f"UNWIND range(1, {count}) AS i CREATE ()", cause="why")
    assert (graph.node_count(), graph.version()) == (count, done.version)
    assert graph.events()[0].cause == "why"


def test_reserved_ids_and_parts_are_honoured(graph):
    task = graph.intent.create("task", {"title": "keep me"})
    for query in ("MATCH (n) DETACH DELETE n", "MATCH (n) SET n.x = 1"):
        for _ in range(2):  # with a cached plan, a small write takes another way
            with pytest.raises(Conflict, match="belongs to"):
                graph.query(query)
    assert graph.intent.task(task.id)
    graph.add_node("book")
    graph.add_node(page := part_id("book", 1))
    graph.query(
        "MATCH (n {id: 'book'}), (page {id: $page}) SET page.x = 1 DELETE n", {"page": page}
    )
    assert not graph.has_node(page)


def test_the_past_can_be_queried_but_not_written(graph):
    before = graph.query("UNWIND range(1, 600) AS i CREATE (:Old {i: i})").version
    graph.query("MATCH (n) DELETE n")
    past = graph.as_of(before)
    rows = past.query("MATCH (n:Old) WHERE n.i > 100 RETURN count(n) AS n")
    assert (rows, rows.version, past.schema().nodes) == ([{"n": 500}], before, 600)
    assert len(past.query("CALL connected_components()")) == 600
    for query in ("CREATE ()", "CALL search('x')"):
        with pytest.raises(InvalidRequest):
            past.query(query)
    assert graph.node_count() == 0


@pytest.mark.parametrize("restarts", [False, True])
async def test_a_write_whose_reply_is_lost_is_applied_once(daemon, admin, clients, restarts):
    query = "MERGE (n:Counter) SET n.value = coalesce(n.value, 0) + 1 RETURN n.value AS value"
    with closing(Proxy(daemon)) as proxy:
        async with daemon.connect(endpoints=[proxy.endpoint]) as client:
            await client.graph("g").query(query)
            passage = proxy.latest
            passage.replies.muted = True
            sending = asyncio.create_task(client.graph("g").query(query))
            await anext(admin.graph("g").follow(1))
            if restarts:
                await asyncio.to_thread(daemon.restart)
            passage.cut()
            if restarts:
                with pytest.raises(EpigraphError, match="was applied, as version 2"):
                    await sending
            else:
                assert await sending == [{"value": 2}]
    assert await admin.graph("g").query("MATCH (n) RETURN n.value AS v") == [{"v": 2}]


async def test_a_long_read_sees_one_version_and_lets_writers_through(admin, agent):
    graph, reader = admin.graph("global:bank"), (await agent("reader")).graph("global:bank")
    first = await graph.query("UNWIND range(0, 299) AS i CREATE ({i: i, cash: 10})")
    reading = asyncio.create_task(
        reader.query("MATCH (a) UNWIND range(1, 1500) AS x RETURN sum(a.cash) / 1500 AS total, sum(a.cash * a.i) / 1500 AS moved")
    )  # fmt: skip
    writes = 0
    while not reading.done():
        await graph.query(
            "MATCH (a {i: 0}), (b {i: 299}) SET a.cash = a.cash - 1, b.cash = b.cash + 1"
        )
        writes += 1
    seen = (rows := await reading).version - first.version
    assert rows == [{"total": 3000, "moved": 10 * sum(range(300)) + 299 * seen}]
    assert writes > seen + 10


async def test_a_long_read_sees_none_of_the_edges_that_come_or_go(admin):
    graph = admin.graph("g")
    # The hub's edges are in a dict, the others' in tuples, and some of each are parallel.
    await graph.query("""
        CREATE (hub {id: 'hub'}) WITH hub UNWIND range(1, 100) AS i
        CREATE (hub)-[:R]->(n {i: i})-[:R]->(hub), (hub)-[:R]->(n)-[:R]->(hub)
    """)
    slowly = "UNWIND range(1, 500) AS x MATCH ({id: 'hub'})-[r]-() RETURN count(r) / 500.0 AS edges"
    reading = asyncio.create_task(graph.query(slowly))
    while not reading.done():
        await graph.query(
            "MATCH (hub {id: 'hub'})--(n {i: 1}) WITH DISTINCT hub, n CREATE (hub)-[:R]->(n)-[:R]->(hub)"
        )
    rows = await reading
    assert rows == [{"edges": 400 + 2 * (rows.version - 1)}]
    assert await graph.version() > rows.version + 10


async def test_procedures_see_the_version_that_their_query_sees(admin):
    graph = admin.graph("g")
    await graph.query("CREATE ({id: 'hub'})-[:R]->({text: 'heron'}), ()")
    await graph.query("CALL search('heron')")  # which starts the index's process
    slowly = "CALL { UNWIND range(1, 400000) AS x RETURN count(x) AS xs }"

    async def while_writing(query):
        reading = asyncio.create_task(graph.query(query))
        while not reading.done():
            await graph.query(
                "MATCH (hub)-->(last {text: 'heron'}) REMOVE last.text CREATE (hub)-[:R]->({text: 'heron'})"
            )
        return await reading

    rows = await while_writing(
        f"{slowly} CALL degree_centrality({{top: 1}}) YIELD score CALL neighbourhood('hub') YIELD node RETURN score, count(node) AS n"
    )
    spokes = rows.version
    assert rows == [{"score": pytest.approx(spokes / (spokes + 1)), "n": spokes}]
    assert await graph.version() > rows.version
    search = "CALL search('heron', {k: 1}) YIELD node"
    for clauses in (f"{slowly} {search}", f"{search} {slowly}"):
        with suppress(Conflict):  # which is right too, if writers could not wait for the search
            assert await while_writing(f"{clauses} RETURN node.text AS t") == [{"t": "heron"}]


async def test_a_runaway_query_lets_others_run_and_can_be_stopped(admin, agent):
    graph, other = admin.graph("global:g"), (await agent("other")).graph("global:g")
    await graph.query("CREATE ({id: 'a'})")
    for runaway in (
        f"{ENDLESS} RETURN count(*)",
        "WITH reduce(a = [1], x IN range(1, 60) | [a, a]) AS a RETURN a = a",
        f"MATCH (n) WHERE EXISTS {{ {ENDLESS} WITH x WHERE x < 0 }} SET n.x = 1",
    ):
        with pytest.raises(LimitExceeded, match=r"deadline of 0\.1 seconds"):
            await graph.query(runaway, deadline=0.1)
        running = asyncio.create_task(graph.query(runaway, deadline=600))
        for _ in range(20):
            assert await other.query("MATCH (n) RETURN n.id AS id") == [{"id": "a"}]
        assert not running.done()
        running.cancel()
        await graph.query("MATCH (n) SET n.y = rand()")  # it would wait behind a running write
    assert "x" not in await graph.get_node("a")


@pytest.mark.parametrize("leaves", [False, True])
async def test_a_write_that_is_given_up_stops_and_writes_nothing(daemon, admin, leaves):
    await admin.graph("g").query("CREATE (:Kept)")
    async with daemon.connect() as client:
        graph = client.graph("g")
        running = asyncio.create_task(graph.query(f"CREATE (:Lost) WITH 1 AS one {ENDLESS} RETURN count(*)", deadline=600))  # fmt: skip
        queued = asyncio.create_task(graph.query("CREATE (:Lost)"))
        await asyncio.sleep(0)
        await client.graph("other").query("RETURN 1")  # so both have reached the daemon
        for task in () if leaves else (queued, running):
            task.cancel()
        if not leaves:
            await graph.query("CREATE (:Kept)")
    await asyncio.gather(running, queued, return_exceptions=True)
    rows = await admin.graph("g").query("CREATE (:Kept) WITH 1 AS one MATCH (n:Lost) RETURN n")
    assert rows == []


@pytest.mark.parametrize(
    ("query", "limit"),
    [
        (f"{ENDLESS} RETURN x", "AnswerSize"),
        ("WITH reduce(s = 'x', i IN range(1, 20) | s + s) AS s RETURN [i IN range(1, 99) | s]", "AnswerSize"),
        ("RETURN range(1, 9000000000)", "ListSize"),
        ("RETURN reduce(l = [1], i IN range(1, 99) | l + l)", "ListSize"),
        ("RETURN reduce(s = 'x', i IN range(1, 99) | s + s)", "StringSize"),
        ("CREATE ({x: reduce(a = [1], x IN range(1, 60) | [a, a])})", "PropertySize"),
        ("RETURN reduce(a = [1], x IN range(1, 5000) | [a])", "Nesting"),
        ("RETURN " + "[" * 200 + "]" * 200, "Nesting"),
        ("RETURN 1" + ",1" * 13_000, "QuerySize"),
    ],
    ids=lambda text: text[:30],
)  # fmt: skip
def test_limits(graph, query, limit):
    with pytest.raises(LimitExceeded, match=limit):
        graph.query(query)


def test_memory_and_quota_stop_a_query_and_not_the_daemon(start_daemon):
    daemon = start_daemon(memory_mb=64, quota_mb=0.2)
    with daemon.connect_sync() as admin:
        token = admin.agents.add("a")
    with daemon.connect_sync(token=token) as client:
        graph = client.graph("agent:a")
        with pytest.raises(LimitExceeded, match="queries may take 32 MB"):
            graph.query(f"{ENDLESS} RETURN x ORDER BY x")
        with pytest.raises(LimitExceeded, match="quota"):
            graph.query("UNWIND range(1, 5000) AS i CREATE ({i: i})")
        assert graph.query("MATCH (n) RETURN count(n) AS n") == [{"n": 0}]


async def test_a_purge_forgets_the_kept_answers_of_its_own_graph_only(admin):
    async def recall(name):
        return await admin.router.call(RecallAnswer(name, 1))

    for name in ("purged", "other"):
        await admin.graph(name).query("CREATE (n {id: 'a'}) RETURN n.id")
    assert await recall("purged")
    await admin.graph("purged").purge("a")
    assert await recall("purged") is None
    assert (await recall("other")).rows == [["a"]]
