import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack
from itertools import cycle, islice
from math import inf
from random import Random
from typing import Any

import click

from epigraph import Client, connect
from epigraph.client.api.client import unopened_client
from tests.support.daemons import Daemon, daemon_maker
from tests.support.postgresql import Server, find_programs
from tests.support.threads import awaitable

from ..campaign import Figures, campaign, progress, require
from . import model
from .faults import FAULTS, Faults
from .recorder import Recorder

_GRAPHS = 2
_CALLERS_PER_CLIENT = 2
_TIMEOUTS_SECS = (0.15, 0.3, 30)  # a short one leaves calls in doubt, and a long one resends them
_THREADS = 1 + len(_TIMEOUTS_SECS) * _CALLERS_PER_CLIENT  # the blocking callers, and a fault
_FAULT_FREE_SECS = 0.15  # before and after a fault
_PAUSE_SECS = 0.004  # the most, between a caller's steps
_ROUND_SECS = 120


@campaign
@click.option("--rounds", default=210, type=click.IntRange(1), help="Each has one fault.")
@click.option("--postgresql", is_flag=True, help="An owner and a standby, on a temporary server.")
def main(seed: int, rounds: int, postgresql: bool) -> Figures:
    """Record reads, compare-and-sets and claims under faults, and check each graph's history."""
    random = Random(seed)
    with ExitStack() as stack:
        store = _new_store(stack) if postgresql else ""
        make_daemon = stack.enter_context(daemon_maker())
        daemons = [make_daemon(store=store)]
        if postgresql:
            daemons.append(make_daemon(store=store, launch=False).launch())
        return asyncio.run(_run(daemons, random, rounds))


def _new_store(stack: ExitStack) -> str:
    if (programs := find_programs()) is None:
        raise click.ClickException("this needs PostgreSQL: try `apt-get install postgresql`")
    return stack.enter_context(Server(programs)).create().start().new_store()


async def _run(daemons: list[Daemon], random: Random, rounds: int) -> Figures:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    counts, caused = Counter[str](), Counter[str]()
    for number, fault in enumerate(islice(cycle(FAULTS), rounds), 1):
        recorders = [Recorder(f"round{number}.{graph}") for graph in range(_GRAPHS)]
        async with asyncio.timeout(_ROUND_SECS):
            states = await _record(daemons, recorders, fault, random)
        for recorder, state in zip(recorders, states, strict=True):
            problem = model.check(recorder.history, state)
            require(not problem, f"{recorder.name}, under the fault {fault!r}: {problem}")
            counts["histories"] += 1
            counts["calls"] += len(recorder.history)
            counts["in_doubt"] += sum(call.end == inf for call in recorder.history)
            counts["conflicts"] += sum(call.result == model.CONFLICT for call in recorder.history)
        caused[fault] += 1
        if number % len(FAULTS) == 0:
            progress(f"{number} rounds: {dict(counts)}")
    return {**counts, "faults": caused}


async def _record(
    daemons: list[Daemon], recorders: list[Recorder], fault: str, random: Random
) -> list[model.State]:
    async def call(client: Client[Any], random: Random) -> None:
        while not over.is_set():
            recorder = random.choice(recorders)
            await recorder.step(client.graph(recorder.name), random)
            await asyncio.sleep(random.uniform(0, _PAUSE_SECS))

    over, daemon = asyncio.Event(), daemons[0]
    direct = "shard=" + "|".join(daemon.endpoint for daemon in daemons)
    async with AsyncExitStack() as stack:
        faults = Faults(daemons, random, stack.enter_context(ExitStack()))
        admin = await stack.enter_async_context(daemon.connect(endpoints=[direct]))
        states = [await recorder.set_up(admin.graph(recorder.name)) for recorder in recorders]
        clients = []
        for timeout in _TIMEOUTS_SECS:
            options = daemon.options(endpoints=[faults.endpoint], timeout=timeout)
            clients += [connect(**options), awaitable(unopened_client(**options))]
        async with asyncio.TaskGroup() as group:
            for client in clients:
                stack.push_async_callback(client.close)
                for _ in range(_CALLERS_PER_CLIENT):
                    group.create_task(call(client, Random(random.random())))
            await asyncio.sleep(_FAULT_FREE_SECS)
            await getattr(faults, fault)()
            await faults.settle()
            await asyncio.sleep(_FAULT_FREE_SECS)
            over.set()
        for recorder in recorders:
            await recorder.read_all(admin.graph(recorder.name))
    return states


if __name__ == "__main__":
    main()
