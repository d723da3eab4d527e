"""A purge reaches what was derived from its target, and nothing else."""

import json
import shlex
import shutil
from datetime import UTC, datetime
from secrets import token_hex

import pytest

from epigraph import Conflict, LanguageModel, NotFound
from epigraph.client.api.modes import run_now
from epigraph.server.features.history import renames
from epigraph.shared.contracts.history import PurgeContent, Revert
from epigraph.shared.parts import part_id
from tests.support import stores
from tests.support.released import FILES, STORES


@pytest.fixture
def client(shared_daemon):
    with shared_daemon.connect_sync() as client:
        yield client


@pytest.fixture
def graph(client):
    graph = client.graph(token_hex())
    yield graph
    graph.erase()


@pytest.fixture
def left(shared_daemon):
    return lambda *words: [it for it in words if stores.files_holding(shared_daemon.data, it)]


def ids(graph):
    return sorted(node.id for node in graph.nodes())


def year(number):
    return datetime(number, 1, 1, tzinfo=UTC)


def model_finding(tmp_path, *facts):
    reply = [{"subject": who, "text": text} for who, text in facts]
    (tmp_path / "reply").write_text(json.dumps({"facts": reply}))
    return LanguageModel(command=shlex.join(["cat", str(tmp_path / "reply")]))


@pytest.mark.parametrize("compacted", [False, True], ids=["", "compacted"])
@pytest.mark.parametrize("name", ["first-name", "second-name", "other-name", "last-name"])
def test_any_name_of_a_node_purges_all_of_them(graph, left, name, compacted):
    graph.add_node("first-name", {"passport": "walrus"})
    graph.add_node("other-name", {"phone": "narwhal"})
    graph.add_node("kept")
    graph.retract(graph.remember("Has gout", about=["first-name"]).id)
    graph.supersede_node("first-name", "second-name", cause="a correction")
    graph.supersede_node("other-name", "second-name")
    graph.supersede_node("second-name", "last-name", {"fresh": True})
    if compacted:
        graph.compact(before=graph.version())

    graph.purge(name)

    assert ids(graph) == ["kept"]
    assert left("-name", "walrus", "narwhal", "gout") == []
    assert any(
        change.concerns("last-name") for change in graph.events(graph.version() - 1)[0].changes
    )


@pytest.mark.parametrize(
    ("purged", "erased", "kept"), [("new", "walrus", "old"), ("old", "narwhal", "new")]
)
def test_a_node_that_took_over_an_id_is_another_node(
    graph, left, shared_daemon, purged, erased, kept
):
    graph.add_node("old", {"text": "walrus"})
    graph.add_node(part_id("old", 1), {"text": "walrus"})
    graph.supersede_node("old", "new")
    graph.add_node("old", {"text": "narwhal"})
    before = graph.get_node(kept)

    graph.purge(purged)

    assert left(erased) == []
    assert graph.get_node(kept) == graph.as_of(graph.version()).get_node(kept) == before
    shared_daemon.run("verify", shared_daemon.data)


def test_an_old_name_does_not_purge_a_newcomer_with_the_new_name(graph, left):
    graph.add_node("old", {"text": "walrus"})
    graph.supersede_node("old", "new")
    graph.remove_node("new")
    graph.add_node("new", {"text": "narwhal"})

    graph.purge("old")

    assert left("walrus", "narwhal") == ["narwhal"]


def test_a_part_is_purged_under_its_owners_earlier_name(graph, left):
    graph.add_node("old")
    graph.add_node(part_id("old", 1), {"text": "walrus"})
    graph.supersede_node("old", "new")

    graph.purge(part_id("new", 1))

    assert (left("walrus"), ids(graph)) == ([], ["new"])


def test_a_rename_with_no_record_is_known_by_its_cause(graph, left):
    """Formats 1 and 2 stored a rename as a batch like this one."""
    graph.add_node("old", {"text": "walrus"})
    with graph.batch(cause=renames.default_cause("old", "new")) as batch:
        batch.add_node("new", {"text": "walrus"})
        batch.remove_node("old")

    graph.purge("new")

    assert left("walrus") == []


@pytest.mark.parametrize("half", [0, 2])
def test_a_fact_goes_with_its_other_half(graph, left, half):
    for text, at in [("Lives in Walrus", 2020), ("Lives in Walrus", 2024), ("Lives in Rome", 2022)]:
        graph.remember(text, about=["ann"], key="home", at=year(at))
    facts = graph.facts(history=True)
    assert len(facts) == 3

    graph.purge(facts[half].id)

    assert [fact.text for fact in graph.facts(history=True)] == ["Lives in Rome"]
    assert left("Walrus") == []


@pytest.mark.parametrize(
    ("target", "remaining"),
    [("Priya", ["Bob likes tea"]), ("Bob", ["Priya has lupus"]), ("message", []), ("Sam", None)],
)
def test_learned_messages_go_with_their_speaker_and_their_facts(
    graph, left, tmp_path, target, remaining
):
    facts = [("Priya", "Priya has lupus"), ("Bob", "Bob likes tea")]
    said = "Priya has lupus and Bob likes tea, says the walrus"
    graph.learn([said], speaker="Sam", model=model_finding(tmp_path, *facts))
    (message,) = (it for it in graph.nodes() if it.properties["type"] == "Message")

    graph.purge(message.id if target == "message" else target)

    assert left("walrus") == []
    expected = sorted(text for _, text in facts) if remaining is None else remaining
    assert sorted(fact.text for fact in graph.facts()) == expected


@pytest.mark.parametrize(
    ("speaker", "kept"), [("ann_lee", []), ("annie", []), ("Lee", ["narwhal"])]
)
def test_a_speakers_messages_go_under_any_name_that_is_only_theirs(
    graph, left, tmp_path, speaker, kept
):
    graph.add_node("Ann Lee", {"aliases": ["Annie", "Lee"]})
    graph.add_node("Bo Lee", {"aliases": ["Lee"]})
    model = model_finding(tmp_path, ("Bob", "Bob likes tea"))
    graph.learn(["Bob likes tea, says the narwhal"], speaker=speaker, model=model)

    graph.purge("Ann Lee")

    assert left("narwhal") == kept


def test_a_node_takes_the_facts_that_came_before_it_in_another_spelling(graph, left):
    graph.retract(graph.remember("Has a narwhal", about=["quin"]).id)
    graph.supersede_node("quin", "quentin", {"type": "Entity", "name": "quentin"})
    graph.remember("Has a walrus", about=["quentin"])
    graph.add_node("Quentin", {"age": 30})
    assert len(graph.facts(about="Quentin")) == 1

    graph.purge("Quentin")

    assert left("walrus", "narwhal", "uentin") == []


def test_a_deleted_entity_takes_the_facts_that_it_shared(graph, left):
    graph.remember("Keep a walrus", about=["Quentin", "Bob"])
    graph.remember("Likes tea", about=["Bob"])
    graph.delete_entities(["Quentin"])

    graph.purge("Quentin")

    assert left("Quentin", "walrus") == []
    assert [fact.text for fact in graph.facts()] == ["Likes tea"]


def test_a_newcomer_leaves_the_facts_of_the_node_that_had_its_id(graph):
    graph.remember("Likes tea", about=["old"])
    graph.supersede_node("old", "new")
    graph.add_node("old")

    graph.purge("old")

    assert [fact.text for fact in graph.facts(about="new")] == ["Likes tea"]


@pytest.mark.parametrize("compacted", [False, True], ids=["", "compacted"])
@pytest.mark.parametrize("whole", [False, True], ids=["the task", "the graph"])
def test_no_stored_reply_keeps_a_tasks_id(graph, left, whole, compacted):
    task = graph.intent.create("task", {"title": "Feed the walrus"})
    graph.intent.claim(task.id)
    if compacted:
        graph.compact(before=graph.version())
    (node,) = (it for it in graph.nodes() if "walrus" in repr(it))

    graph.purge_all() if whole else graph.purge(node.id)

    # A signed receipt names its task, and only a purge of the whole graph takes it.
    receipts = [] if whole else [task.id]
    assert left("walrus", task.id) == receipts
    assert task.id not in repr([event.result for event in graph.events(graph.horizon().version)])


def test_what_a_compaction_dropped_is_purged_from_the_mirror(graph, client, left, start_daemon):
    graph.add_node("gone", {"text": "walrus"})
    graph.add_node("kept")
    client.checkpoint()
    graph.remove_node("gone")
    other = start_daemon()
    with other.connect_sync() as there:
        there.mirrors.pull(client, graph.name)
        for _ in range(2):  # the second base has to carry what the first one knew
            graph.add_node("kept", {"at": graph.version()})
            graph.compact(before=there.mirrors.pull(client, graph.name))
        assert left("walrus") == []
        assert stores.files_holding(other.data, "walrus")

        assert graph.purge("gone").changed
        there.mirrors.pull(client, graph.name)
        assert stores.files_holding(other.data, "walrus") == []
        assert not graph.purge("gone").changed
        with pytest.raises(NotFound, match="never held"):
            graph.purge("mistyped")

        graph.erase()
        there.mirrors.pull(client, graph.name)
        assert there.graph(graph.name).nodes() == []


def test_a_base_of_format_2_cannot_rule_an_id_out(start_daemon):
    daemon = start_daemon(launch=False)
    daemon.data.mkdir(mode=0o700)
    for name in FILES:
        shutil.copyfile(STORES / "format-2" / name, daemon.data / name)
    with daemon.start().connect_sync() as admin:
        assert admin.graph("compacted").purge("perhaps").changed
    daemon.run("verify", daemon.data)


def test_an_erased_graph_leaves_not_even_its_name(client, left, shared_daemon):
    with shared_daemon.connect_sync(token=client.agents.add("eraser")) as agent:
        graph = agent.graph("agent:eraser/narwhal")
        assert not graph.erase().changed
        for _ in range(2):
            assert graph.add_node("old", {"text": "walrus"}).version == 1
            graph.supersede_node("old", "new")
            assert [hit.id for hit in graph.search("walrus")] == ["new"]
            client.checkpoint()

            assert graph.erase().changed

            assert left("walrus", "narwhal") == []
            assert (graph.version(), graph.search("walrus"), agent.storage.usage()) == (0, [], [])


@pytest.mark.parametrize("node", ["n", None])
def test_a_purge_or_a_revert_can_expect_a_version(graph, client, node):
    seen = graph.add_node("n").version
    latest = graph.add_node("n", {"changed": True}).version
    for request in (PurgeContent(graph.name, node, seen), Revert(graph.name, seen, node, seen)):
        with pytest.raises(Conflict):
            run_now(client._router.call(request))
    assert run_now(client._router.call(PurgeContent(graph.name, node, latest))).changed
