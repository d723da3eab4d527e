"""Times epistemic-graph's own client, in its own environment. The job comes on stdin."""

import asyncio
import json
import sys
import time

import uvloop
from epistemic_graph.client import EpistemicGraphClient


async def seconds_each(calls, count: int) -> float:
    started = time.perf_counter()
    await calls
    return (time.perf_counter() - started) / count


async def main(socket: str, secret: str, nodes: list) -> list[float]:
    clients = [
        await EpistemicGraphClient.connect(socket_path=socket, auth_secret=secret)
        for _ in range(32)
    ]

    async def write() -> None:
        for id, properties in nodes:
            await clients[0].nodes.add(id, properties)

    async def read(client) -> None:
        for id, properties in nodes:
            if await client.nodes.properties(id) != properties:
                raise RuntimeError(f"node {id} came back changed")

    return [
        await seconds_each(write(), len(nodes)),
        await seconds_each(read(clients[0]), len(nodes)),
        1 / await seconds_each(asyncio.gather(*map(read, clients)), len(nodes) * len(clients)),
    ]


if __name__ == "__main__":
    print(json.dumps(uvloop.run(main(**json.load(sys.stdin)))))
