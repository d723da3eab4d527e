"""python -m reliability.fuzz"""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from random import Random
from time import monotonic

import click

from epigraph.shared.contracts.table import OPERATIONS
from tests.support.daemons import Daemon, daemon_maker
from tests.support.transports import ON_TCP

from ..campaign import Figures, campaign, progress
from .calls import CallFuzzer
from .cypher import QueryFuzzer
from .epistemic import FUZZED_METHODS, EpistemicFuzzer
from .file_formats import file_parsers
from .final_checks import check_log, read_everything, restart_and_verify
from .folders import folder_parsers
from .gateway import GatewayFuzzer
from .handshakes import HandshakeFuzzer
from .parsers import check_samples, try_one
from .results import Results
from .texts import text_parsers

_PARSERS_SHARE = 0.5

Target = tuple[float, Callable[[], None]]
"""Its share of the inputs, and a function that tries a few."""


@campaign
@click.option("--inputs", default=1_000_000, help="Over all targets.")
@click.option(
    "--only", multiple=True, default=["*"], help="A glob of targets, which keep their shares."
)
def main(seed: int, inputs: int, only: tuple[str, ...]) -> Figures:
    """Send generated and mutated inputs to a daemon, and give others to each parser."""
    random, results = Random(), Results()
    with daemon_maker() as make, tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        daemons = make(*ON_TCP), make(), make()
        targets = _wire_targets(daemons, Path(folder), random, results, stack)
        targets |= _parser_targets(Path(folder), random, results)
        for name, (share, attempt) in targets.items():
            if any(fnmatchcase(name, glob) for glob in only):
                random.seed(f"{seed} {name}")
                started = monotonic()
                try:
                    while results.inputs[name] < share * inputs:
                        attempt()
                except OSError as error:
                    results.fault(f"{name}: the daemon is out of reach", error)
                progress(
                    f"{name}: {results.inputs[name]:,} inputs, {results.accepted[name]:,} accepted,"
                    f" {monotonic() - started:.1f} s"
                )
        stack.close()
        for each in daemons:
            restart_and_verify(each, results)
        graphs = sum(read_everything(each, results) for each in daemons[::2])
        for each in daemons:
            each.stop()
            check_log(each, results)
    return {
        "violations": list(results.faults.values()),
        "inputs": results.inputs.total(),
        "accepted": results.accepted.total(),
        "targets": {
            name: {"inputs": count, "accepted": results.accepted[name]}
            for name, count in results.inputs.items()
        },
        "operations": len(OPERATIONS),
        "methods": len(FUZZED_METHODS),
        "never_succeeded": sorted({*OPERATIONS, *FUZZED_METHODS} - results.succeeded),
        "graphs_read_back": graphs,
    }


def _wire_targets(
    daemons: tuple[Daemon, ...], folder: Path, random: Random, results: Results, stack: ExitStack
) -> dict[str, Target]:
    daemon, moving, behind_gateway = daemons
    caller = stack.enter_context(closing(CallFuzzer(daemon, random, results)))
    mover = stack.enter_context(closing(CallFuzzer(moving, random, results)))
    epistemic = stack.enter_context(closing(EpistemicFuzzer(daemon, random, results)))
    querier = stack.enter_context(closing(QueryFuzzer(daemon, random, results)))
    opener = HandshakeFuzzer(daemon, random, results)
    gateway = GatewayFuzzer(behind_gateway, folder, random, results, stack)
    return {
        "calls": (0.16, caller.calls),
        "cypher": (0.02, querier.queries),
        "HTTP requests": (0.012, gateway.requests),
        "MCP calls": (0.008, gateway.tool_calls),
        "frames": (0.03, caller.frames),
        "cursors": (0.04, caller.cursors),
        "mirrored logs": (0.002, caller.mirrored_logs),
        "moves": (0.018, mover.moves),
        "epistemic requests": (0.08, epistemic.requests),
        "epistemic frames": (0.07, epistemic.frames),
        "handshakes": (0.03, opener.handshakes),
        "epistemic openings": (0.025, opener.epistemic_openings),
        "TLS openings": (0.005, opener.tls_openings),
    }


def _parser_targets(folder: Path, random: Random, results: Results) -> dict[str, Target]:
    parsers = file_parsers(folder) | text_parsers(folder) | folder_parsers(folder)
    for name, parser in parsers.items():
        check_samples(name, parser, results)
    share = _PARSERS_SHARE / sum(parser.weight for parser in parsers.values())
    return {
        name: (share * parser.weight, partial(try_one, name, parser, random, results))
        for name, parser in parsers.items()
    }


if __name__ == "__main__":
    main()
