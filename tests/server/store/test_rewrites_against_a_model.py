"""Writes, purges, compactions, restarts and a mirror in any order, judged by dictionaries."""

import asyncio
import json
import random

import pytest

from epigraph import NotFound


async def contents(graph):
    nodes = {node.id: node.properties["n"] for node in await graph.nodes()}
    return nodes, {(edge.source, edge.target) for edge in await graph.edges()}


def without(state, id):
    nodes, edges = state
    return {k: v for k, v in nodes.items() if k != id}, {it for it in edges if id not in it}


@pytest.mark.parametrize("seed", range(2))
async def test_every_readable_version_is_what_was_written(
    daemon, admin, start_daemon, clients, seed
):
    rng, graph, peer = random.Random(seed), admin.graph("g"), start_daemon()
    there = await clients.enter_async_context(peer.connect())
    states, horizon = {0: ({}, set())}, 0

    async def write_some():
        """They are sent together, so that they share runs, and applied in this order."""
        (nodes, edges), calls, after = states[max(states)], [], []
        for _ in range(rng.choice([1, 5, 40])):
            id, other, number = f"n{rng.randrange(9)}", f"n{rng.randrange(9)}", rng.random()
            if number < 0.1 and id in nodes:
                calls.append(graph.remove_node(id))
                nodes, edges = without((nodes, edges), id)
            elif number < 0.4 and {id, other} <= {*nodes}:
                calls.append(graph.add_edge(id, other))
                edges = edges | {(id, other)}
            else:
                padding = rng.randbytes(rng.choice([0, 0, 0, 150_000]))
                calls.append(graph.add_node(id, {"n": number, "padding": padding}))
                nodes = nodes | {id: number}
            after.append((nodes, edges))
        for written, state in zip(await asyncio.gather(*calls), after, strict=True):
            states[written.version] = state

    for _ in range(25):
        await write_some()
        held = [*states[max(states)][0]]
        match rng.choice(["purge", "compact", "compact", "restart", "checkpoint", "pull"]):
            case "purge" if held:
                id = rng.choice(held)
                version = (await graph.purge(id)).version
                states[version] = states[max(states)]
                states = {at: without(state, id) for at, state in states.items()}
            case "compact":
                horizon = rng.choice([at for at in states if at >= horizon])
                await asyncio.gather(graph.compact(before=horizon), write_some())
            case "restart" if rng.random() < 0.5:
                daemon.restart(kill=True)
            case "checkpoint":
                await admin.checkpoint()
            case "pull":
                await there.mirrors.pull(admin, "g")
                assert await contents(there.graph("g")) == states[max(states)]
        at = rng.choice([at for at in states if at >= horizon])
        past = await graph.as_of(at)
        assert await contents(past) == states[at]
        assert (await past.get_node("n0") or {}).get("n") == states[at][0].get("n0")
        assert await contents(graph) == states[max(states)]
    with pytest.raises(NotFound, match=f"begins at version {horizon}"):
        await graph.events(horizon - 1)
    for each in (daemon, peer):
        assert not json.loads(each.run("verify", each.data, "--json").stdout)["problems"]
