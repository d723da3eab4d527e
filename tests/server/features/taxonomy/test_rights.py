import pytest

from epigraph import AccessDenied, Conflict
from epigraph.shared.taxonomy import fingerprint
from tests.support.stores import contents


def test_an_agent_classifies_in_the_default_taxonomy_and_sees_no_message(operator, new_agent):
    operator.taxonomy().init(approval="strict")
    operator.taxonomy().teach([("the zanzibar deal", "ops")])
    agent = new_agent()
    taxonomy = agent.taxonomy()
    assert taxonomy.classify("the zanzibar deal").path == ["ops"]
    assert taxonomy.propose("mine", "code") == "pending"
    assert len(taxonomy.nodes()) == 42
    assert not agent.search("zanzibar")
    for forbidden in (
        taxonomy.pending,
        taxonomy.ledger,
        agent.graph("taxonomy").events,
        lambda: taxonomy.approve(fingerprint("mine")),
        lambda: taxonomy.teach([("mine", "code")]),
        lambda: taxonomy.configure(approval="any"),
        lambda: taxonomy.merge("code", "ops"),
    ):
        with pytest.raises(AccessDenied):
            forbidden()


def test_a_reviewer_decides_on_the_proposals_of_others_alone(operator, new_taxonomy, new_agent):
    one, other, outsider = new_agent(), new_agent(), new_agent()
    name = new_taxonomy(approval="strict", reviewers=[f"agent:{one.agent}"]).name
    with pytest.raises(AccessDenied):
        outsider.taxonomy(name).classify("x")
    for agent in (one, other):
        operator.graph(name).grant("write", agent=agent.agent)
        agent.taxonomy(name).propose(agent.agent, "ops")
    with pytest.raises(AccessDenied, match="reviewers"):
        other.taxonomy(name).approve(fingerprint(one.agent))
    verdicts = one.taxonomy(name).review(lambda pending: ("approve", "why not"))
    assert [verdict.decision for verdict in verdicts] == ["error", "approve"]
    assert "its own proposal" in verdicts[0].reason


def test_plain_writes_cannot_touch_a_taxonomy_or_forge_one(operator, new_taxonomy):
    taxonomy = new_taxonomy()
    graph = operator.graph(taxonomy.name)
    for write in (
        graph.clear,
        lambda: graph.remove_node("@taxonomy/node/ops"),
        lambda: graph.add_node(f"@taxonomy/line/{fingerprint('x')}/1", {"status": "approved"}),
    ):
        with pytest.raises(Conflict):
            write()
    graph.delete()
    graph.add_node("@taxonomy/node/forged")
    with pytest.raises(Conflict, match="forged"):
        taxonomy.init("five-level")
    graph.clear()
    taxonomy.init("five-level")
    assert taxonomy.nodes() == []


def test_a_purge_takes_a_message_with_its_lines_and_the_rest_survives_a_crash(daemon):
    with daemon.connect_sync() as client:
        taxonomy, graph = client.taxonomy(), client.graph("taxonomy")
        taxonomy.init()
        taxonomy.teach([("zanzibar", "ops"), ("kept", "code"), ("other", "ops/timbuktu")])
        taxonomy.propose("waiting", "nowhere")
        with pytest.raises(Conflict, match="once it is merged or removed"):
            graph.purge("@taxonomy/node/timbuktu")
        taxonomy.remove("timbuktu")
        graph.purge("@taxonomy/node/timbuktu")
        graph.purge(f"@taxonomy/message/{fingerprint('zanzibar')}")
        assert taxonomy.classify("zanzibar").path == []
        daemon.restart(kill=True)
        assert [line.text for line in taxonomy.ledger()] == ["kept", "waiting"]
        assert [taxonomy.classify(it).status for it in ("kept", "waiting")] == [
            "approved",
            "pending",
        ]
    stored = b"".join(map(contents, daemon.data.iterdir()))
    assert b"kept" in stored
    assert not [
        it for it in ("zanzibar", "timbuktu", fingerprint("zanzibar")) if it.encode() in stored
    ]
