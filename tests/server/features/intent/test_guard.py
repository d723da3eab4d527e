"""No write gets round a board's policy."""

import pytest

from epigraph import AccessDenied, Conflict, NotFound
from epigraph.shared.contracts.intent_records import PREFIX
from epigraph.shared.limits import SLICE_ITEMS
from epigraph.shared.receipts import verify_receipts

FORGED = PREFIX + "00000000-0000-4000-8000-000000000000"


def in_batch(graph, id, padding):
    with graph.batch() as batch:
        for number in range(padding):
            batch.add_node(f"plain{number}")
        batch.update_node(id, {"status": "active"})


def by_import(graph, id, folder):
    (folder / "edges.txt").write_text(f"{id} {FORGED}\n")
    graph.import_file(folder / "edges.txt")


WAYS = {
    "add": lambda graph, a, b, _: graph.add_node(FORGED, graph.get_node(a)),
    "update": lambda graph, a, b, _: graph.update_node(a, {"status": "active"}),
    "remove": lambda graph, a, b, _: graph.remove_node(a),
    "add an edge": lambda graph, a, b, _: graph.add_edge(b, a, {"type": "depends_on"}),
    "remove an edge": lambda graph, a, b, _: graph.remove_edge(a, b),
    "a receipt": lambda graph, a, b, _: graph.remove_node(PREFIX + "receipt/1"),
    "a batch": lambda graph, a, b, _: in_batch(graph, a, 1),
    "a large batch": lambda graph, a, b, _: in_batch(graph, a, 2 * SLICE_ITEMS),
    "an import": lambda graph, a, b, folder: by_import(graph, a, folder),
    "reconcile": lambda graph, a, b, _: graph.reconcile({}, []),
    "revert": lambda graph, a, b, _: graph.revert(1),
    "revert a node": lambda graph, a, b, _: graph.revert(1, node=a),
    "supersede": lambda graph, a, b, _: graph.supersede_node(a, "plain"),
    "a ledger": lambda graph, a, b, _: graph.apply_ledger([f"REMOVE_NODE|{a}"]),
    "clear": lambda graph, a, b, _: graph.clear(),
}


@pytest.mark.parametrize("way", WAYS)
def test_no_plain_write_reaches_intent_even_from_the_operator(team, way, tmp_path):
    a, b = team.ann.create("task").id, team.lead.create("task").id
    team.lead.link(a, b, "depends_on")
    graph = team.clients["admin"].graph(team.name)
    version = graph.version()
    with pytest.raises(Conflict, match="intent"):
        WAYS[way](graph, PREFIX + a, PREFIX + b, tmp_path)
    assert graph.version() == version


def test_plain_nodes_live_beside_intent_and_do_not_count(team):
    a, b = team.tasks(2)
    team.graph.add_node("note", team.graph.get_node(PREFIX + a))
    team.graph.add_edge("note", PREFIX + a, {"type": "blocks"})
    team.graph.add_edge(PREFIX + b, "note", {"type": "depends_on"})
    assert team.ready() == [node.node_id for node in team.lead.find()] == [a, b]
    assert team.lead.project(a).now.count == 1
    assert team.lead.subgraph(a, 5, direction="both").edges == []
    team.graph.remove_node("note")


@pytest.mark.parametrize("padding", [0, 2 * SLICE_ITEMS])
def test_a_node_planted_before_the_first_intent_write_never_counts(team, padding):
    elsewhere = team.clients["lead"].graph("agent:lead")
    real = elsewhere.intent.create("task").id
    with team.graph.batch() as batch:
        for number in range(padding):
            batch.add_node(f"plain{number}")
        batch.add_node(PREFIX + real, elsewhere.get_node(PREFIX + real))
    assert (team.ann.claim(), team.ann.find(), team.ann.events()) == (None, [], [])
    with pytest.raises(NotFound):
        team.ann.get(real)
    with pytest.raises(Conflict, match=real):
        team.lead.create("goal")
    team.graph.remove_node(PREFIX + real)
    assert team.tasks(1) == team.ready()
    assert team.lead.events(real) == []


def test_deleting_or_purging_intent_takes_authority(team):
    own, managed = (team.clients[who].graph("agent:bob") for who in ("bob", "lead"))
    task = own.intent.create("task").id
    version = own.version()
    for act in (own.delete, own.purge_all, lambda: own.purge(PREFIX + task)):
        with pytest.raises(AccessDenied, match="manager"):
            act()
    managed.delete()
    own.revert(version)  # brings back only look-alikes
    assert own.intent.claim() is None
    own.clear()
    assert own.intent.create("task").receipt == 1


def test_a_purge_takes_a_nodes_attempts_and_proposals_and_leaves_the_chain(team):
    secret, waiter = team.tasks(2, attributes={"title": "plain"})
    team.lead.link(waiter, secret, "depends_on")
    team.lead.approve(team.ann.update(secret, {"title": "zanzibar"}).proposal_id)
    team.ann.update(secret, {"title": "zanzibar again"})
    lease = team.ann.claim()
    team.ann.release(lease, cause="zanzibar")
    with pytest.raises(Conflict, match="receipt"):
        team.graph.purge(PREFIX + "receipt/1")

    team.graph.purge(PREFIX + secret)
    assert "zanzibar" not in repr((team.graph.events(), team.lead.events()))
    assert (team.ready(), team.lead.proposals()) == ([waiter], [])
    team.tasks(1)
    assert verify_receipts(team.lead.receipts(), team.lead.public_key()) == 7
