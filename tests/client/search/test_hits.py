from epigraph.shared.settings import Settings


def test_a_graphs_first_search_finds_by_meaning(start_daemon):
    with start_daemon(embedding_model=Settings().embedding_model).connect_sync() as admin:
        warm, searched, gathered = (admin.graph(name) for name in ("a", "b", "c"))
        for graph in (warm, searched, gathered):
            graph.add_node("n", {"text": "The car would not start"})
        warm.search("car", wait=True)
        assert [hit.id for hit in searched.search("broken automobile")] == ["n"]
        assert [source.id for source in gathered.context("broken automobile").sources] == ["n"]
