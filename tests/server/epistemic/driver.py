"""Runs in epistemic-graph's own environment, and makes calls with its client.

It reads a pickled job from stdin, and writes the pickled results to stdout. A call is a graph, a
method of the client such as "nodes.add", and its arguments. An error takes its result's place.
"""

import asyncio
import pickle
import sys
from operator import attrgetter

from epistemic_graph.client import EpistemicGraphClient, SyncEpistemicGraphClient
from epistemic_graph.pool import ShardRouter


def address(endpoint):
    scheme, _, rest = endpoint.partition("://")
    return {"socket_path" if scheme == "unix" else "tcp_addr": rest}


async def attempt(client, method, arguments):
    try:
        result = attrgetter(method)(client)(*arguments)
        return await result if asyncio.iscoroutine(result) else result
    except RuntimeError as error:
        return error


async def with_clients(mode, endpoints, secret, calls):
    clients, results = {}, []

    async def client_of(graph):
        if graph not in clients:
            options = {**address(endpoints[0]), "auth_secret": secret, "graph_name": graph}
            if mode == "blocking":
                clients[graph] = SyncEpistemicGraphClient.connect(**options)
            else:
                clients[graph] = await EpistemicGraphClient.connect(**options)
        return clients[graph]

    for graph, method, *arguments in calls:
        if method == "graph.vf2_subgraph_match":
            arguments = [await client_of(arguments[0])]
        results.append(await attempt(await client_of(graph), method, arguments))
    return results


async def with_router(mode, endpoints, secret, calls):
    router, results = ShardRouter(endpoints, secret), []
    await router.initialize()
    for graph, method, *arguments in calls:
        client = await router.acquire(graph)
        results.append(await attempt(client, method, arguments))
        router.release(client, graph)
    await router.close_all()
    return results


if __name__ == "__main__":
    job = pickle.load(sys.stdin.buffer)
    run = with_router if job[0] == "router" else with_clients
    pickle.dump(asyncio.run(run(*job)), sys.stdout.buffer)
