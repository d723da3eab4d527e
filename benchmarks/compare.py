"""Compare Epigraph with its peers, side by side: `python -m benchmarks.compare`."""

import signal
import sys
from pathlib import Path

import click

from tests.support.postgresql import find_programs

from . import peers
from .machine import describe_machine
from .report import report
from .results import Results
from .rows import (
    CHROMA,
    EPISTEMIC,
    FALKOR,
    LADYBUG,
    LANCEDB,
    MEMORY_SERVER,
    POSTGRES_SAVER,
    QUICK_ROWS,
    QUICK_SIDES,
    ROWS,
    SIDES,
    Row,
)
from .trials import run_rounds


def _rows(_context: click.Context, _option: click.Parameter, text: str) -> list[Row]:
    chosen: set[Row] = set()
    for part in text.lower().split(","):
        matches = {row for row in ROWS if part in row.key or part in row.title.lower()}
        if not matches:
            keys = ", ".join(row.key for row in ROWS)
            raise click.BadParameter(f"no row matches {part!r}; the keys are {keys}")
        chosen |= matches
    return [row for row in ROWS if row in chosen]


def _sides(context: click.Context, option: click.Parameter, text: str) -> list[str]:
    return [click.Choice(SIDES).convert(side, option, context) for side in text.split(",")]


def _output(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    if path and not path.parent.is_dir():  # checked first, so that no run is wasted
        raise click.BadParameter(f"{path.parent} is not a folder")
    return path


def _install(side: str, falkordb_python: str | None) -> Path:
    """Returns the Python that drives the side."""
    if side == EPISTEMIC:
        return peers.epistemic_graph_environment() / "bin/python"
    if side == FALKOR:
        return peers.falkordb_environment(falkordb_python) / "bin/python"
    if side == LADYBUG:
        return peers.ladybug_environment() / "bin/python"
    if side == LANCEDB:
        return peers.lancedb_environment() / "bin/python"
    if side == CHROMA:
        return peers.chroma_environment() / "bin/python"
    if side == POSTGRES_SAVER and not find_programs():
        raise peers.PeerUnavailable(
            f"{side} needs PostgreSQL's server. Install it, or leave it out with --sides or --only."
        )
    if side == MEMORY_SERVER:
        peers.memory_server()
    return Path(sys.executable)


@click.command(context_settings={"show_default": True})
@click.option("--seed", default=1, help="Decides all inputs.")
@click.option("--scale", type=click.FloatRange(0.001, 100), default=1.0, help="Multiplies sizes.")
@click.option("--rounds", type=click.IntRange(1), default=3, help="Samples of each row and side.")
@click.option(
    "--only",
    "rows",
    default="",
    callback=_rows,
    metavar="SUBSTRING,...",
    help="Run the rows whose key or title holds one of these.",
)
@click.option("--quick", is_flag=True, help="One round of the rows that are nearest their targets.")
@click.option("--sides", default=",".join(SIDES), callback=_sides, metavar="SIDE,...")
@click.option(
    "--json",
    "json_path",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_output,
    help="Save the samples, the machine's description and the versions here.",
)
@click.option("--falkordb-python", metavar="PATH", help="A Python 3.12+ to install FalkorDB with.")
def main(
    seed: int,
    scale: float,
    rounds: int,
    rows: list[Row],
    quick: bool,
    sides: list[str],
    json_path: Path | None,
    falkordb_python: str | None,
) -> None:
    """Run each workload on Epigraph and its peers, and print which targets hold.

    Each figure goes to standard error as soon as its trial ends, and the report comes last.
    Exits with 1 if a trial fails or answers differ, but not for a missed target.
    The daemons keep their data under TMPDIR, which should be on a real disk.

    Example: python -m benchmarks.compare --only store-,mcp- --rounds 5
    """
    # Unwind on SIGTERM as on Ctrl-C, so that no daemon is left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if quick:
        rounds, rows = 1, [row for row in rows if row.key in QUICK_ROWS]
        sides = [side for side in sides if side in QUICK_SIDES]
    needed = [side for side in sides if any(side in row.sides for row in rows)]
    if not needed:
        raise click.UsageError("none of these sides runs any of these rows")
    try:
        pythons = {side: _install(side, falkordb_python) for side in needed}
    except peers.PeerUnavailable as error:
        raise click.ClickException(str(error)) from error
    results = Results(seed, scale, rounds, describe_machine())
    run_rounds(pythons, rows, results, json_path)
    click.echo(report(results))
    sys.exit(1 if results.problems() else 0)


if __name__ == "__main__":
    main()
