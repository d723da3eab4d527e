"""A move that something happens to, between any two of its steps."""

import asyncio
from contextlib import closing, contextmanager, suppress
from itertools import count

import pytest

import epigraph
from epigraph import AuthError, Conflict
from epigraph.client.api.modes import run_now
from epigraph.client.net.blocking_link import BlockingLink
from epigraph.shared.contracts.shards import MoveStep, ReleaseGraph, SetShardMap
from epigraph.shared.errors import Moved
from tests.support.daemons import SECRET
from tests.support.proxy import Proxy


class Crash(Exception):
    pass


@contextmanager
def before_each_step(act):
    call = BlockingLink.call

    def watched(link, request, *more):
        if isinstance(request, MoveStep):
            act(request)
        return call(link, request, *more)

    with pytest.MonkeyPatch.context() as patch, suppress(Crash):
        patch.setattr(BlockingLink, "call", watched)
        yield


def is_handover(request):
    return isinstance(request, SetShardMap) and bool(request.map.progress)


def crash_if(condition):
    def act(request):
        if condition(request):
            raise Crash

    return before_each_step(act)


def test_a_move_is_finished_after_a_crash_at_any_step(fleet):
    reader = fleet.start("ab").client(timeout=5)
    (name,) = fleet.names("{}", "b")
    graph, version = reader.graph(name), reader.graph(name).create().version
    for last in count():
        outcomes = []
        for change in ("add", fleet.endpoint("b")), ("remove", "b"):
            steps = count()
            with crash_if(lambda _, steps=steps, last=last: next(steps) == last):
                outcomes.append(getattr(fleet.client().shards, change[0])(change[1]))
            admin = fleet.client()
            admin.shards.resume()
            if len(admin.shards.status()) == (1 if change[0] == "add" else 2):  # it never began
                getattr(admin.shards, change[0])(change[1])
            assert {shard.state for shard in admin.shards.status()} == {"serving"}
            version += 1
            assert graph.add_node(str(version)).version == version
            assert reader.graphs("n") == [name]
        if len(outcomes) == 2:
            break
    assert last > 10


def test_a_move_that_is_cut_short_is_loud_and_survives_a_restart(fleet):
    admin = fleet.start("ab").client()
    token = admin.agents.add("coder")
    (staying,), (moving, unborn) = fleet.names("{}", "a"), fleet.names("{}", "b", count=2)
    for name in (staying, moving):
        admin.graph(name).add_node("n")
    with crash_if(lambda request: is_handover(request) and request.map.name == "b"):
        fleet.client().shards.add(fleet.endpoint("b"))
    for daemon in fleet.daemons.values():
        daemon.restart(kill=True)

    assert [shard.state for shard in fleet.client().shards.status()] == ["moving", "joining"]
    client = fleet.client(timeout=1)
    for call in (client.graph(unborn).create, client.graph(moving).version, client.graphs):
        with pytest.raises(Moved, match="epigraph shards status"):
            call()
    assert admin.graph(staying).add_node("m").changed
    admin.agents.rotate("coder")
    with pytest.raises(AuthError):
        fleet.client("b", token=token)
    with pytest.raises(Conflict, match="another move"):
        admin.shards.remove("a")
    assert admin.shards.add(fleet.endpoint("b")).moved == 1
    assert admin.graph(moving).has_node("n")


def test_what_happens_after_the_first_copy_arrives_too(fleet, files_hold):
    admin = fleet.start("ab").client()
    purged, late = map(admin.graph, fleet.names("{}", "b", count=2))
    purged.add_node("kept")
    with purged.batch() as batch:  # several pages
        for number in range(12):
            batch.add_node(f"large{number}", {"text": "x" * 500_000})
    purged.add_node("private", {"text": "quixotic"})
    handovers = count()

    def meddle(request):
        if is_handover(request) and next(handovers) == 0:
            assert files_hold(fleet.daemons["b"], "quixotic")
            purged.purge("private")
            late.add_node("n")

    with before_each_step(meddle):
        assert fleet.client().shards.add(fleet.endpoint("b")).moved == 2
    assert not files_hold(fleet.daemons["b"], "quixotic")
    assert (purged.node_count(), late.node_count()) == (13, 1)


def test_the_bus_moves_though_its_log_has_lost_its_beginning(fleet):
    admin = fleet.start("ab").client()
    admin.bus.publish("w")
    admin.bus.purge_all()
    for topic in "yz":
        admin.bus.publish(topic)
    admin.shards.add(fleet.endpoint("b"))
    admin.shards.remove("a")
    fleet.daemons["b"].restart()
    assert admin.bus.publish("after") == 5
    messages = admin.bus.subscribe(after=2)
    assert [next(messages).topic for _ in range(3)] == ["y", "z", "after"]


@pytest.mark.parametrize("blocking", [False, True])
async def test_a_write_whose_reply_was_lost_is_applied_once(fleet, clients, blocking):
    admin = fleet.start("ab").client()
    (name,) = fleet.names("{}", "b")
    admin.graph(name).add_node("n")
    proxy = clients.enter_context(closing(Proxy(fleet.daemons["a"])))
    options = {"endpoints": f"a={proxy.endpoint}", "secret": SECRET}
    if blocking:
        graph = clients.enter_context(epigraph.connect_sync(**options)).graph(name)
        write = asyncio.to_thread(graph.update_node, "n", append={"seen": [1]})
    else:
        graph = (await clients.enter_async_context(epigraph.connect(**options))).graph(name)
        write = graph.update_node("n", append={"seen": [1]})
    passage = proxy.latest
    passage.replies.muted = True
    writing = asyncio.create_task(write)
    assert await asyncio.to_thread(passage.replies.swallowed.wait, 30)
    await asyncio.to_thread(admin.shards.add, fleet.endpoint("b"))
    passage.cut()
    assert await writing == epigraph.Written(2, True)
    assert admin.graph(name).get_node("n") == {"seen": [1]}


def test_a_shard_erases_no_graph_that_it_serves(fleet):
    admin = fleet.start("a").client()
    admin.graph("notes").add_node("n")
    with pytest.raises(Conflict, match="still serves it"):
        run_now(admin.router.call(ReleaseGraph("notes")))
    assert admin.graph("notes").has_node("n")
