from collections import Counter
from random import Random

import pytest

from epigraph import NotFound, ShardUnavailable
from reliability.campaign import Violation, campaign
from reliability.crashes.__main__ import main
from reliability.crashes.features import Features
from reliability.crashes.outcomes import WriteOutcomes
from reliability.crashes.people import TEAM, USERS, People
from reliability.crashes.workloads import Conversations, Edits, Erasures, Purges


def test_a_kill_of_each_kind_loses_nothing(run_campaign):
    figures = run_campaign(main, "--rounds", 7, "--rewrites", 5)
    assert (figures["violations"], figures["kills"]) == ([], 12)
    assert figures["acknowledged"]
    assert any(figures["inside"].values())


def test_a_violation_fails_its_command(run_campaign):
    def run(seed):
        raise ExceptionGroup("a round", [Violation(f"lost with seed {seed}")])

    assert run_campaign(campaign(run), "--seed", 3)["violations"] == ["lost with seed 3"]


@pytest.mark.parametrize(
    ("kept", "complaint"),
    [
        ({1: "acknowledged"}, None),
        ({1: "acknowledged", 2: "in doubt"}, None),
        ({}, "lost"),
        ({2: "acknowledged"}, "not 1"),
        ({1: "acknowledged", 2: "acknowledged"}, "doubled"),
        ({1: "acknowledged", 2: "in doubt", 3: "in doubt"}, "doubled"),
        ({1: "acknowledged", 2: "refused"}, "refused"),
        ({1: "acknowledged", 2: "never sent"}, "refused"),
    ],
)
def test_the_outcomes_allow_only_what_the_writers_were_told(kept, complaint):
    outcomes, stamps = WriteOutcomes("g", Counter()), {}
    with outcomes.attempt() as stamps["acknowledged"]:
        outcomes.answered(stamps["acknowledged"], 1)
    for fate, error in (
        ("in doubt", ShardUnavailable("the write may have been applied")),
        ("never sent", ShardUnavailable("it is silent")),
        ("refused", NotFound()),
    ):
        with outcomes.attempt() as stamps[fate]:
            raise error
    found = [(stamps[fate], place) for place, fate in kept.items()]
    if complaint:
        with pytest.raises(Violation, match=complaint):
            outcomes.check(found)
    else:
        outcomes.check(found)


async def test_each_workload_notices_damage(admin, agent):
    a, _ = await agent("a"), await agent("b")
    random, counts, files = Random(1), Counter(), set()
    edits, talk = Edits("agent:a", counts), Conversations("channel:p2p:a:b", "b", counts)
    secrets = Purges("agent:a", counts, lambda: files)
    for workload in (edits, talk, secrets):
        for _ in range(5):
            await workload.step(a, random)
        await workload.check(admin)

    await admin.graph(edits.name).add_node("half of a batch")
    await admin.graph(talk.name).purge("message:1")
    files.update(f"secret-{number}-end" for number in range(100_000))
    for workload, complaint in ((edits, "add up"), (talk, "lost"), (secrets, "back in a file")):
        with pytest.raises(Violation, match=complaint):
            await workload.check(admin)


async def test_damage_to_sessions_memories_the_inbox_or_a_constraint_is_noticed(start_daemon):
    daemon, counts, files, random = start_daemon(), Counter(), set(), Random(1)
    options = daemon.options(agent="a")
    async with daemon.connect() as admin:
        await admin.agents.join("a", TEAM)
        async with daemon.connect(agent="a") as client:
            channel, graph = await client.channels.direct("@operator"), client.graph("agent:a")

            async def after(damage, kind, complaint):
                workload = Features(graph.name, counts, options) if kind == "unique_value" else None
                workload = workload or People(counts, options)
                workload.kinds, workload._kept = (kind,), {kind: Counter()}
                await workload.step(client, random)
                await workload.check(admin)
                await damage()
                with pytest.raises(Violation, match=complaint):
                    await workload.check(admin)

            async def erase_all_users():
                for user in USERS:
                    await client.memory(user).erase()

            async def hide_a_question():
                await admin.channels.get(channel.name).acknowledge(await channel.ask("Why?"))

            await after(admin.graph(f"team:{TEAM}").purge_all, "session", "lost")
            await after(admin.graph(f"agent:a/sessions~{TEAM}").purge_all, "turn", "lost")
            await after(erase_all_users, "memory", "lost")
            await after(hide_a_question, "question", "inbox")
            await after(lambda: graph.query("DROP CONSTRAINT one_each"), "unique_value", "doubled")

            erasures = Erasures(counts, lambda: files, options)
            await erasures.step(client, random)
            files.update(f"secret-{number}-end" for number in range(100_000))
            with pytest.raises(Violation, match="back in a file"):
                await erasures.check(admin)
