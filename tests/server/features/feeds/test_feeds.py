import asyncio

import pytest

from epigraph import Conflict, InvalidRequest, NotFound
from epigraph.shared.limits import BUS_RETENTION_MESSAGES


async def take(stream, count):
    return [await anext(stream) for _ in range(count)]


async def test_an_event_names_its_actor_and_cause(agent):
    notes = (await agent("coder")).graph("agent:coder")
    await notes.add_node("old")
    follower = notes.follow()
    await notes.add_node("api", {"port": 1}, cause="deploy")
    event = await anext(follower)
    assert (event.version, event.actor, event.cause) == (2, "coder", "deploy")
    assert [(change.id, change.properties) for change in event.changes] == [("api", {"port": 1})]


async def test_a_follower_has_no_gap_or_duplicate_across_a_crash(daemon, admin):
    graph = admin.graph("g")
    follower = await graph.follow()
    await asyncio.gather(*(graph.add_node(f"a{n}") for n in range(5)))
    events = await take(follower, 3)
    daemon.restart(kill=True)
    await asyncio.gather(*(graph.add_node(f"b{n}") for n in range(5)))
    assert [event.version for event in events + await take(follower, 7)] == [*range(1, 11)]


async def test_a_follower_far_behind_catches_up_from_the_log(admin):
    graph = admin.graph("g")
    follower = await graph.follow()
    await graph.events()
    await asyncio.gather(*(graph.add_node(str(n), {"text": "x" * 100_000}) for n in range(50)))
    assert 0 < len(await graph.events()) < 50
    assert [event.version for event in await graph.events(10, limit=2)] == [11, 12]
    assert [event.version for event in await take(follower, 50)] == [*range(1, 51)]


async def test_a_version_from_the_future_is_refused(admin):
    with pytest.raises(Conflict, match="at version 0, before 7"):
        await admin.graph("g").events(7)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*", ["build", "build.done", "builder", "a*b"]),
        ("build", ["build"]),
        ("build.*", ["build.done"]),
        ("a*b", ["a*b"]),
    ],
)
async def test_a_subscriber_gets_its_topics_from_now_on(agent, pattern, expected):
    coder, tester = await agent("coder"), await agent("tester")
    await coder.bus.publish(expected[0], {"early": True})
    subscription = await tester.bus.subscribe(pattern)
    for topic in ("build", "build.done", "builder", "a*b"):
        await coder.bus.publish(topic, {"sender": "tester"})
    last = await coder.bus.publish(expected[0])
    *messages, final = await take(subscription, len(expected) + 1)
    assert [(m.topic, m.sender, m.data) for m in messages] == [
        (topic, "coder", {"sender": "tester"}) for topic in expected
    ]
    assert final.version == last


def test_a_blocking_subscriber_resumes_after_a_version(daemon):
    with daemon.connect_sync() as admin:
        versions = [admin.bus.publish("t", {"n": n}) for n in range(3)]
        daemon.restart(kill=True)
        assert next(admin.bus.subscribe("t", after=versions[1])).data == {"n": 2}
        with pytest.raises(InvalidRequest, match="must not be empty"):
            admin.bus.publish("")


async def test_the_bus_keeps_what_it_promises_and_reports_a_gap(daemon, admin):
    extra = 5000
    for _ in range(0, BUS_RETENTION_MESSAGES + extra, extra):
        await asyncio.gather(*(admin.bus.publish("t") for _ in range(extra)))
    for _ in range(2):  # before the checkpoint trims the log, and after
        assert (await anext(admin.bus.subscribe(after=extra))).version == extra + 1
        with pytest.raises(NotFound, match=f"after version {extra} or later"):
            await anext(admin.bus.subscribe(after=extra - 1))
        daemon.restart()
    assert await admin.bus.publish("t") == BUS_RETENTION_MESSAGES + extra + 1


async def test_a_crowd_that_is_answered_in_rounds_misses_nothing(admin, daemon, clients):
    crowd = [await clients.enter_async_context(daemon.connect()) for _ in range(12)]
    feeds = [await client.bus.subscribe("news") for client in crowd]

    async def publish():
        for number in range(300):
            await admin.bus.publish("news", {"number": number})

    async def receive(feed):
        return [(await anext(feed)).data["number"] for _ in range(300)]

    _, *received = await asyncio.gather(publish(), *map(receive, feeds))

    assert received == [list(range(300))] * 12
