"""What every daemon can do. `make without` runs these with each optional feature left out."""

import pytest

import epigraph


def test_graphs_access_history_and_purges_outlast_a_restart(start_daemon):
    daemon = start_daemon()
    with daemon.connect_sync() as admin:
        admin.agents.add("coder")
        admin.graph("private").add_node("plan")
    with daemon.connect_sync(agent="coder") as coder:
        notes = coder.graph("agent:coder")
        with notes.batch() as batch:
            batch.add_node("api", {"port": 8443})
            batch.add_node("db")
            batch.add_node("password", {"text": "swordfish"})
            batch.add_node(epigraph.part_id("password", "hint"), {"text": "a fish"})
            batch.add_edge("api", "db", {"type": "reads"})
        notes.update_node("api", {"port": 9443})
        notes.supersede_node("db", "postgres")
        notes.purge("password")
    daemon.stop()

    with daemon.start().connect_sync(agent="coder") as coder:
        notes = coder.graph("agent:coder")
        assert [node.id for node in notes.nodes()] == ["api", "postgres"]
        assert [(edge.source, edge.target) for edge in notes.edges()] == [("api", "postgres")]
        assert [node.id for node in notes.as_of(1).nodes()] == ["api", "db"]
        assert len([*notes.history("api")]) >= 2
        assert [shard.health for shard in coder.status().values()] == ["ok"]
        with pytest.raises(epigraph.AccessDenied):
            coder.graph("private").get_node("plan")
