import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import AsyncExitStack
from random import Random

import click

from epigraph.shared.limits import KIB, MIB
from tests.support.daemons import Daemon, daemon_maker
from tests.support.gateways import Gateway, running_gateway

from ..campaign import Figures, campaign, progress
from .load import ACTIVITIES, AGENTS, OVERWRITE_BYTES, Load
from .trend import LEAST_SAMPLES, Sample, measure, measure_disk, trends

_SAMPLE_SECS = 2
_PAUSE_SECS = 0.1  # the most, between two pieces of one activity
# The first three make a graph each time. With a retention of seconds, the daemon would fall behind
# in compacting them. The answers to the fourth's writes are kept for ten minutes.
_PAUSES_SECS = {"talk": 3, "work": 3, "recall": 3, "query": 0.5}
_ACTIVITY_SECS = 120
_CHECKPOINT_SECS = 5
_HISTORY_SECS = 20


@campaign
@click.option("--minutes", default=20.0, type=click.FloatRange(0, min_open=True))
@click.option("--memory-mb", default=16.0, help="Small, so that it fills in the first quarter.")
@click.option("--model", default="none", help="The daemon's embedding model.")
@click.option("--only", multiple=True, type=click.Choice(ACTIVITIES), help="To find a leak.")
@click.option(
    "--keep-history", is_flag=True, help="Set no retention, to see the disk's check fail."
)
def main(
    seed: int,
    minutes: float,
    memory_mb: float,
    model: str,
    keep_history: bool,
    only: tuple[str, ...],
) -> Figures:
    """Keep a daemon busy, and check that its memory, disk, descriptors and threads stay flat."""
    retention = {} if keep_history else {"history_days": _HISTORY_SECS / (24 * 3600)}
    with daemon_maker() as make_daemon:
        daemon = make_daemon(
            memory_mb=memory_mb,
            checkpoint_secs=_CHECKPOINT_SECS,
            embedding_model=model,
            **retention,
        )
        with running_gateway([daemon]) as gateway:
            samples, done = asyncio.run(
                _run(daemon, gateway, only or ACTIVITIES, Random(seed), minutes * 60)
            )
        largest = _largest(daemon)
    written_mb = round(done["overwrite"] * OVERWRITE_BYTES / MIB)
    figures: Figures = {"done": done, "overwritten_mb": written_mb, **largest, "violations": []}
    for (process, resource), trend in trends(samples).items():
        figures.setdefault(process, {})[resource] = [round(trend.early, 1), round(trend.late, 1)]
        if not trend.is_flat:
            figures["violations"].append(
                f"{resource} of {process} rose from {trend.early:.1f} to {trend.late:.1f}"
            )
    return figures


def _largest(daemon: Daemon) -> Figures:
    """Where to look if the disk has grown."""
    with daemon.connect_sync() as admin:
        graphs = Counter({it.graph: it.history // KIB for it in admin.storage.usage()})
    files = Counter({file.name: file.stat().st_blocks // 2 for file in daemon.data.iterdir()})
    return {"histories_kb": dict(graphs.most_common(5)), "files_kb": dict(files.most_common(5))}


async def _run(
    daemon: Daemon, gateway: Gateway, activities: Sequence[str], random: Random, seconds: float
) -> tuple[list[Sample], Counter[str]]:
    async def repeat(activity: str, random: Random) -> None:
        while len(samples) < wanted or not done[activity]:
            async with asyncio.timeout(_ACTIVITY_SECS):
                await getattr(load, activity)(random)
            done[activity] += 1
            await asyncio.sleep(random.uniform(0, _PAUSES_SECS.get(activity, _PAUSE_SECS)))

    samples, done = list[Sample](), Counter[str]()
    wanted = max(LEAST_SAMPLES, int(seconds / _SAMPLE_SECS))
    async with AsyncExitStack() as stack:
        admin = await stack.enter_async_context(daemon.connect())
        await admin.agents.add(AGENTS[0])
        await admin.teams.add("core", manager=AGENTS[0], members_write=True)
        for id in AGENTS[1:]:
            await admin.agents.add(id, teams=["core"])
        agents = [await stack.enter_async_context(daemon.connect(agent=id)) for id in AGENTS]
        load = stack.enter_context(Load(daemon, gateway, admin, agents))
        await load.fill(random)
        async with asyncio.TaskGroup() as group:
            for activity in activities:
                group.create_task(repeat(activity, Random(random.random())))
            while not all(done[it] for it in activities):  # which starts the worker processes
                await asyncio.sleep(_PAUSE_SECS)
            while len(samples) < wanted:
                # An even pace would keep meeting one phase of the daemon's periodic work.
                await asyncio.sleep(seconds / wanted * random.uniform(0.5, 1.5))
                sample = measure(daemon.process.pid) + measure(gateway.process.pid, "gateway")
                samples.append(sample := sample + measure_disk(daemon.data))
                if len(samples) % 15 == 0:
                    sizes = {name: round(n, 1) for (name, of), n in sample.items() if "mb" in of}
                    progress(f"{len(samples) / wanted:.0%}, in MB: {sizes}")
    return samples, done


if __name__ == "__main__":
    main()
