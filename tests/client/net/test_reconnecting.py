"""Lost requests, lost replies and silent connections."""

import asyncio
from asyncio import create_task, to_thread

import pytest

from epigraph import InvalidRequest, LimitExceeded, ShardUnavailable
from epigraph.client.net import state
from epigraph.client.net.dialer import Dialer
from epigraph.shared.contracts.records import Written
from tests.support.daemons import wait_until


async def swallowed(flow):
    assert await to_thread(flow.swallowed.wait, 30)


@pytest.mark.parametrize("daemon_fate", ["stays", "restarts", "is killed"])
async def test_a_message_whose_reply_is_lost_is_sent_once(mode, daemon, proxy, agent, daemon_fate):
    await agent("a")
    reader = await (await agent("b")).channels.direct("a")
    sender = await mode.connect(daemon, agent="a", endpoints=[proxy.endpoint])
    chat = await mode(sender.channels.direct, "b")
    await mode(chat.send, "first")

    passage = proxy.latest
    passage.replies.muted = True
    sending = create_task(mode(chat.send, "second"))
    assert (await anext(reader.follow(1))).text == "second"
    if daemon_fate != "stays":
        await to_thread(daemon.restart, kill=daemon_fate == "is killed")
    passage.cut()

    assert await sending == 2
    assert [message.text for message in await reader.messages()] == ["first", "second"]


async def test_a_write_that_never_arrived_is_sent_again(mode, daemon, proxy):
    graph = (await mode.connect(daemon, endpoints=[proxy.endpoint])).graph("g")
    await mode(graph.add_node, "n")
    proxy.latest.requests.muted = True
    writing = create_task(mode(graph.update_node, "n", append={"seen": [1]}))
    await swallowed(proxy.latest.requests)
    proxy.latest.cut()
    assert (await writing).version == 2
    assert await mode(graph.get_node, "n") == {"seen": [1]}


@pytest.mark.parametrize("direction", ["requests", "replies"])
async def test_a_write_is_applied_once_though_a_frame_is_altered(mode, daemon, proxy, direction):
    graph = (await mode.connect(daemon, endpoints=[proxy.endpoint])).graph("g")
    await mode(graph.add_node, "n")
    getattr(proxy.latest, direction).corrupt_next = True
    assert (await mode(graph.update_node, "n", append={"seen": [1]})).version == 2
    assert await mode(graph.get_node, "n") == {"seen": [1]}
    assert len(proxy.passages) == 2


async def test_each_of_many_unanswered_writes_gets_its_own_outcome(daemon, proxy, admin, clients):
    client = await clients.enter_async_context(daemon.connect(endpoints=[proxy.endpoint]))
    graph = client.graph("g")
    await graph.add_node("n")

    def append(numbers):
        return [create_task(graph.update_node("n", append={"seen": [n]})) for n in numbers]

    proxy.latest.replies.muted = True
    applied = append(range(20))
    async for event in admin.graph("g").follow(1):
        if event.version == 21:
            break
    proxy.latest.requests.muted = True
    lost = append(range(20, 40))
    misnamed = create_task(client.graph("g" * 300).add_node("n"))
    await swallowed(proxy.latest.requests)
    proxy.latest.cut()

    assert [w.version for w in await asyncio.gather(*applied, *lost)] == list(range(2, 42))
    assert await graph.get_node("n") == {"seen": list(range(40))}
    with pytest.raises(InvalidRequest, match="255 printable characters"):
        await misnamed


async def test_a_follower_outlasts_a_proxy_that_goes_silent(mode, daemon, proxy, agent):
    await agent("b")
    chat = await (await agent("a")).channels.direct("b")
    client = await mode.connect(daemon, agent="b", endpoints=[proxy.endpoint])
    for number in range(1, 6):
        await chat.send(str(number))
    follower = client.channels.get(chat.name).follow()
    assert [(await mode.next(follower)).id for _ in range(5)] == [1, 2, 3, 4, 5]

    proxy.latest.go_silent()
    for number in range(6, 11):
        await chat.send(str(number))
    await chat.close()

    assert [(await mode.next(follower)).id for _ in range(5)] == [6, 7, 8, 9, 10]
    assert await mode.next(follower) is None


async def test_calls_with_a_short_timeout_get_off_a_silent_connection(
    mode, daemon, proxy, monkeypatch
):
    monkeypatch.setattr(state, "SILENCE_SECS", 1)
    graph = (await mode.connect(daemon, endpoints=[proxy.endpoint], timeout=0.5)).graph("g")
    proxy.latest.go_silent()
    outcomes = []
    while 0 not in outcomes and len(outcomes) < 20:
        outcomes += await asyncio.gather(mode(graph.node_count), return_exceptions=True)
    assert isinstance(outcomes[0], ShardUnavailable)
    assert outcomes[-1] == 0


@pytest.fixture
def only_suspicion(monkeypatch):
    """Silence raises a suspicion at once, and never ends a connection by itself."""
    monkeypatch.setattr(state, "SUSPICION_SECS", 0.05)
    monkeypatch.setattr(state, "SILENCE_SECS", 3600)


@pytest.mark.usefixtures("only_suspicion")
async def test_a_silent_owner_is_left_only_once_another_daemon_answers(
    mode, daemon, proxy, monkeypatch
):
    async def counted(*arguments):
        found = await look(*arguments)
        looks.append(found)
        return found

    look, looks = Dialer.finds_successor, []
    monkeypatch.setattr(Dialer, "finds_successor", counted)
    standby = daemon.folder / "standby"
    client = await mode.connect(daemon, endpoints=[f"s={proxy.endpoint}|unix://{standby}"])
    proxy.latest.replies.muted = True
    writing = create_task(mode(client.graph("g").add_node, "n"))
    await to_thread(wait_until, lambda: len(looks) >= 2, "two looks for a successor")
    assert (any(looks), writing.done(), len(proxy.passages)) == (False, False, 1)

    standby.symlink_to(daemon.socket)
    assert await writing == Written(1, changed=True)
    assert len(proxy.passages) == 1


async def test_a_timeout_says_whether_a_write_may_have_been_applied(mode, daemon, proxy):
    graph = (await mode.connect(daemon, endpoints=[proxy.endpoint], timeout=0.5)).graph("g")
    proxy.silent = True
    proxy.latest.go_silent()
    with pytest.raises(ShardUnavailable, match=r"'g'.*no answer in 0.5 s.*may have been applied"):
        await mode(graph.add_node, "n")
    with pytest.raises(ShardUnavailable) as failure:
        await mode(graph.get_node, "n")
    assert "applied" not in str(failure.value)


async def test_a_wait_longer_than_the_timeout_keeps_its_connection(mode, daemon, proxy, admin):
    await admin.agents.add("a")
    client = await mode.connect(daemon, agent="a", endpoints=[proxy.endpoint], timeout=1)
    assert await mode(client.inbox.wait, 1.6) == []
    assert len(proxy.passages) == 1


@pytest.mark.parametrize("kill", [False, True])
async def test_an_idle_client_goes_on_after_a_restart(mode, daemon, kill):
    graph = (await mode.connect(daemon)).graph("g")
    await mode(graph.add_node, "before")
    await to_thread(daemon.restart, kill=kill)
    assert (await mode(graph.add_node, "after")).version == 2


async def test_a_request_too_large_to_send_leaves_the_connection_standing(mode, daemon, proxy):
    graph = (await mode.connect(daemon, endpoints=[proxy.endpoint])).graph("g")
    with pytest.raises(LimitExceeded, match="past the limit of 16776192"):
        await mode(graph.add_node, "n", {"text": "x" * 2**24})
    assert await mode(graph.node_count) == 0
    assert len(proxy.passages) == 1
