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
from .recorder import GraphRecorder, Recorder
from .reservations import ReservationRecorder

_TEAM = "crew"
_AGENTS = ("a", "b", "c")
_CALLERS_PER_CLIENT = 2
_TIMEOUTS_SECS = (0.15, 0.3, 30)  # a short one leaves calls in doubt, and a long one resends them
_THREADS = 1 + len(_TIMEOUTS_SECS) * (_CALLERS_PER_CLIENT + 1)  # the blocking callers, and a fault
_FAULT_FREE_SECS = 0.15  # before and after a fault
_PAUSE_SECS = 0.004  # the most, between a caller's steps
_ROUND_SECS = 120


@campaign
@click.option("--rounds", default=210, type=click.IntRange(1), help="Each has one fault.")
@click.option("--postgresql", is_flag=True, help="An owner and a standby, on a temporary server.")
def main(seed: int, rounds: int, postgresql: bool) -> Figures:
    """Record reads, writes, claims and reservations under faults, and check each history."""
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
    async with daemons[0].connect() as admin:
        for agent in _AGENTS:
            await admin.agents.join(agent, _TEAM)
    for number, fault in enumerate(islice(cycle(FAULTS), rounds), 1):
        recorders = GraphRecorder(f"round{number}"), ReservationRecorder(f"team:{_TEAM}/{number}")
        async with asyncio.timeout(_ROUND_SECS):
            await _record(daemons, *recorders, fault, random)
        for recorder in recorders:
            problem = recorder.check()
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
    daemons: list[Daemon], graph: Recorder, files: Recorder, fault: str, random: Random
) -> None:
    async def call(recorder: Recorder, client: Client[Any], random: Random) -> None:
        while not over.is_set():
            await recorder.step(client, random)
            await asyncio.sleep(random.uniform(0, _PAUSE_SECS))

    over, daemon = asyncio.Event(), daemons[0]
    direct = "shard=" + "|".join(daemon.endpoint for daemon in daemons)
    async with AsyncExitStack() as stack:
        faults = Faults(daemons, random, stack.enter_context(ExitStack()))
        admin = await stack.enter_async_context(daemon.connect(endpoints=[direct]))
        for recorder in graph, files:
            await recorder.set_up(admin.graph(recorder.name))
        callers = []
        for agent, timeout in zip(_AGENTS, _TIMEOUTS_SECS, strict=True):
            for recorder, who, count in (graph, None, _CALLERS_PER_CLIENT), (files, agent, 1):
                options = daemon.options(endpoints=[faults.endpoint], timeout=timeout, agent=who)
                for client in connect(**options), awaitable(unopened_client(**options)):
                    stack.push_async_callback(client.close)
                    callers += [(recorder, client)] * count
        async with asyncio.TaskGroup() as group:
            for recorder, client in callers:
                group.create_task(call(recorder, client, Random(random.random())))
            await asyncio.sleep(_FAULT_FREE_SECS)
            await getattr(faults, fault)()
            await faults.settle()
            await asyncio.sleep(_FAULT_FREE_SECS)
            over.set()
        for recorder in graph, files:
            await recorder.read_all(admin.graph(recorder.name))


if __name__ == "__main__":
    main()
