import asyncio
from collections import Counter
from contextlib import AsyncExitStack
from random import Random

import click

from tests.support.daemons import Daemon, daemon_maker

from ..campaign import Figures, campaign, progress
from .load import ACTIVITIES, AGENTS, Load
from .trend import LEAST_SAMPLES, Sample, measure, trends

_SAMPLE_SECS = 2
_PAUSE_SECS = 0.1  # the most, between two pieces of one activity
_ACTIVITY_SECS = 120
_CHECKPOINT_SECS = 5


@campaign
@click.option("--minutes", default=20.0, type=click.FloatRange(0, min_open=True))
@click.option("--memory-mb", default=16.0, help="Small, so that it fills in the first quarter.")
@click.option("--model", default="none", help="The daemon's embedding model.")
def main(seed: int, minutes: float, memory_mb: float, model: str) -> Figures:
    """Keep a daemon busy, and check that its memory, descriptors and threads stay flat."""
    with daemon_maker() as make_daemon:
        daemon = make_daemon(
            memory_mb=memory_mb, checkpoint_secs=_CHECKPOINT_SECS, embedding_model=model
        )
        samples, done = asyncio.run(_run(daemon, Random(seed), minutes * 60))
    figures: Figures = {"done": done, "violations": []}
    for (process, resource), trend in trends(samples).items():
        figures.setdefault(process, {})[resource] = [round(trend.early, 1), round(trend.late, 1)]
        if not trend.is_flat:
            figures["violations"].append(
                f"{resource} of {process} rose from {trend.early:.1f} to {trend.late:.1f}"
            )
    return figures


async def _run(daemon: Daemon, random: Random, seconds: float) -> tuple[list[Sample], Counter[str]]:
    async def repeat(activity: str, random: Random) -> None:
        while len(samples) < wanted or not done[activity]:
            async with asyncio.timeout(_ACTIVITY_SECS):
                await getattr(load, activity)(random)
            done[activity] += 1
            await asyncio.sleep(random.uniform(0, _PAUSE_SECS))

    samples, done = list[Sample](), Counter[str]()
    wanted = max(LEAST_SAMPLES, int(seconds / _SAMPLE_SECS))
    async with AsyncExitStack() as stack:
        admin = await stack.enter_async_context(daemon.connect())
        await admin.agents.add(AGENTS[0])
        await admin.teams.add("core", manager=AGENTS[0])
        for id in AGENTS[1:]:
            await admin.agents.add(id, teams=["core"])
        agents = [await stack.enter_async_context(daemon.connect(agent=id)) for id in AGENTS]
        load = Load(daemon, admin, agents)
        await load.fill(random)
        async with asyncio.TaskGroup() as group:
            for activity in ACTIVITIES:
                group.create_task(repeat(activity, Random(random.random())))
            while len(samples) < wanted:
                await asyncio.sleep(seconds / wanted)
                samples.append(sample := measure(daemon.process.pid))
                if len(samples) % 15 == 0:
                    memory = {name: round(n, 1) for (name, of), n in sample.items() if "mb" in of}
                    progress(f"{len(samples) / wanted:.0%}, memory in MB: {memory}")
    return samples, done


if __name__ == "__main__":
    main()
