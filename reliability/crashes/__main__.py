import asyncio
from collections import Counter
from itertools import cycle, islice
from random import Random

import click

from tests.support.daemons import daemon_maker

from ..campaign import Figures, campaign, progress
from .fleet import Fleet
from .instrumented import REWRITES, WORK
from .rewrites import Rewrites
from .trial import Trial

_ROUNDS_PER_STORE = 14  # a purge and `verify` each read a whole log
_ROUND_SECS = 120


@campaign
@click.option("--rounds", default=500, type=click.IntRange(1), help="How many kills.")
@click.option(
    "--rewrites", type=click.IntRange(0), help="Further kills inside rewrites: a fifth as many."
)
def main(seed: int, rounds: int, rewrites: int | None) -> Figures:
    """Kill daemons under load, and check that they kept exactly what they acknowledged."""
    return asyncio.run(_run(Random(seed), rounds, rounds // 5 if rewrites is None else rewrites))


async def _run(random: Random, rounds: int, rewrites: int) -> Figures:
    aims = cycle(["anywhere", *WORK])
    writes, inside, kills = Counter[str](), dict.fromkeys(WORK + REWRITES, 0), 0
    while kills < rounds:
        last = min(rounds, kills + _ROUNDS_PER_STORE)
        with daemon_maker() as make_daemon:
            fleet = Fleet(make_daemon)
            trial = Trial(fleet, random, writes)
            await fleet.start()
            async with fleet.connect() as admin, asyncio.TaskGroup() as group:
                await trial.set_up(admin)
                followers = [group.create_task(edits.follow(admin)) for edits in trial.edits]
                while kills < last:
                    async with asyncio.timeout(_ROUND_SECS):
                        interrupted = await trial.round(admin, next(aims))
                    kills += interrupted is not None
                    for work in interrupted or ():
                        inside[work] += 1
                for follower in followers:
                    follower.cancel()
        progress(f"{kills} kills, inside: {inside}")
    with daemon_maker() as make_daemon:
        store = Rewrites(make_daemon, random)
        for aim in islice(cycle(REWRITES), rewrites):
            kills += 1
            for work in await asyncio.to_thread(store.round, aim) or ():
                inside[work] += 1
            progress(f"{kills} kills, inside: {inside}")
    return {"kills": kills, "inside": inside, **dict(sorted(writes.items()))}


if __name__ == "__main__":
    main()
