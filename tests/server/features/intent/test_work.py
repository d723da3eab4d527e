import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from epigraph import AccessDenied, Conflict, NotFound
from epigraph.shared.receipts import verify_receipts
from tests.support.proxy import Proxy

BRIEF = 0.001  # seconds of a lease that is meant to run out

CLAIMANT = """
import json, sys, epigraph
endpoint, token, graph, task = sys.argv[1:]
with epigraph.connect_sync(endpoints=[endpoint], token=token, autostart=False) as client:
    board = client.graph(graph).intent
    print("connected", flush=True)
    for order in sys.stdin:
        try:
            if order == "claim\\n":
                lease, said = board.claim(task), "won"
            elif order == "lapse\\n":
                said = board.heartbeat(lease, lease_secs=0.001).holder
            else:
                said = board.report(lease)
        except epigraph.Conflict as refusal:
            said = str(refusal)
        print(json.dumps(said), flush=True)
"""


def order(processes, word):
    for process in processes:
        print(word, file=process.stdin, flush=True)
    return [json.loads(process.stdout.readline()) for process in processes]


def test_of_eight_processes_one_wins_and_its_late_report_is_refused(daemon, team_on):
    team = team_on(daemon)
    (task,) = team.tasks(1)
    with ExitStack() as stack:
        processes = []
        for number in range(8):
            token = team.clients["admin"].agents.add(f"w{number}", teams=["t0"])
            command = [sys.executable, "-c", CLAIMANT, daemon.endpoint, token, team.name, task]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            processes.append(stack.enter_context(subprocess.Popen(command, **pipes)))
        assert {process.stdout.readline() for process in processes} == {"connected\n"}

        answers = order(processes, "claim")
        winner = answers.index("won")
        assert sum(f"held by w{winner} " in answer for answer in answers) == 7
        daemon.restart(kill=True)
        assert all(f"held by w{winner} " in answer for answer in order(processes, "claim"))

        order([processes[winner]], "lapse")
        daemon.restart(kill=True)
        heir = team.ann.claim(wait=30)
        daemon.restart()
        assert "reclaimed by ann" in order([processes[winner]], "report")[0]
    assert team.ann.report(heir) == "completed"
    assert team.lead.attempt(task).number == 2


def test_the_board_is_the_same_after_a_restart(daemon, team_on):
    team = team_on(daemon)
    held, reported, done, freed, blocked = team.tasks(5, criteria=["good"])
    team.lead.link(freed, done, "depends_on")
    team.lead.link(held, blocked, "blocks")
    team.lead.deprecate(done)
    team.ann.claim(held)
    team.bob.report(team.bob.claim(reported))
    proposed = team.ann.create("task", key="k").id
    daemon.restart(kill=True)
    assert team.ready() == [freed]
    assert [attempt.node_id for attempt in team.lead.reports()] == [reported]
    assert [proposal.node_id for proposal in team.lead.proposals()] == [proposed]
    with pytest.raises(Conflict, match="cycle"):
        team.lead.link(held, blocked, "depends_on")
    with pytest.raises(Conflict, match=proposed):
        team.lead.create("task", key="k")
    team.lead.approve(proposed)
    assert verify_receipts(team.lead.receipts(), team.lead.public_key()) == 11


def test_a_claim_whose_reply_is_lost_takes_one_task(shared_daemon, team):
    first, second = team.tasks(2)
    with (
        closing(Proxy(shared_daemon)) as proxy,
        shared_daemon.connect_sync(endpoints=[proxy.endpoint]) as client,
        ThreadPoolExecutor() as pool,
    ):
        passage = proxy.latest
        passage.replies.muted = True
        claiming = pool.submit(client.graph(team.name).intent.claim)
        assert passage.replies.swallowed.wait(30)
        passage.cut()
        lease = claiming.result(30)
    assert (lease.node_id, lease.fence) == (first, team.lead.attempt(first).fence)
    assert team.ready() == [second]


def test_tasks_come_by_priority_then_age_once_nothing_holds_them_back(team):
    old, young, waiting = team.tasks(3)
    urgent = team.lead.create("task", priority=5).id
    team.lead.update(waiting, priority=9)
    team.lead.link(waiting, urgent, "depends_on")
    team.lead.link(urgent, waiting, "blocks")
    team.lead.create("goal")
    team.ann.create("task", priority=99)
    with pytest.raises(Conflict, match="still waits"):
        team.ann.claim(waiting)
    done = []
    while lease := team.ann.claim():
        assert team.ann.report(lease) == "completed"
        done.append(lease.node_id)
    assert done == [urgent, waiting, old, young]


def test_a_waiting_worker_gets_the_task_that_becomes_ready(team):
    first, second = team.tasks(2)
    team.lead.link(second, first, "depends_on")
    lease = team.ann.claim()
    assert team.bob.claim(wait=0.01) is None
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(team.bob.claim, wait=30)
        team.ann.report(lease)
        assert waiting.result().node_id == second


def test_a_lease_is_its_holders_until_another_claims(team):
    (task,) = team.tasks(1)
    lease = team.ann.claim(lease_secs=BRIEF)
    lease = team.ann.heartbeat(lease)
    assert team.bob.claim(wait=10 * BRIEF) is None
    with pytest.raises(AccessDenied):
        team.bob.report(lease)
    team.ann.heartbeat(lease, lease_secs=0.05)
    later = team.bob.claim(wait=30)
    assert later.fence > lease.fence
    for act in (team.ann.heartbeat, team.ann.release, team.ann.report):
        with pytest.raises(Conflict, match="reclaimed by bob"):
            act(lease)
    team.bob.release(later)
    assert team.ready() == [task]
    with pytest.raises(Conflict, match="released"):
        team.bob.report(later)


def test_leases_leave_the_node_alone(team):
    (task,) = team.tasks(1)
    before = team.lead.get(task)
    team.ann.release(team.ann.heartbeat(team.ann.claim()))
    assert team.lead.get(task) == before


def test_each_criterion_needs_a_pass_from_another(team):
    (task,) = team.tasks(1, criteria=["builds", "reviewed"], verifiers=["ann", "bob"])
    first = team.ann.claim(lease_secs=BRIEF)
    assert team.ann.report(first, [{"kind": "commit", "locator": "4f2a"}]) == "reported"
    assert team.bob.claim(wait=10 * BRIEF) is None
    assert team.bob.reports()[0].evidence[0].locator == "4f2a"
    for who in (team.ann, team.cat):
        with pytest.raises(AccessDenied):
            who.verify(first, "builds", True)
    with pytest.raises(NotFound):
        team.bob.verify(first, "pretty", True)
    assert [team.bob.verify(first, "builds", True) for _ in range(2)] == ["reported"] * 2
    assert team.bob.verify(first, "reviewed", False, note="no tests") == "failed"
    assert (team.ready(), team.bob.reports()) == ([task], [])

    second = team.cat.claim()
    team.cat.report(second)
    with pytest.raises(Conflict):
        team.bob.verify(first, "reviewed", True)
    assert team.bob.verify(second, "reviewed", True) == "reported"
    assert team.lead.verify(second, "builds", True) == "completed"
    assert team.lead.get(task).status == "completed"


def test_a_deprecated_task_takes_no_more_work(team):
    (task,) = team.tasks(1, criteria=["good"])
    lease = team.ann.claim()
    team.ann.report(lease)
    team.lead.deprecate(task)
    assert team.bob.reports() == []
    with pytest.raises(Conflict, match="deprecated"):
        team.bob.verify(lease, "good", True)


def test_heartbeats_and_renewals_write_no_events(team):
    team.tasks(1)
    lease, files = team.ann.claim(), team.clients["ann"].graph(team.name)
    files.reserve("src/**", task=lease.node_id)
    version = team.graph.version()
    for secs in (100, 200):
        lease = team.ann.heartbeat(lease, lease_secs=secs)
        renewed = files.reserve("src/**", lease_secs=secs, task=lease.node_id)
    assert team.lead.attempt(lease.node_id).expires_at == lease.expires_at
    assert (team.graph.reservations(), team.graph.version()) == (renewed, version)


def test_a_fence_is_not_given_out_again_after_a_restore(daemon, team_on, tmp_path):
    team = team_on(daemon)
    team.tasks(1)
    daemon.run("backup", tmp_path / "backup.db", "--persist-dir", daemon.data)
    lost = team.ann.claim()
    daemon.stop()
    daemon.data.rename(tmp_path / "before")
    daemon.run("restore", tmp_path / "backup.db", "--persist-dir", daemon.data)
    daemon.start()
    assert team.ann.claim().fence > lost.fence
    with pytest.raises(Conflict):
        team.ann.report(lost)


def test_a_board_works_on_after_its_history_is_compacted(team):
    first, second = team.tasks(2, criteria=["good"])
    lease = team.ann.heartbeat(team.ann.claim(), lease_secs=600)
    team.graph.compact(before=team.graph.version())
    assert team.lead.attempt(first).expires_at == lease.expires_at
    assert team.writer.deprecate(second).decision == "ask"
    assert [event.action for event in team.lead.events()][-1:] == ["deprecate"]
    assert team.lead.events(first) == []
    assert verify_receipts(team.lead.receipts(), team.lead.public_key()) == 3


def test_a_task_that_names_a_verifier_waits_for_it_even_with_no_criteria(shared_daemon):
    with shared_daemon.connect_sync() as operator:
        board = operator.graph("verifier-alone").intent
        at_first = board.create("task", verifiers=["human"]).id
        board.update(later := board.create("task").id, verifiers=["human"])
        for id in (at_first, later):
            board.report(board.claim(id))
            assert board.task(id).state == "awaiting_verification"
