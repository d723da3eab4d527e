"""Recall, channels and tasks."""

import asyncio
from contextlib import AsyncExitStack

from tests.support.mcp_hosts import entity, host_of


async def test_recall_is_ranked_within_its_budget_and_pages_through_each_item(shared_daemon):
    services = [entity(f"service{n}", f"its timeout is {1000 + n} seconds") for n in range(120)]
    async with (
        host_of(shared_daemon, "knower") as host,
        host_of(shared_daemon, "stranger") as stranger,
    ):
        await host("create_entities", entities=services)
        pages = await host.pages("recall", query="timeout 1077", budget=500)
        shown = await host.client.call_tool("recall", {"query": "timeout", "budget": 500})
        assert (await host("recall", query="timeout", until="2020-01-01"))["text"] == ""
        assert (await stranger("recall", query="timeout"))["text"] == ""
        assert "agent:knower" in await stranger.error("recall", query="a", graph="agent:knower")
        everything = await host.pages("recall", query="timeout", budget=500)
    assert "1077" in pages[0]["text"].splitlines()[1]
    (content,) = shown.content
    assert content.text.endswith(f"[cursor: {shown.structured_content['cursor']}]")
    assert max(page["tokens"] for page in everything) <= 500
    lines = [
        line
        for page in everything
        for line in page["text"].splitlines()
        if line.startswith("[service")
    ]
    assert len(set(lines)) == len(lines) == len(services)


async def test_a_message_stays_in_the_inbox_until_it_is_acknowledged(daemon):
    async def texts(host, tool, **arguments):
        return [message["text"] for message in (await host(tool, **arguments))["messages"]]

    async with (
        host_of(daemon, "a") as a,
        host_of(daemon, "b") as b,
        host_of(daemon, "c") as c,
    ):
        first = await a("send_message", text="m1", to=["b", "c"], topic="ports")
        channel = first["channel"]
        await asyncio.gather(
            b("acknowledge_messages", channel=channel, upTo=first["id"]),
            a("send_message", text="m2", channel=channel),
        )
        daemon.restart()
        assert await texts(b, "read_inbox", waitSeconds=30) == ["m2"]
        assert await texts(b, "read_inbox", waitSeconds=0.01) == []
        assert await texts(b, "read_inbox") == ["m2"]
        assert await texts(c, "read_inbox") == ["m1", "m2"]

        waiting = asyncio.ensure_future(texts(b, "read_inbox", waitSeconds=30))
        direct = await c("send_message", text="m3", to="b")
        assert await waiting == ["m3"]
        assert direct["channel"] in await a.error("read_channel", channel=direct["channel"])
        assert "nobody" in await a.error("send_message", text="hello", to=["nobody"])
        async with daemon.connect(agent="a") as program:
            await (await program.channels.direct("c")).send("m4", {"map": {None: b"\xff"}})
        assert await texts(c, "read_inbox", limit=None) == ["m1", "m2", "m4"]
        assert "either" in await a.error("send_message", text="hello")

        closed = await a("close_channel", channel=channel, summary="Moved to 9443")
        assert closed["participants"] == ["a", "b", "c"]
        assert await texts(c, "read_channel", channel=channel, after=1) == ["m2"]
        assert "Moved to 9443" in (await c("recall", query="9443"))["text"]


async def test_one_of_eight_wins_a_task_and_a_late_report_is_refused(shared_daemon):
    async with AsyncExitStack() as stack:
        admin = await stack.enter_async_context(shared_daemon.connect())
        await admin.teams.add("crew")
        hosts = {}
        for name in (f"worker{number}" for number in range(8)):
            await admin.agents.add(name, teams=["crew"])
            hosts[name] = await stack.enter_async_context(host_of(shared_daemon, name))
        board = admin.graph("team:crew").intent
        id = (await board.create("task", {"title": "Split payments"})).id
        task = {"graph": "team:crew", "taskId": id}
        (ready,) = (await hosts["worker0"]("list_tasks", graph="team:crew"))["tasks"]
        assert (ready["taskId"], ready["attributes"]) == (id, {"title": "Split payments"})

        claims = (host.client.call_tool("claim_task", task) for host in hosts.values())
        results = dict(zip(hosts, await asyncio.gather(*claims), strict=True))
        (name,) = (name for name, result in results.items() if not result.is_error)
        winner, stale = hosts.pop(name), results.pop(name).structured_content["claim"]["fence"]
        assert all(name in result.content[0].text for result in results.values())

        heir = hosts.popitem()[1]
        assert await heir("claim_task", graph="team:crew") == {"claim": None}
        await winner("renew_task", fence=stale, leaseSeconds=0.01, **task)
        fence = (await heir("claim_task", graph="team:crew", waitSeconds=30))["claim"]["fence"]
        assert await winner.error("complete_task", fence=stale, **task)
        assert await heir("release_task", fence=fence, **task) == {"state": "released"}

        fence = (await heir("claim_task", **task))["claim"]["fence"]
        evidence = [{"kind": "commit", "locator": "4f2a"}]
        done = await heir("complete_task", fence=fence, evidence=evidence, **task)
        assert done == {"state": "completed"}
        assert (await board.attempt(id)).evidence[0].locator == "4f2a"


async def test_a_board_shows_holders_and_blockers_and_a_failed_check_reopens_a_task(shared_daemon):
    async with (
        host_of(shared_daemon, "ann", "--team", "shop") as ann,
        host_of(shared_daemon, "bea", "--team", "shop") as bea,
    ):
        first = await ann("create_task", title="One", criteria=["builds", "passes"], assignee="bea")
        second = await ann(
            "create_task", title="Two", description="kept", dependsOn=first["taskId"]
        )
        assert "bea" in await ann.error("claim_task", **first)
        fence = (await bea("claim_task"))["claim"]["fence"]
        listed = await ann("list_tasks")
        held, blocked = listed["others"]
        assert (listed["tasks"], held["holder"], "fence" in held) == ([], "bea", False)
        assert (blocked["status"], blocked["blockedBy"]) == ("blocked", [first["taskId"]])
        assert (await bea("list_tasks", status="in_progress"))["tasks"][0]["fence"] == fence

        assert "in_progress" in await ann.error("verify_task", passed=True, **first)
        await bea("complete_task", fence=fence, **first)
        assert await bea.error("verify_task", passed=True, **first)
        await ann("verify_task", passed=False, criterion="passes", note="two fail", **first)
        claim = (await bea("claim_task"))["claim"]
        assert claim["task"]["failure"]["note"] == "two fail"
        await bea("complete_task", fence=claim["fence"], **first)
        assert await ann("verify_task", passed="true", **first) == {"state": "completed"}

        await ann("update_task", title="Second", priority="3", **second)
        await bea("add_note", text="half done", **second)
        details = await ann("get_task", **second)
        assert details["task"]["attributes"] == {"title": "Second", "description": "kept"}
        assert [(note["author"], note["text"]) for note in details["notes"]] == [
            ("bea", "half done")
        ]
        assert "at least one" in await ann.error("update_task", **second)
        partly = {"removeDependsOn": first["taskId"], "assignee": "nobody"}
        assert "Changed before that: remove" in await ann.error("update_task", **partly, **second)
        await ann("update_task", status="cancelled", **second)
        assert await bea("list_tasks") == {"tasks": []}
        assert len(await bea.pages("list_tasks", status="all", limit=1)) >= 2


async def test_a_manager_decides_proposals_and_takes_work_back(shared_daemon):
    async with shared_daemon.connect() as admin:
        await admin.agents.add("chief")
        await admin.teams.add("ruled", manager="chief")
    async with (
        host_of(shared_daemon, "chief", "--team", "ruled") as chief,
        host_of(shared_daemon, "hand", "--team", "ruled") as hand,
    ):
        assert "team:ruled" in await hand.error("remember", text="mine", graph="team:ruled")
        (id,) = (await hand("create_task", title="Rewrite it", type="goal"))["awaitingApproval"]
        assert [it["proposalId"] for it in (await chief("list_tasks"))["proposals"]] == [id]
        assert await hand.error("decide_proposal", proposalId=id, approve=True)
        await chief("decide_proposal", proposalId=id, approve=False, reason="not now")
        decided = await chief.python.graph("team:ruled").intent.proposal(id)
        assert (decided.state, decided.decision_reason) == ("denied", "not now")

        task = await chief("create_task", title="Fix it")
        await hand("claim_task")
        assert "several paths" in await hand.error("reserve_files", patterns="a.py, b.py")
        await hand("reserve_files", patterns=["a.py", "b.py", "c.py"])
        for nothing in [], "":
            assert await hand.error("release_files", patterns=nothing)
        assert await hand("release_files", patterns="c.py") == {"released": 1}
        taken = await chief("take_back", holder="hand", reason="it has stopped")
        assert taken == {"tasks": [task["taskId"]], "files": ["a.py", "b.py"]}
        await chief("reserve_files", patterns="*.py")
        assert (await chief("claim_task"))["claim"]["task"]["taskId"] == task["taskId"]


async def test_a_team_talks_in_one_channel_and_a_message_wakes_who_waits(shared_daemon):
    async with (
        host_of(shared_daemon, "cy", "--team", "talk") as cy,
        host_of(shared_daemon, "di", "--team", "talk") as di,
        host_of(shared_daemon, "outsider") as outsider,
        di.client.listen(resource_subscriptions=["epigraph://inbox"]) as updates,
    ):
        await di("set_status", status="idle")
        seen = {it["name"]: it["status"] for it in (await cy("list_agents"))["agents"]}
        assert seen == {"cy": "", "di": "idle"}
        assert await outsider.error("send_message", to="team:talk", text="let me in")

        waiting = asyncio.ensure_future(di("claim_task", waitSeconds=50))
        while not waiting.done():
            sent = await cy("send_message", to="team:talk", text="anyone?")
            await asyncio.wait([waiting], timeout=1)
        assert waiting.result()["newMessages"]
        assert (await anext(updates)).uri == "epigraph://inbox"
        await di("send_message", channel=sent["channel"], replyTo=sent["id"], text="here")
        assert [it["replyTo"] for it in (await cy("read_inbox"))["messages"]] == [sent["id"]]

        one = await cy("send_message", to=["di", "outsider"], topic="ports", text="a")
        other = await di("send_message", to='["outsider", "cy"]', topic="ports", text="b")
        assert one["channel"] == other["channel"]


async def test_files_end_with_the_one_task_held_and_an_empty_text_clears_nothing(shared_daemon):
    async with host_of(shared_daemon, "solo", "--team", "alone") as host:
        board = host.python.graph("team:alone")
        task = (await host("create_task", title="Move", criteria="It works"))["taskId"]
        assert "criteria" in await host.error("update_task", taskId=task, title="Go", criteria="")
        await host("reserve_files", patterns="notes.md")
        claim = (await host("claim_task"))["claim"]
        assert claim["task"]["criteria"] == ["It works"]
        await host("reserve_files", patterns="src/")
        await host("release_task", taskId=task, fence=claim["fence"])
        assert [it.pattern for it in await board.reservations()] == ["notes.md"]
