from unittest.mock import AsyncMock, Mock

from epigraph.client.search.hits import Shards, with_vectors
from epigraph.shared.contracts.search import MODEL_LOADING, AwaitVectors
from epigraph.shared.settings import Settings


def test_a_graphs_first_search_finds_by_meaning(start_daemon):
    with start_daemon(embedding_model=Settings().embedding_model).connect_sync() as admin:
        warm, searched, gathered = (admin.graph(name) for name in ("a", "b", "c"))
        for graph in (warm, searched, gathered):
            graph.add_node("n", {"text": "The car would not start"})
        warm.search("car", wait=True)
        assert [hit.id for hit in searched.search("broken automobile")] == ["n"]
        assert [source.id for source in gathered.context("broken automobile").sources] == ["n"]


async def test_a_search_that_finds_nothing_waits_for_a_model_that_is_loading():
    """After a restart, every node has its vector and only the query lacks one."""
    loading, found = Mock(pending=0, notes=[MODEL_LOADING]), Mock()
    ask, link = AsyncMock(side_effect=[loading, found]), AsyncMock()
    assert await with_vectors(Mock(), ask, lambda it: it is found, Shards({link: None})) is found
    assert type(link.call.await_args.args[0]) is AwaitVectors
