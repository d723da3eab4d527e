import re
import signal
import tempfile
from contextlib import AsyncExitStack
from itertools import count
from pathlib import Path
from statistics import median

import click
import uvloop

import epigraph

from ..daemons import EpigraphDaemon
from ..inputs import Inputs
from ..machine import describe_machine
from ..report import quantity, times
from ..solo import as_agent, as_operator
from ..workloads import WrongAnswer, timed
from .data import PEER, Context, DataSet
from .interfaces import INTERFACES, Ask, offers
from .table import FEATURES, Feature

SMALL_SHARE = 0.1  # of a data set's usual size
LEAST_SIZE = 600  # so that every call has a task to claim
LEAST_CALLS, MOST_CALLS = 3, 40
CELL_SECONDS = 0.1  # after its least calls, a cell ends here
# Embedding would take many minutes and disturb the rest. `benchmarks.search` times it.
SETTINGS = {"GRAPH_SERVICE_EMBEDDING_MODEL": "none"}

Timings = dict[tuple[Feature, str], float]
_numbers = count()


def _sizes(data: DataSet, inputs: Inputs, factor: int) -> list[int]:
    small = round(data.usual * SMALL_SHARE)
    return [inputs.scaled(size, least=LEAST_SIZE) for size in (small, small * factor)]


def _interfaces(context: click.Context, option: click.Parameter, text: str) -> list[str]:
    choice = click.Choice(list(INTERFACES), case_sensitive=False)
    return [choice.convert(name, option, context) for name in text.split(",")]


async def _time(context: Context, feature: Feature, ask: Ask) -> float:
    async def once() -> float:
        subject = await feature.given(context, next(_numbers))
        seconds, answer = await timed(ask(feature, subject))
        if not re.search(feature.answer(subject), repr(answer)):
            raise WrongAnswer(f"{feature.title}: {subject!r:.200} gave {answer!r:.200}")
        return seconds

    await once()  # which may build an index or start a worker
    samples = [await once() for _ in range(LEAST_CALLS)]
    while len(samples) < MOST_CALLS and sum(samples) < CELL_SECONDS:
        samples.append(await once())
    return median(samples)


async def _time_all(
    folder: Path, inputs: Inputs, features: list[Feature], interfaces: list[str], size: int
) -> Timings:
    """The features share one data set."""
    with EpigraphDaemon(folder, environment=SETTINGS) as daemon:
        agent = as_agent(daemon)
        async with (
            epigraph.connect(**as_operator(daemon)) as admin,
            epigraph.connect(**agent) as client,
            epigraph.connect(**as_agent(daemon, PEER)) as peer,
            AsyncExitStack() as stack,
        ):
            context = Context(folder, inputs, admin, client, peer)
            await features[0].on.fill(context, size)
            await admin.checkpoint()  # or one might fall among the timed calls
            cells = [(one, name) for one in features for name in interfaces if offers(name, one)]
            asks = {
                name: await stack.enter_async_context(INTERFACES[name](daemon, agent))
                for name in dict.fromkeys(name for _, name in cells)
            }
            return {(one, name): await _time(context, one, asks[name]) for one, name in cells}


def _row(
    feature: Feature, interfaces: list[str], sizes: list[int], small: Timings, large: Timings
) -> list[str]:
    cells, growth = [], []
    for name in interfaces:
        pair = [at[feature, name] for at in (small, large) if offers(name, feature)]
        cells.append(" → ".join(quantity(seconds, "seconds") for seconds in pair))
        growth += [pair[1] / pair[0]] if pair else []
    size = f"{sizes[0]:,} → {sizes[1]:,} {feature.on.unit}"
    return [feature.title, size, *cells, times(max(growth, default=None))]


@click.command(context_settings={"show_default": True})
@click.option("--seed", default=1, help="Decides all inputs.")
@click.option("--scale", type=click.FloatRange(0.001, 10), default=1.0, help="Multiplies sizes.")
@click.option("--only", default="", metavar="SUBSTRING,...", help="Of the features' titles.")
@click.option("--factor", default=100, help="The large size, as a multiple of the small one.")
@click.option(
    "--interfaces", default=",".join(INTERFACES), callback=_interfaces, metavar="NAME,..."
)
def main(seed: int, scale: float, only: str, factor: int, interfaces: list[str]) -> None:
    """Time each feature through each interface, at a tenth of its usual size and at a larger one.

    Example: python -m benchmarks.features --only search,task --scale 0.1
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no daemon is left behind
    parts, inputs = only.lower().split(","), Inputs(seed, scale)
    chosen = [one for one in FEATURES if any(part in one.title.lower() for part in parts)]
    if not chosen:
        raise click.BadParameter(f"no title holds {only!r}", param_hint="--only")
    machine = describe_machine()
    click.echo(
        f"Medians of {LEAST_CALLS} to {MOST_CALLS} calls, after one to warm up, with no embedding"
        f" model; seed {seed}, {machine['cores']} cores of {machine['processor']}.\n"
        "A CLI call is a whole process. An empty cell is a feature that MCP has no tool for.\n"
    )
    header = ["Feature", "Size", *interfaces, "Most growth"]
    _show(header)
    _show(["---"] * len(header))
    for data in dict.fromkeys(feature.on for feature in chosen):
        features = [one for one in chosen if one.on is data]
        sizes, timings = _sizes(data, inputs, factor), []
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                timings.append(
                    uvloop.run(_time_all(Path(folder), inputs, features, interfaces, size))
                )
        for feature in features:
            _show(_row(feature, interfaces, sizes, *timings))


def _show(cells: list[str]) -> None:
    click.echo(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
