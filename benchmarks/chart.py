"""Draw each row's ratio against its target: `python -m benchmarks.chart RESULT.json OUT.svg`."""

from pathlib import Path
from typing import Any

import click
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator

from .report import conditions, times
from .results import Results
from .rows import Row

# Blue and vermilion stay apart for colour-blind readers.
VERDICTS = {
    True: ("#0072b2", "target holds"),
    False: ("#d55e00", "target missed"),
    None: ("#999999", "no target"),
}
TARGET_MARK: dict[str, Any] = {"marker": "|", "ms": 15, "mew": 2, "color": "black", "ls": ""}
OTHER_MARK: dict[str, Any] = {"marker": "o", "mfc": "white", "color": "black", "ls": ""}


def draw(results: Results, ratios: dict[Row, float]) -> Figure:
    figure = Figure(figsize=(10.5, 1.7 + 0.36 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    # On a log scale, half as good is as long a bar as twice as good.
    axes.set_xscale("log")
    for position, (row, ratio) in enumerate(ratios.items()):
        _draw_row(axes, position, results, row, ratio)
    axes.use_sticky_edges = False
    axes.axvline(1, color="#444444", linewidth=0.8)
    axes.set_yticks(range(len(ratios)), [row.title for row in ratios])
    axes.set_ylim(len(ratios) - 0.4, -0.6)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter(lambda value, _: times(value))
    axes.minorticks_off()
    axes.tick_params(length=0)
    axes.grid(axis="x", color="#e5e5e5")
    axes.set_axisbelow(True)
    axes.spines[:].set_visible(False)
    axes.set_xlabel("Times better than the peer (left of 1: worse)")
    figure.suptitle(f"Epigraph against its peers\n{conditions(results)}", fontsize=10)
    bars = [Patch(color=colour, label=label) for colour, label in VERDICTS.values()]
    handles = [
        *bars,
        Line2D([], [], label="target", **TARGET_MARK),
        Line2D([], [], label="ratio to the other peer, where it is faster", **OTHER_MARK),
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False)
    return figure


def _draw_row(axes: Axes, position: int, results: Results, row: Row, ratio: float) -> None:
    colour, _ = VERDICTS[results.holds(row)]
    axes.barh(position, ratio - 1, left=1, height=0.55, color=colour)
    if row.target:
        axes.plot(row.target, position, **TARGET_MARK)
    if (to_best := results.ratio_to_best(row)) and to_best < ratio:
        axes.plot(to_best, position, **OTHER_MARK)
    beside = axes.get_yaxis_transform()
    axes.text(
        1.02, position, f"{times(ratio)} {row.peer}", transform=beside, va="center", color=colour
    )


@click.command()
@click.argument("result", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
def main(result: Path, out: Path) -> None:
    """Draw RESULT, which `benchmarks.compare --json` wrote, as the image OUT."""
    results = Results.load(result)
    if problems := results.problems():
        raise click.ClickException(f"This run cannot be trusted: {problems[0]}")
    ratios = {row: ratio for row in results.rows() if (ratio := results.ratio(row))}
    if not ratios:
        raise click.ClickException("No row has figures for both Epigraph and its peers.")
    with matplotlib.rc_context({"svg.hashsalt": "epigraph"}):  # the same results, the same file
        draw(results, ratios).savefig(out, metadata={"Date": None})


if __name__ == "__main__":
    main()
