import asyncio
import re
import shutil
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from random import Random
from typing import Any

import click

from epigraph import Client
from tests.support.daemons import Daemon, daemon_maker, wait_until

from ..campaign import Figures, campaign, require
from . import trace

_CROWD = 8
_GRAPHS = ("first", "second")


@campaign
@click.option("--writes", default=5000, type=click.IntRange(2 * _CROWD), help="How many in all.")
@click.option("--keep", type=click.Path(dir_okay=False), help="Save strace's output here.")
def main(seed: int, writes: int, keep: str | None) -> Figures:
    """Trace a daemon, and check that each write's fsync comes before its acknowledgement."""
    if not shutil.which("strace"):
        raise click.ClickException("this needs strace: try `apt-get install strace`")
    with daemon_maker() as make_daemon:
        daemon = make_daemon(launch=False)
        output = daemon.folder / "trace"
        # As a grandchild, so that the process that is started and stopped is the daemon itself.
        daemon.command = ["strace", "--daemonize", "-o", output, *trace.OPTIONS, *daemon.command]
        sent = asyncio.run(_load(daemon.start(), Random(seed), writes))
        daemon.stop()
        wait_until(lambda: _has_ended(output, daemon.process.pid), "the end of the trace")
        if keep:
            shutil.copyfile(output, keep)
        with output.open() as lines:
            counts = trace.check(trace.parse(lines), daemon.process.pid)
    found = counts["acknowledged"]
    require(found == sent, f"the trace has {found} acknowledgements of {sent}")
    return dict(sorted(counts.items()))


async def _load(daemon: Daemon, random: Random, writes: int) -> int:
    """Half of the writes come from a lone writer, and half from a crowd that shares commits."""
    numbers = count()
    async with daemon.connect() as admin, daemon.connect() as other, asyncio.TaskGroup() as group:
        for id in ("a", "b"):
            await admin.agents.add(id)
        followers = [group.create_task(_follow(other, name)) for name in _GRAPHS]
        async with daemon.connect(agent="a") as agent:
            chat = await agent.channels.direct("b")
            await _write(admin, chat, random, numbers, writes // 2)
            await asyncio.gather(
                *(
                    _write(client, chat, Random(random.random()), numbers, writes // 2 // _CROWD)
                    for client in [admin, other] * (_CROWD // 2)
                )
            )
        for follower in followers:
            follower.cancel()
    return next(numbers)


async def _write(
    client: Client[Any], chat: Any, random: Random, numbers: Iterator[int], writes: int
) -> None:
    for _ in range(writes):
        graph, stamp = client.graph(random.choice(_GRAPHS)), trace.stamp(number := next(numbers))
        match random.choices(["node", "batch", "message", "bus"], [60, 5, 20, 15]):
            case ["node"]:
                await graph.add_node(f"n{number % 100}", {"number": number}, cause=stamp)
            case ["batch"]:
                async with graph.batch(cause=stamp) as batch:
                    for part in range(random.choice([2, 300])):
                        batch.add_node(f"b{part}", {"number": number, "text": "x" * 100})
            case ["message"]:
                await chat.send(stamp)
            case ["bus"]:
                await client.bus.publish("news", {"stamp": stamp})


async def _follow(client: Client[Any], graph: str) -> None:
    async for _ in client.graph(graph).follow(0):
        pass


def _has_ended(output: Path, pid: int) -> bool:
    return bool(re.search(rf"^{pid} +\+\+\+ exited".encode(), output.read_bytes(), re.MULTILINE))


if __name__ == "__main__":
    main()
