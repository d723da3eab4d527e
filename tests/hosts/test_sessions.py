"""A session's life in the real hosts: subagents, compaction, death, resuming, waking, outages."""

import random
import re
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.machines import eventually, name_in, new_machine

from .real_hosts import ClaudeCode, Codex, Gemini, Opencode
from .scripted_model import SUMMARY, Call


def test_a_subagent_works_as_its_parent_and_leaves_it_the_mail(machine):
    shop = machine.repository("shop", "claude-code")
    mate = ClaudeCode(machine, shop / "src", "Help")
    mate.tool("reserve_files", patterns=["README.md"])
    parent = ClaudeCode(machine, shop, "Delegate", "--worktree", "feature")
    parent.folder, name = shop / ".claude/worktrees/feature", name_in(parent.shown)
    parent.tool("reserve_files", patterns=["src/new.py"])
    task = {"description": "Edit", "prompt": "Edit", "subagent_type": "general-purpose"}
    parent.do(Call("Agent", task | {"run_in_background": False}))
    mate.tool("send_message", to=[name], text="Lunch is at noon")
    parent.write("src/new.py", "by the subagent")
    assert "is reserved by" in parent.write("README.md", "by the subagent")
    assert "Lunch" not in parent.shown
    assert "Lunch is at noon" in parent.do("I have edited it.")
    assert (parent.folder / "src/new.py").read_text() == "by the subagent"
    parent.do(Call("Agent", task | {"run_in_background": False}))
    mate.tool("send_message", to=[name], text="Tea is at four")
    assert "Tea is at four" in parent.tool("read_inbox")
    assert "Tea is at four" in parent.do("I have read it.")


@pytest.mark.parametrize("host", [Codex, Opencode])
def test_so_does_a_subagent_in_other_hosts(machine, host):
    shop = machine.repository("shop", host.host)
    session = host(machine, shop, "Delegate")
    session.tool("reserve_files", patterns=["new.py"])
    name = name_in(session.shown)
    if host is Codex:  # whose parent goes on beside the subagent
        session.answer(Call("spawn_agent", {"message": "Edit"}, "multi_agent_v1"))
        requests = [session.model.requests.get(timeout=60) for _ in range(2)]
        parents, subagents = sorted(requests, key=lambda it: "Delegate" not in it.conversation)
        session.turn_to(subagents)
    else:
        session.do(Call("task", {"description": "E", "prompt": "E", "subagent_type": "general"}))
    send_as_user(machine, session, "Lunch is at noon", name)
    assert "Lunch" not in session.write("new.py", "by the subagent")
    assert (shop / "new.py").exists()
    assert "Lunch is at noon" in session.tool("read_inbox")
    if host is Codex:
        session.turn_to(parents)
    assert "Lunch is at noon" in session.do(session.shell_call("true") if host is Codex else "Done")


def test_claude_code_works_in_a_bare_repository_and_in_a_worktree_that_it_enters(machine):
    shop, later = machine.repository("shop", "claude-code"), machine.folder / "later"
    machine.run("git clone --bare shop bare && git -C bare worktree add ../first", machine.folder)
    machine.epigraph(machine.folder / "first", "setup", "claude-code", "--agent", "coder")
    machine.run("git -C bare worktree add ../later", machine.folder)
    holder, other = (ClaudeCode(machine, later, "Work") for _ in range(2))
    holder.tool("reserve_files", patterns=["README.md"])
    other.do(Call("EnterWorktree", {"name": "side"}))
    assert f"is reserved by {name_in(holder.shown)}" in other.shell("echo x >> README.md")

    # This repository now has the hooks in its own settings and in the user's.
    session = ClaudeCode(machine, shop, "Say this once")
    assert session.shown.count("Epigraph: you are") == 1
    name = name_in(session.shown)
    session.finish()
    assert machine.epigraph(shop, "conversations", "show", name).stdout.count("Say this") == 1


def test_a_resumed_session_gets_its_work_back_and_is_briefed_after_a_compaction(machine):
    shop, key = machine.repository("shop", "claude-code"), str(uuid.uuid4())
    first = ClaudeCode(machine, shop, "Start", "--session-id", key)
    name = name_in(first.shown)
    first.tool("create_task", title="Round the prices")
    first.tool("claim_task")
    first.tool("reserve_files", patterns=["src/prices.py"])
    first.finish()
    ClaudeCode(machine, shop, "/compact", "--resume", key).finish("<summary>We began.</summary>")
    resumed = ClaudeCode(machine, shop, "Go on", "--resume", key)
    after_summary = resumed.shown.partition("We began.")[2]
    assert name_in(after_summary) == name
    assert re.search(r"Your task:\n- \S+ 'Round the prices'", after_summary)
    assert "Your reserved files:\n- 'src/prices.py'" in after_summary
    resumed.tool("complete_task", evidence=["The tests pass"])
    assert "Round the prices" in resumed.tool("list_tasks", status="done")


@pytest.mark.parametrize("host", [Codex, Gemini, Opencode])
def test_a_session_is_briefed_again_after_its_host_compacts_by_itself(machine, host):
    session = host(machine, machine.repository("shop", host.host), "Start")
    session.tool("reserve_files", patterns=["src/prices.py"])
    session.shell("seq 2000")
    if host is Gemini:  # it compacts only between turns, and a message begins another
        send_as_user(machine, session, "Go on")
    session.answer("Done." if host is Gemini else session.shell_call("true"), tokens=900_000)
    session.shell("true")
    assert SUMMARY in session.shown
    assert "Your reserved files:\n- 'src/prices.py'" in session.shown


def test_an_idle_opencode_is_woken(machine):
    shop = machine.repository("shop", "opencode", "claude-code")
    idle = Opencode(machine, shop, "", "serve", "--hostname=127.0.0.1", "--port=0")
    url = eventually(lambda: re.search(r"http://127.0.0.1:\d+", idle.log.read_text()), 60)[0]
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as api:
        id = api.post("/session", json={}).json()["id"]
        api.post(f"/session/{id}/prompt_async", json={"parts": [{"type": "text", "text": "Wait"}]})
        name = name_in(idle.shown)
        idle.answer("I am waiting.")
        ClaudeCode(machine, shop, "Plan").tool("create_task", title="Mend it", assignee=name)
        assert "'Mend it' is assigned to you" in idle.request.news


def test_an_idle_session_is_woken_by_the_board_and_by_the_user(machine):
    shop = machine.repository("shop", "claude-code")
    idle = ClaudeCode(machine, shop, None)
    idle.type("Wait for work")
    name = name_in(idle.shown)
    idle.answer("I am waiting.")
    planner = ClaudeCode(machine, shop, "Plan")
    eventually(lambda: '"type":"result"' in idle.log.read_text())
    planner.tool("create_task", title="Mend the basket", assignee=name)
    assert "'Mend the basket' is assigned to you" in idle.request.news
    idle.answer("Later.")
    send_as_user(machine, idle, "Use tabs from now on", name)
    assert "The user has sent you this message:\nUse tabs from now on" in idle.request.news

    idle.answer("I will.")
    idle.type("/clear")
    idle.type("Begin again")
    new_name = name_in(idle.shown)
    idle.tool("reserve_files", patterns=["basket.py"])
    assert f"is reserved by {new_name}" in planner.write("basket.py", "x")
    assert "is reserved by" not in idle.write("basket.py", "x")
    idle.answer("Done.")
    idle.process.stdin.close()
    assert idle.process.wait(20) == 0  # the hook that waits for news does not hold it up


def test_a_headless_codex_finishes_a_goal_and_reads_its_mail_before_it_stops(machine):
    shop = machine.repository("shop", "codex", "claude-code")
    coder, checker = Codex(machine, shop, "Ship it"), ClaudeCode(machine, shop, "Review")
    goal = id_in(coder.tool("create_task", title="Ship", type="goal"))
    task = id_in(coder.tool("create_task", title="Add tax", parent=goal, criteria=["It is 20%"]))
    for passed in False, True:
        coder.tool("claim_task", taskId=task)
        coder.tool("complete_task", evidence=["See tax.py"])
        assert "awaits your verdict" in checker.shell("true")
        checker.tool("verify_task", taskId=task, passed=passed, note="It says 19%")
        if not passed:
            assert "call read_inbox before you stop" in coder.do("All done.")
            assert "It says 19%" in coder.tool("read_inbox")
    coder.tool("update_task", taskId=goal, status="done")
    assert re.search(r'"status":"(done|completed)"', coder.tool("get_task", taskId=goal))
    coder.finish()


def test_work_goes_on_while_the_daemon_is_down(machine):
    shop = machine.repository("shop", "claude-code")
    session = ClaudeCode(machine, shop, "Add a basket")
    name = name_in(session.shown)
    machine.epigraph(shop, "stop")
    session.write("basket.py", "x")
    assert "1 file changed" in session.shell("git add basket.py && git commit -m Basket")
    session.finish("The basket is there.")
    assert not (machine.data / "daemon.sock").exists()
    machine.connect().close()
    show = ["conversations", "show", name]
    eventually(lambda: "basket.py" in machine.epigraph(shop, *show, check=False).stdout)


def test_a_teammate_needs_only_the_gateway_and_a_token(machine):
    shop = machine.repository("shop")
    machine.epigraph(shop, "setup", "claude-code", "--team", "crew")
    local = ClaudeCode(machine, shop, "Hold the prices")
    local.tool("reserve_files", patterns=["src/held.py"])
    with machine.connect() as operator:
        token = operator.agents.add("guest", teams=["crew"])
    url = machine.start_gateway()
    with new_machine(GRAPH_SERVICE_TOKEN=token) as laptop:
        laptop.run(["git", "clone", shop], laptop.folder)
        clone = laptop.folder / "shop"
        laptop.epigraph(clone, "setup", "codex", "--gateway", url)
        remote = Codex(laptop, clone, "Shall we use the heron layout?")
        name = name_in(remote.shown)
        assert f"is reserved by {name_in(local.shown)}" in remote.write("src/held.py", "x")
        remote.tool("reserve_files", patterns=["far.py"])
        assert f"is reserved by {name}" in local.write("far.py", "x")
        local.tool("send_message", to=[name], text="Welcome aboard")
        assert "Welcome aboard" in remote.shell("true")
        commit = laptop.run("touch src/held.py; git add .; git commit -m Mine", clone, False)
        assert "is reserved by" in commit.stderr
        remote.finish("Yes, the heron layout is faster.")
        assert "layout is faster" not in local.tool("recall", query="heron")
        assert "layout is faster" in laptop.epigraph(clone, "conversations", "show", name).stdout
        laptop.epigraph(clone, "conversations", "erase", name)
        assert not laptop.data.exists()


@pytest.mark.timeout(240)
def test_hosts_that_are_killed_during_a_goal_lose_no_task_and_do_none_twice(machine):
    seed = random.randrange(1 << 32)
    print("seed", seed)
    shop = machine.repository("shop", "claude-code", "codex")
    planner = ClaudeCode(machine, shop, "Plan")
    goal = id_in(planner.tool("create_task", title="Ship", type="goal"))
    tasks = [id_in(planner.tool("create_task", title=f"Part {n}", parent=goal)) for n in range(9)]
    steady = id_in(planner.tool("claim_task"))  # and held for longer than any lease
    completed, killed_at = [], []

    def work(host, steps_to_live):
        """Work until no task is left, or until the host is killed in the middle of a step."""
        session = host(machine, shop, "Work")
        while "Part" in (claimed := session.tool("claim_task")):
            task = id_in(claimed)
            for step in (
                session.tool_call("reserve_files", patterns=[f"{task}.txt"]),
                session.write_call(f"{task}.txt", name_in(session.shown)),
                session.tool_call("complete_task", evidence=["Written"]),
            ):
                if (steps_to_live := steps_to_live - 1) < 0:
                    session.answer(step)
                    time.sleep(chance.uniform(0, 0.05))
                    session.kill()
                    killed_at.append(time.monotonic())
                    return
                session.do(step)
            completed.append(task)

    chance = random.Random(seed)
    with ThreadPoolExecutor() as threads:
        lives = [chance.randrange(2), *(chance.randrange(6) for _ in range(3))]
        list(threads.map(work, [ClaudeCode, Codex] * 2, lives))
    with machine.connect() as operator:
        board = operator.graph(machine.project(shop).board)

        def held():
            in_progress = [it.node.node_id for it in board.intent.tasks(["in_progress"])]
            return in_progress + board.reservations()

        while held() != [steady] and time.monotonic() < max(killed_at) + 30:
            time.sleep(0.2)
        assert held() == [steady]
        work(Codex, 100)
        planner.tool("complete_task", evidence=["Nothing to do"])
        assert sorted(it.node.node_id for it in board.intent.tasks(["done"])) == sorted(tasks)
        assert held() == []
        assert len(completed) == len({*completed})
        for task in {*tasks} - {steady}:
            assert len([it for it in board.intent.events(task) if "report" in it.action]) == 1
            assert board.intent.attempt(task).holder.startswith(
                (shop / f"{task}.txt").read_text().strip() + "~"
            )


def send_as_user(machine, session, text, name=None):
    team = machine.project(session.folder).team
    with machine.connect() as operator:
        id = operator.sessions.resolve(name or name_in(session.shown), team)
        operator.channels.direct(id).send(text)


def id_in(result):
    found = re.search(r'"(?:id|taskId)": ?"([^"]+)"', result)
    assert found, result
    return found[1]
