"""A manager and four worker processes take a goal of 200 dependent tasks to its end.

On the way a proposal is denied, a worker is killed in mid-task, and a verifier fails a report.
Each task is to hash its own name. It all runs in a temporary folder.
"""

import argparse
import multiprocessing
import signal
import time
from collections import Counter
from hashlib import sha256
from multiprocessing.connection import Connection

from sandbox import sandbox

import epigraph
from epigraph.client.api.intent import Intent
from epigraph.shared.receipts import verify_receipts

GRAPH = "team:builders"
WORKERS = ["doomed", "careless", "steady", "quick"]
TASKS = 200
WIDTH = 8  # each task depends on two of the row before its own
CRITERION = "the hash is right"
TIMEOUT_SECS = 60

Board = Intent[epigraph.Blocking]


def hash_of(board: Board, task: str) -> str:
    return sha256(board.get(task).attributes["name"].encode()).hexdigest()


def work(name: str, token: str, manager: Connection) -> None:
    with epigraph.connect_sync(token=token) as client:
        board = client.graph(GRAPH).intent
        lease = board.claim(lease_secs=2 if name == "doomed" else 30)
        manager.send(lease)
        manager.recv()
        if name == "doomed":
            time.sleep(TIMEOUT_SECS)  # in mid-task
        slips = name == "careless"
        while lease:
            answer = "oops" if slips else hash_of(board, lease.node_id)
            board.report(lease, [{"kind": "result", "locator": name, "hash": answer}])
            slips, lease = False, board.claim(wait=TIMEOUT_SECS)


def plan(board: Board) -> tuple[str, list[str]]:
    asked = [{"kind": "message", "locator": "thread:1", "excerpt": "Hash every name"}]
    goal = board.create("goal", {"title": "Hash the names"}, source_refs=asked).id
    tasks: list[str] = []
    for number in range(TASKS):
        row = number - number % WIDTH - WIDTH
        before = [tasks[row + column % WIDTH] for column in (number, number + 1) if row >= 0]
        name = {"name": f"task {number}"}
        task = board.create("task", name, parent=goal, depends_on=before, criteria=[CRITERION])
        tasks.append(task.id)
    return goal, tasks


def supervise(graph: epigraph.Graph[epigraph.Blocking]) -> None:
    """Verify each report, until every task is completed."""
    board, changes, completed = graph.intent, graph.follow(), 0
    while completed < TASKS:
        reports = board.reports()
        for attempt in reports:
            right = attempt.evidence[0].hash == hash_of(board, attempt.node_id)
            completed += board.verify(attempt, CRITERION, right) == "completed"
            if not right:
                print(f"   failed a report by {attempt.holder}: its task is ready again")
        if not reports:
            next(changes)


def manage(graph: epigraph.Graph[epigraph.Blocking], tokens: dict[str, str]) -> None:
    board = graph.intent
    goal, tasks = plan(board)
    print(f"1. The manager plans {len(tasks)} tasks, of which {len(board.ready())} are ready.")

    with epigraph.connect_sync(token=tokens["quick"]) as quick:
        proposal = quick.graph(GRAPH).intent.create("goal", {"title": "Rewrite everything"})
    board.deny(proposal.id, cause="out of scope")
    print(f"2. A worker proposes a goal. It is denied, and so {board.get(proposal.id).status}.")

    spawning = multiprocessing.get_context("spawn")
    pipes = {name: spawning.Pipe() for name in WORKERS}
    workers = {
        name: spawning.Process(target=work, args=(name, tokens[name], pipes[name][1]), daemon=True)
        for name in WORKERS
    }
    try:
        for name, worker in workers.items():
            worker.start()
            pipes[name][1].close()  # so that reading fails if the worker does
        for ours, _ in pipes.values():
            ours.recv()
        for ours, _ in pipes.values():
            ours.send("each has a task: go on")
        workers["doomed"].kill()
        print("3. Four workers claim. One is killed, and its task comes back as its lease ends.")
        supervise(graph)
    finally:
        for worker in multiprocessing.active_children():
            worker.kill()
    board.complete(goal)

    events = board.events()
    completions = Counter(
        event.target
        for event in events
        if (event.action, event.policy_decision) == ("verify", "allow")
    )
    if completions != Counter(tasks):
        raise SystemExit("some task was not completed exactly once")
    claims = sum(event.action == "claim" for event in events)
    print(f"4. {len(completions)} tasks were completed once each, in {claims} claims.")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with sandbox(1, "none"):
        signal.signal(signal.SIGALRM, signal.default_int_handler)  # should every worker die
        signal.alarm(2 * TIMEOUT_SECS)
        with epigraph.connect_sync() as admin:
            token = admin.agents.add("manager")
            admin.teams.add("builders", manager="manager")
            tokens = {name: admin.agents.add(name, teams=["builders"]) for name in WORKERS}
        with epigraph.connect_sync(token=token) as manager:
            graph = manager.graph(GRAPH)
            manage(graph, tokens)
            receipts, key = graph.intent.receipts(), graph.intent.public_key()
    print(f"5. With the daemon gone, all {verify_receipts(receipts, key)} receipts verify.")


if __name__ == "__main__":
    main()
