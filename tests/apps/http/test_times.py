"""Every kind of time makes the round trip through Python, the command line and HTTP."""

from datetime import UTC, date, datetime

import pytest

MARCH = datetime(2025, 3, 1).astimezone()
FORMS = ["2025-03", "2025-03-01", "2025-03-01T00:00", MARCH.astimezone(UTC).isoformat()]


def test_each_form_of_a_time_means_the_same_over_http(shared_daemon, start_gateway):
    agent = start_gateway([shared_daemon]).agent()
    graph = f"agent:{agent.id}"
    for form in FORMS:
        fact = agent.op("fact.remember", graph=graph, text=f"Told as {form}", at=form)["fact"]
        assert datetime.fromisoformat(fact["at"]) == MARCH
        assert fact in agent.op("fact.list", graph=graph, at=fact["at"])["items"]
    refused = agent.post("/ops/fact.remember", json={"graph": graph, "text": "x", "at": "soon"})
    assert refused.status_code == 400
    assert "is not a time" in refused.text


@pytest.mark.parametrize(
    "made",
    ["datetime('2025-03-01T14:00+02:00')", "datetime('2025-03-01T13:00[Europe/Paris]')"],
)
def test_a_time_that_cypher_wrote_is_seen_by_filters_and_facts(shared_daemon, made):
    noon = datetime(2025, 3, 1, 12, tzinfo=UTC)
    with shared_daemon.connect_sync() as admin:
        graph = admin.graph(f"times {made}")
        id = graph.remember("Planted beans", at=date(2020, 1, 1)).id
        graph.query(f"MATCH (f:Fact) SET f.at = {made}")
        assert [fact.at for fact in graph.facts()] == [noon]
        stored = graph.get_node(id)["at"]
        for wanted in (noon, noon.isoformat(), stored, {"$gte": stored}, {"$gt": "2025-02"}):
            assert [node.id for node in graph.find(where={"at": wanted})] == [id]
        assert not graph.find(where={"at": {"$gt": noon}})
        assert graph.as_of("2999").node_count() == 1
