import asyncio
import json
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from msgspec import to_builtins
from msgspec.structs import replace

from epigraph import AuthError, Conflict
from epigraph.shared.limits import SLICE_ITEMS
from epigraph.shared.receipts import Signer, verify_receipts


def ids(nodes):
    return [node.node_id for node in nodes]


def test_find_filters_and_pages(team):
    tasks = team.tasks(3, owner="ann")
    goal = team.ann.create("goal").id
    assert ids(team.lead.find(owner="ann")) == [*tasks, goal]
    assert ids(team.lead.find(status="proposed")) == [goal]
    first = team.lead.find("task", limit=2)
    assert (ids(first), ids(team.lead.find("task", cursor=first.cursor))) == (tasks[:2], tasks[2:])


def test_a_subgraph_follows_depth_direction_and_type(team):
    a, b, c, d = team.tasks(4)
    edge = team.lead.link(a, b, "depends_on", {"reason": "payments"}).id
    team.lead.link(b, c, "implements")
    team.lead.link(d, a, "part_of")
    near = team.ann.subgraph(a)
    assert ids(near.nodes) == [a, b]
    assert [(e.edge_id, e.to_node_id, e.metadata) for e in near.edges] == [
        (edge, b, {"reason": "payments"})
    ]
    assert ids(team.ann.subgraph(a, 0).nodes) == [a]
    assert ids(team.ann.subgraph(a, 9, direction="in").nodes) == [a, d]
    assert ids(team.ann.subgraph(a, 9, edge_types=["depends_on"]).nodes) == [a, b]
    whole, cut = (team.ann.subgraph(a, 9, direction="both", limit=limit) for limit in (4, 3))
    assert (ids(whole.nodes), len(whole.edges), whole.complete) == ([a, b, d, c], 3, True)
    assert (len(cut.nodes), len(cut.edges), cut.complete) == (3, 2, False)


def test_now_next_and_later_partition_what_is_open_and_connected(team):
    goal = team.lead.create("goal").id
    claimed, low, high, blocked, done, _unconnected = team.tasks(6)
    for task in (claimed, low, high, done):
        team.lead.link(task, goal, "part_of")
    team.lead.link(blocked, low, "depends_on")
    team.lead.update(high, priority=1)
    team.ann.report(team.ann.claim(done))
    team.ann.claim(claimed, lease_secs=3 * 3600)

    def buckets(hours):
        found = team.ann.project(goal, now=datetime.now(UTC) + timedelta(hours=hours))
        return [ids(bucket.nodes) for bucket in (found.now, found.next, found.later)]

    assert buckets(0) == [[high, goal, claimed, low, blocked], [], []]
    assert buckets(2) == [[goal, claimed], [high, low], [blocked]]
    assert buckets(4) == [[goal], [high, claimed, low], [blocked]]


def test_a_window_holds_excerpts_and_keeps_its_budget(team):
    cited = [{"kind": "message", "locator": "thread:1", "excerpt": "Refactor the checkout"}]
    goal = team.lead.create("goal", source_refs=cited).id
    for task in team.tasks(10):
        team.lead.link(task, goal, "part_of")
    small, large = team.ann.window(goal, 500), team.ann.window(goal, 50_000)
    assert "Refactor the checkout" in small.text
    assert (small.tokens <= 500, small.cut, large.cut) == (True, True, False)
    assert sum(source.target is None for source in large.sources) == 11


def test_events_are_read_by_node_and_by_actor(team):
    task, other = team.ann.create("task").id, team.lead.create("task").id
    team.lead.approve(task, cause="needed")
    team.lead.link(other, task, "context_for")
    team.lead.unlink(other, task, "context_for")
    team.graph.add_node("plain")
    team.bob.report(team.bob.claim(task))
    events = team.cat.events(task)
    assert [(e.actor, e.action, e.policy_decision) for e in events] == [
        ("ann", "create", "ask"),
        ("lead", "approve", "allow"),
        ("bob", "claim", "allow"),
        ("bob", "report", "allow"),
    ]
    approval = events[1]
    assert (approval.before_state["status"], approval.after_state["status"]) == (
        "proposed",
        "active",
    )
    assert (approval.cause, events[0].before_state) == ("needed", None)
    first = team.cat.events(actor="lead", limit=3)
    rest = team.cat.events(actor="lead", cursor=first.cursor)
    assert [e.action for e in first + rest] == ["create", "approve", "link", "unlink"]


def test_a_tasks_events_include_its_notes_and_no_others(team):
    task, other = team.lead.create("task").id, team.lead.create("task").id
    for author, node in (team.ann, task), (team.ann, other), (team.bob, task):
        author.add_note(node, "tried the cache")
    assert [(e.actor, e.action) for e in team.cat.events(task)] == [
        ("lead", "create"),
        ("ann", "note"),
        ("bob", "note"),
    ]


def test_receipts_verify_and_show_tampering(team):
    team.tasks(3)
    receipts, key = team.ann.receipts(), team.ann.public_key()
    assert verify_receipts(receipts, key) == 3
    assert team.ann.receipts(limit=1, cursor="1") == [receipts[1]]
    one, two, three = receipts
    other = Signer("another secret")
    for chain in ([one, replace(two, actor="ann"), three], [one, three], [two, one], [two]):
        with pytest.raises(AuthError):
            verify_receipts(chain, key)

    # For ASCII text and small integers, RFC 8785 is sorted, compact JSON.
    fields = to_builtins(one)
    signature, _ = fields.pop("signature"), fields.pop("record")
    canonical = json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()
    Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(
        bytes.fromhex(signature), canonical
    )

    other.sign(two)  # as if the secret had been rotated, and the old one used again
    assert verify_receipts([one, two], key, other.public_key) == 2
    with pytest.raises(AuthError, match="receipt 3"):
        verify_receipts(receipts, key, other.public_key)


async def test_work_too_long_for_one_step_gives_the_same_answers(daemon, admin):
    board, count = admin.graph("long").intent, SLICE_ITEMS + 100
    tasks = [
        made.id for made in await asyncio.gather(*(board.create("task") for _ in range(count)))
    ]
    await asyncio.gather(*(board.link(b, a, "depends_on") for a, b in pairwise(tasks)))
    daemon.restart()
    leases = await asyncio.gather(*(board.claim() for _ in range(3)))
    assert [lease and lease.node_id for lease in leases] == [tasks[0], None, None]
    with pytest.raises(Conflict, match=f"cycle: {tasks[0]} -> {tasks[-1]} .* more"):
        await board.link(tasks[0], tasks[-1], "depends_on")
    agenda = (await board.project(tasks[0], limit=5)).now
    assert (agenda.count, ids(agenda.nodes)) == (count, tasks[:5])
    assert ids((await board.subgraph(tasks[-1], count)).nodes) == tasks[::-1]
