import asyncio

import pytest

from epigraph import InvalidRequest, LimitExceeded, NotFound, part_id
from epigraph.shared.contracts.entities import Entity, Observations, Relation
from epigraph.shared.contracts.history import SupersedeNode
from epigraph.shared.entities.pages import pages_prefix
from epigraph.shared.limits import MAX_ID_CHARS, SLICE_ITEMS

OWNER = "langgraph.a..doc"
PASSAGE, PAGE = part_id(OWNER, 1), pages_prefix(OWNER) + "1"
FAMILY = {OWNER, PASSAGE, part_id(PASSAGE, "note"), PAGE, "langgraph-vectors.a..doc"}


@pytest.fixture
def family(graph):
    with graph.batch() as batch:
        for id in sorted(FAMILY):
            batch.add_node(id, {"entity": OWNER, "score": id == OWNER and -1, "texts": ["OKAPI"]})
        batch.add_node("other")
        batch.add_edge(OWNER, PAGE)
        batch.add_edge("other", PASSAGE)
    return graph


def ids(graph):
    return {node.id for node in graph.find()}


@pytest.mark.parametrize(
    "remove",
    [
        lambda graph: graph.remove_node(OWNER),
        lambda graph: graph.evict(1),
        lambda graph: graph.prune(min_score=0),
        lambda graph: graph.purge(OWNER),
        lambda graph: graph.revert(0, node=OWNER),
    ],
)
def test_parts_go_with_their_owner(family, remove):
    remove(family)
    assert ids(family) == {"other"}


def test_a_part_is_not_forgotten_alone_unless_its_owner_is_missing(family):
    family.update_node(PAGE, {"score": -9})
    family.add_node(part_id("missing", 1), {"score": -9})
    assert family.prune(min_score=-5).removed == [part_id("missing", 1)]
    assert not family.evict(2).changed


def test_a_batch_removes_the_parts_that_it_added_and_any_number_of_them(graph):
    with graph.batch() as batch:
        for owner in "ab":
            batch.add_node(owner)
            for number in range(SLICE_ITEMS + 5):
                batch.add_node(part_id(owner, number))
        batch.remove_node("a")
    assert (len(graph.parts("b")), graph.parts("a")) == (SLICE_ITEMS + 5, [])
    graph.remove_node("b")
    assert graph.node_count() == 0


def test_a_rename_keeps_properties_vector_parts_and_their_edges(family):
    with family.batch() as batch:
        batch.set_vector(OWNER, [1, 0])
        batch.set_vector("other", [1, 0])
    before, new = family.get_node(OWNER), "langgraph.b..doc"
    family.supersede_node(OWNER, new)
    passage, page = part_id(new, 1), pages_prefix(new) + "1"
    moved = {new, passage, part_id(passage, "note"), page, "langgraph-vectors.b..doc"}
    assert ids(family) == moved | {"other"}
    assert (family.get_node(new), family.get_node(page)["entity"]) == (before, new)
    assert (family.successors(new), family.successors("other")) == ([page], [passage])
    assert [pair[:2] for pair in family.similar_pairs(0.9)] == [("other", new)]


def test_a_rename_that_would_lose_parts_is_refused(family):
    with pytest.raises(InvalidRequest, match="part of"):
        family.supersede_node(OWNER, part_id(OWNER, "new"))
    with pytest.raises(LimitExceeded, match="shorter"):
        family.supersede_node(OWNER, "x" * MAX_ID_CHARS)
    assert ids(family) == FAMILY | {"other"}


def test_a_merge_keeps_all_of_the_survivor_and_what_it_lacks(graph):
    with graph.batch() as batch:
        batch.add_node("acme", {"city": "Oslo", "tags": ["a"], "at": [1, 2]})
        batch.add_node("dup", {"city": "?", "tags": ["b", "a"], "at": [3, 4], "size": 9})
        batch.add_node("dana")
        batch.add_edge("dana", "acme", {"type": "works_at", "since": 2024})
        batch.add_edge("dana", "dup", {"type": "works_at", "since": 0, "role": "cook"})
        for owner in ("acme", "dup"):
            batch.add_node(part_id(owner, 1), {"text": owner})
    graph.supersede_node("dup", "acme", {"size": 10})
    assert graph.get_node("acme") == {"city": "Oslo", "tags": ["a", "b"], "at": [1, 2], "size": 10}
    assert graph.get_edge("dana", "acme") == {"type": "works_at", "since": 2024, "role": "cook"}
    assert [part.properties["text"] for part in graph.parts("acme")] == ["acme", "dup"]
    assert graph.node_count() == 4


def test_pointing_an_edge_elsewhere_drops_no_property(graph):
    with graph.batch() as batch:
        for id in "abcd":
            batch.add_node(id)
        batch.add_edge("a", "b", {"type": "t", "since": 1, "role": "x"})
        batch.add_edge("a", "d", {"type": "t", "since": 2})
    graph.supersede_edge("a", "b", "c")
    graph.supersede_edge("a", "c", "d")
    assert [edge.properties for edge in graph.edges()] == [{"type": "t", "since": 2, "role": "x"}]


def test_reverting_a_node_reverts_its_parts(family):
    before = {node.id: node.properties for node in family.find()}
    family.remove_node(OWNER)
    family.add_node(part_id(OWNER, "later"))
    family.revert(1, node=OWNER)
    assert {node.id: node.properties for node in family.find()} == before
    assert family.successors(OWNER) == [PAGE]


def test_a_purge_reaches_the_parts_that_a_node_once_had(family):
    family.clear()
    family.purge(OWNER)
    assert ids(family.as_of(1)) == {"other"}
    assert family.events()[-1].changes[-1].concerns(PASSAGE)
    assert not family.purge(OWNER).changed
    with pytest.raises(NotFound, match="never held"):
        family.purge("mistyped")


def test_parts_survive_a_checkpoint_and_a_file(daemon, tmp_path):
    with daemon.connect_sync() as admin:
        admin.graph("a").reconcile(FAMILY)
        admin.graph("a").export_file(tmp_path / "a.graphml")
        admin.graph("b").import_file(tmp_path / "a.graphml")
        admin.checkpoint()
    daemon.restart()
    with daemon.connect_sync() as admin:
        admin.graph("b").remove_node(OWNER)
        assert admin.graph("b").node_count() == 0


def test_purges_in_a_channel_reach_the_summary_and_the_topic(shared_daemon):
    with shared_daemon.connect_sync() as admin:
        token, _ = admin.agents.add("ann"), admin.agents.add("bea")
        with shared_daemon.connect_sync(token=token) as ann:
            chat = ann.channels.direct("bea", topic="TAPIR")
            id = chat.send("the password is OKAPI")
            chat.close()
        graph = admin.graph(chat.name)
        graph.purge("record:1")
        assert "TAPIR" not in repr(graph.events())
        with shared_daemon.connect_sync(token=token) as ann:
            chat = ann.channels.direct("bea")
            id = chat.send("the password is ZEBU")
            chat.close()
        version = graph.delete().version - 1
        graph.purge(f"message:{id}")
        assert "ZEBU" not in repr(graph.as_of(version).find())


async def test_pipelined_writes_keep_their_order_behind_a_rename(admin):
    graph = admin.graph("pipelined")
    await graph.reconcile(["old", "other"])
    await asyncio.gather(graph.supersede_node("old", "new"), graph.add_edge("new", "other"))
    assert await graph.successors("new") == ["other"]


@pytest.mark.parametrize("replace", ["add", "batch", "query", "rename"])
def test_an_entitys_pages_end_when_its_properties_are_replaced(shared_daemon, replace):
    with shared_daemon.connect_sync() as client:
        graph = client.graph(f"pages-{replace}")
        graph.add_entities([Entity("api", "service", [f"{n} {'x' * 1000}" for n in range(300)])])
        graph.update_node("api", {"port": 1})
        assert graph.node_count() == 3
        if replace == "add":
            graph.add_node("api", {"type": "service"})
        elif replace == "batch":
            with graph.batch() as batch:
                batch.add_node("api", {"type": "service"})
        elif replace == "query":
            graph.query("MATCH (n {id: 'api'}) SET n = {port: 2}")
        else:
            graph.supersede_node("api", "gateway", {"type": "service"})
        assert graph.node_count() == 1


@pytest.mark.parametrize("new", ["unused", "taken"])
async def test_a_rename_refuses_properties_that_cannot_be_read(admin, new):
    graph = admin.graph("g")
    for id in ("old", "taken"):
        await graph.add_node(id, {"text": "kept"})
    with pytest.raises(InvalidRequest, match="properties must be a map"):
        await admin.router.call(SupersedeNode("g", "old", new, b"\x81\xa4text\xa1\xc4"))
    assert await graph.get_node("old") == {"text": "kept"}


@pytest.mark.parametrize("name", ["@part/x", "@part/x/y"])
def test_an_entity_that_was_stored_under_a_parts_prefix_is_still_one(shared_daemon, name):
    with shared_daemon.connect_sync() as client:
        graph = client.graph(f"entities of 0.1 {name}")
        graph.add_node(name, {"type": "thing", "observations": ["old"]})
        graph.add_node("other", {"type": "thing", "observations": []})
        graph.add_node(part_id("other", 1), {"type": "Passage"})
        graph.add_edge(name, "other", {"type": "knows", "order": 1})
        graph.add_entities([Entity(name, "again", [])], observations=[Observations(name, ["new"])])
        assert graph.entities([name]).entities == [Entity(name, "thing", ["old", "new"])]
        assert [entity.name for entity in graph.entities().entities] == [name, "other"]
        assert graph.entities().relations == [Relation(name, "other", "knows")]
        graph.delete_entities([name])
        assert not graph.has_node(name)
