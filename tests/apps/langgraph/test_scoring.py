import pytest
from langgraph.store.base import PutOp

from epigraph.shared.settings import Settings
from tests.support.daemons import SECRET

HERE = ("notes", "alice")


def keys(hits):
    return [hit.key for hit in hits]


async def test_the_daemons_model_is_the_default(start_daemon, open_store):
    daemon = start_daemon(embedding_model=Settings().embedding_model)
    store = open_store(endpoints=[daemon.endpoint], secret=SECRET)
    store.put(HERE, "car", {"text": "The car would not start"})
    store.put(HERE, "bread", {"text": "Bake the bread for an hour. " * 500})
    store.put(HERE, "hidden", {"text": "broken automobile"}, index=False)
    store.put(HERE, "titled", {"title": "A heron", "text": "broken automobile"}, index=["title"])
    store.put(("notes", "bob"), "elsewhere", {"text": "broken automobile"})
    hits = await store.asearch(HERE, query="broken automobile")
    assert (hits[0].key, len(hits)) == ("car", 3)
    assert 1 > hits[0].score > 0.3 > hits[1].score

    with daemon.connect_sync() as admin:
        graph = admin.graph(store.graph)
        version = graph.version()
        assert store.search(HERE, query="broken automobile") == hits
        assert (graph.version(), graph.node_count()) == (version, 5 + 3)
    store.put(HERE, "car", {"text": "Sourdough needs a hot oven"})
    assert {*keys(store.search(HERE, query="cooking a loaf", limit=2))} == {"car", "bread"}
    assert store.search(HERE, query="broken automobile")[0].score < 0.3


def test_with_no_model_words_decide(store, graph, caplog):
    store.put(HERE, "both", {"text": "Green tea"})
    store.put(HERE, "one", {"text": "black tea"})
    store.put(HERE, "hidden", {"text": "green tea"}, index=False)
    hits = store.search(HERE, query="green TEA")
    assert [(hit.key, hit.score) for hit in hits] == [("both", 1), ("one", 0.5)]
    assert "model is set to none" in caplog.text
    assert [hit.id for hit in graph.search("green")] == ["langgraph.notes.alice..both"]


async def test_the_callers_model_runs_once_for_each_text(open_store, graph):
    embedded = []

    async def embed(texts):
        embedded.extend(texts)
        return [[len(text), 1, 0] for text in texts]

    other = open_store(index={"embed": lambda texts: [[1, 2]] * len(texts), "fields": ["text"]})
    other.put(HERE, "old", {"text": "of another model"})
    store = open_store(index={"embed": embed, "dims": 3, "fields": ["text"]})
    await store.abatch(PutOp(HERE, key, {"text": "same"}) for key in "ab")
    assert embedded == ["same"]
    for _ in range(2):
        assert keys(await store.asearch(HERE, query="four")) == ["b", "a", "old"]
    assert embedded == ["same", "four", "of another model", "four"]
    await store.adelete(HERE, "a")
    await store.aput(HERE, "b", {"text": "same"}, index=False)
    assert graph.node_count() == 3


@pytest.mark.parametrize(
    ("vectors", "words"), [([[1, 2, 3]], "3 dimensions, not 2"), ([], "0 vectors for 1 texts")]
)
def test_a_bad_vector_fails_the_put(open_store, vectors, words):
    store = open_store(index={"embed": lambda texts: vectors, "dims": 2})
    with pytest.raises(ValueError, match=words):
        store.put(HERE, "k", {})
    assert store.get(HERE, "k") is None
