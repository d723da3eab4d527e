import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from epigraph import InvalidRequest, LimitExceeded, part_id
from epigraph.shared.entities.pages import pages_prefix


@pytest.fixture
async def notes(shared_daemon, clients, request):
    admin = await clients.enter_async_context(shared_daemon.connect())
    return admin.graph(ascii(request.node.name))


async def store(graph, texts):
    async with graph.batch() as batch:
        for id, text in texts.items():
            batch.add_node(id, {"text": text})


async def found(graph, query, **options):
    return [hit.id for hit in await graph.search(query, **options)]


NAMES = {
    "n1": "api-gw",
    "n2": "src/main.py",
    "n3": "C++",
    "n4": "C",
    "n5": "gw api",
    "n6": "py main src",
    "n7": "Crème brûlée",
    "n8": "deployed",
    "n9": "किताब",
    "n10": "कातिब",
}


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("api-gw", "n1"),
        ("src/main.py", "n2"),
        ("C++", "n3"),
        ("c", "n4"),
        ("CREME", "n7"),
        ("deploying", "n8"),
        ("किताब", "n9"),
        ("n5", "n5"),
    ],
)
async def test_names_are_found_as_they_are_written(notes, query, first):
    await store(notes, NAMES)
    assert (await found(notes, query))[0] == first


async def test_a_query_has_no_syntax(notes):
    await store(notes, {"door": "left open", "no": "not this", "words": "to be"})
    assert await found(notes, "_") == await found(notes, "") == await found(notes, "*\0(") == []
    assert await found(notes, '"open') == ["door"]
    assert await found(notes, "NOT") == ["no"]
    assert await found(notes, "to be") == ["words"]


async def test_a_rare_word_and_a_word_inside_chinese_text_come_first(notes):
    await store(notes, {f"t{n}": f"timeout after a timeout, case {n}" for n in range(200)})
    await store(notes, {"code": "E4471", "chinese": "数据库连接失败", "other": "接连下雨"})
    assert (await found(notes, "timeout E4471"))[0] == "code"
    assert (await found(notes, "连接"))[0] == "chinese"


async def test_each_write_shows_as_soon_as_it_returns(notes):
    assert await found(notes, "heron") == []
    await notes.add_node("x", {"facts": [{"bird": "heron"}], "port": 8443})
    assert await found(notes, "heron") == await found(notes, "8443") == ["x"]
    written = await notes.add_node("x", {"text": "egret"})
    assert await found(notes, "heron") == []
    (hit,) = await notes.search("egret")
    assert (hit.graph, hit.properties, hit.version) == (
        notes.name,
        {"text": "egret"},
        written.version,
    )
    await notes.remove_node("x")
    assert await found(notes, "egret") == []
    await store(notes, {"y": "egret"})
    await notes.clear()
    await store(notes, {"z": "egret"})
    assert await found(notes, "egret") == ["z"]


async def test_with_no_model_the_result_says_so(notes):
    await store(notes, {"x": "heron"})
    hits = await notes.search("heron", wait=True)
    assert (hits.used, hits.pending) == (["keywords"], 0)
    assert hits.notes == ["keywords only: the embedding model is set to none"]
    assert (await notes.search("heron", mode="keywords")).notes == []


async def test_a_hit_raises_the_scores_of_its_neighbours(notes):
    await store(notes, {"q": "which port", "r1": "9443", "r2": "agreed", "r3": "bye", "x": "far"})
    for source, target in (("q", "r1"), ("r1", "r2"), ("r2", "r3")):
        await notes.add_edge(source, target)
    assert await found(notes, "port") == ["q", "r1", "r2"]
    assert await found(notes, "port", neighbours=False) == ["q"]
    await notes.remove_edge("q", "r1")
    assert await found(notes, "port") == ["q"]


async def test_a_hub_stays_below_the_hits_around_it(notes):
    await store(notes, {"hub": "index", **{f"n{n}": f"heron {n}" for n in range(30)}})
    async with notes.batch() as batch:
        for n in range(30):
            batch.add_edge("hub", f"n{n}")
    assert (await found(notes, "heron", k=31))[-1] == "hub"


async def test_filters_reach_past_many_better_hits(notes):
    await store(notes, {f"n{n}": "heron" for n in range(3000)})
    await notes.add_node("x", {"type": "Bird", "size": 3, "text": "a heron among many other words"})
    assert await found(notes, "heron", type="Bird") == ["x"]
    assert await found(notes, "heron", where={"size": 3}) == ["x"]
    assert await found(notes, "heron", type="Bird", where={"size": 4}) == []
    everything = await found(notes, "heron", k=1000)
    assert len(set(everything)) == 1000
    assert await found(notes, "heron", k=7) == everything[:7]


async def test_time_filters_on_the_last_write_before_and_after_indexing(notes):
    moments = []
    for id in ("n0", "n1", "n2"):
        moments.append(datetime.now(UTC))
        await store(notes, {id: "heron"})
        if id == "n1":
            await notes.search("heron")
    assert await found(notes, "heron", since=moments[1]) == ["n2", "n1"]
    assert await found(notes, "heron", until=moments[1]) == ["n0"]
    assert await found(notes, "heron", since=moments[1], until=moments[2]) == ["n1"]


async def test_no_search_sees_half_of_a_batch(notes):
    async def write():
        for round in range(6):
            filler = {f"f{n}": f"filler {round}" for n in range(2000)}
            await store(notes, {"first": f"heron {round}", **filler, "last": f"heron {round}"})

    await notes.search("heron")
    writing = asyncio.create_task(write())
    while not writing.done():
        for hits in await asyncio.gather(*(notes.search("heron") for _ in range(3))):
            assert len(hits) in (0, 2)
            assert len({hit.properties["text"] for hit in hits}) <= 1
    await writing
    assert {hit.properties["text"] for hit in await notes.search("heron")} == {"heron 5"}


async def test_a_batch_of_several_events_is_followed(notes):
    await store(notes, {"old": "heron"})
    await notes.search("heron")
    async with notes.batch() as batch:
        batch.remove_node("old")
        for n in range(21_000):
            batch.add_node(f"n{n}")
        batch.add_node("new", {"text": "heron"})
    assert await found(notes, "heron") == ["new"]


async def test_bad_requests_are_refused(notes):
    with pytest.raises(LimitExceeded, match="4096"):
        await notes.search("x" * 5000)
    with pytest.raises(InvalidRequest):
        await notes.search("x", k=0)
    with pytest.raises(InvalidRequest, match="finite"):
        await notes.search(vector=[float("nan")])
    with pytest.raises(TypeError, match="tpye"):
        await notes.search("x", tpye="Note")


async def test_search_follows_a_graph_whose_nodes_keep_being_replaced(admin):
    graph = admin.graph("g")
    await graph.add_node("first", {"text": "aardvark"})
    assert await graph.search("aardvark")
    async with graph.batch() as batch:
        for number in range(3000):
            batch.add_node(f"n{number}", {"text": "passing"})
        batch.add_node("last", {"text": "bandicoot"})
        batch.add_edge("first", "last", {"type": "knows"})
        for number in range(3000):
            batch.remove_node(f"n{number}")
    await graph.add_node("later", {"text": "bandicoot capybara"})
    assert [hit.id for hit in await graph.search("bandicoot")] == ["last", "later", "first"]
    assert not await graph.search("passing")


async def test_where_takes_the_filter_language(notes):
    for n in range(4):
        await notes.add_node(f"n{n}", {"type": "AB"[n % 2], "text": "heron", "n": n})
    assert await found(notes, "heron", where={"n": {"$gt": 1}}) == ["n3", "n2"]
    assert await found(notes, "heron", where={"type": {"$in": ["B", 1]}}) == ["n3", "n1"]
    with pytest.raises(InvalidRequest, match="unknown operator"):
        await notes.search("heron", where={"n": {"$above": 1}})


async def test_duplicates_do_not_fill_the_top_hits(notes):
    await store(notes, {f"n{n}": "The heron" + " !."[n % 3] for n in range(50)})
    await store(notes, {"x1": "a heron stood in the reeds", "x2": "we saw a heron fly over us"})
    assert (await found(notes, "heron"))[1:3] == ["x1", "x2"]
    assert len(await found(notes, "heron", k=100)) == 52


async def test_an_ended_fact_never_outranks_its_successor(notes):
    now = datetime.now(UTC)
    texts = ["lives in Boston", "lives in Reno", "moved to Denver", "will move to Oslo"]
    dates = [now + timedelta(days) for days in (-900, -600, -300, 300)]
    for n, text in enumerate(texts):
        end = {"until": dates[n + 1], "replaced_by": f"n{n + 1}"} if n < 3 else {}
        await notes.add_node(f"n{n}", {"text": text, "at": dates[n], **end})
    hits = await notes.search("lives in Boston")
    assert [hit.id for hit in hits] == ["n2", "n1", "n0"]
    assert (hits[2].at, hits[2].until) == (dates[0], dates[1])
    assert await found(notes, "lives in Boston", until=dates[1]) == ["n0"]
    await notes.update_node("n3", {"text": "moved"})  # which would match best, if it held
    assert await found(notes, "moved") == ["n2", "n3"]
    line = (await notes.context("Boston")).text.splitlines()[-1]
    assert f"(from {dates[0].date()}" in line
    assert f"ended {dates[1].date()}" in line


async def test_successors_that_form_a_circle_or_are_gone_do_no_harm(notes):
    for id, successor in (("a1", "a2"), ("a2", "a1"), ("a3", "a3"), ("a4", "nobody")):
        await notes.add_node(id, {"text": f"heron {id}", "replaced_by": successor})
    await notes.add_node("a0", {"text": "a heron that holds"})
    first, *rest = await found(notes, "heron")
    assert (first, sorted(rest)) == ("a0", ["a1", "a2", "a3", "a4"])


async def test_a_hit_has_a_name_and_the_passage_that_matched(notes):
    prose = "Nothing happened here. " * 60
    await notes.add_node("d1", {"title": "Diary", "text": f"{prose}\n\nA heron landed.\n\n{prose}"})
    await notes.add_node(part_id("d1", 1), {"type": "Passage", "text": "an egret", "line": 3})
    await notes.add_node("Dana", {"observations": ["likes tea"]})
    page = {"entity": "Dana", "observations": ["keeps bees", "saw a stork"]}
    await notes.add_node(pages_prefix("Dana") + "1", page)
    for query, expected in (
        ("heron", ("d1", "Diary", "A heron landed.")),
        ("egret", (part_id("d1", 1), "Diary", "an egret")),
        ("stork", ("Dana", "Dana", "saw a stork")),
    ):
        assert [(hit.id, hit.name, hit.passage) for hit in await notes.search(query)] == [expected]
    assert (await notes.context("stork")).text.splitlines()[0].startswith("[Dana] (part)")


async def test_a_features_bookkeeping_is_not_searched_but_a_users_own_fact_is_whole(notes):
    await notes.remember("Keeps bees", about=["Dana"], source="heron")
    await notes.add_node("own", {"type": "Fact", "content": "heron"})
    assert await found(notes, "heron") == ["own"]
