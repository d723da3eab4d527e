"""python -m reliability.floods"""

from collections.abc import Callable
from fnmatch import fnmatchcase
from itertools import product
from random import Random

import click

from epigraph.server.net.open_connections import OPERATOR_SHARES
from epigraph.shared.limits import MAX_AGENT_BUFFER_BYTES, MIB
from tests.support.daemons import Daemon, daemon_maker
from tests.support.tiny_client import RemoteError
from tests.support.transports import ON_TCP, Transports

from ..campaign import Figures, Violation, campaign, progress
from . import connections, flooder, frames, probe

Flood = Callable[[flooder.Flooder, int], None]

_WORKING_BYTES = 192 * MIB  # a few frames of the largest size, and the allocator's slack

FLOODS: dict[Flood, int] = {
    frames.oversized_frames: 0,
    frames.nested_frames: 0,
    frames.costly_frames: 1,
    frames.trickled_frames: 0,
    connections.silent_connections: 0,
    connections.churning_connections: 0,
    connections.too_many_connections: 1,
    connections.unfinished_frames: 1,
    connections.unanswered_calls: 1,
    connections.unread_replies: 1,
    connections.unfinished_epistemic_frames: OPERATOR_SHARES,
}
"""By flood, how many agents' buffer allowances it may fill."""


@campaign
@click.option("--repeats", default=5, help="Of each bad frame; also the seconds of churning.")
@click.option("--only", multiple=True, default=["*"], help="A glob, such as 'nested* on tcp'.")
@click.option("--max-wait", default=2.0, help="Seconds for a refusal, or for an honest call.")
def main(seed: int, repeats: int, only: tuple[str, ...], max_wait: float) -> Figures:
    """Flood daemons on each transport, while an honest agent calls and connects."""
    flooder.raise_descriptor_limit()
    results, violations = {}, []
    for (flood, shares), transport in product(FLOODS.items(), ("unix", "tcp")):
        name = f"{flood.__name__.replace('_', ' ')} on {transport}"
        if any(fnmatchcase(name, glob) for glob in only):
            with daemon_maker() as make:  # a new one, whose memory no earlier flood has raised
                figures, faults = _run(make(*ON_TCP), flood, transport, Random(seed), repeats)
            cap = (_WORKING_BYTES + shares * MAX_AGENT_BUFFER_BYTES) // MIB
            if figures["growth_mib"] > cap:
                faults.append(f"the daemon grew past the cap of {cap} MiB")
            faults += [
                f"{key} is {value}"
                for key, value in figures.items()
                if key.startswith("slowest") and value > 1000 * max_wait
            ]
            results[name] = figures | {"cap_mib": cap}
            violations += [f"{name}: {fault}" for fault in faults]
            progress(f"{name}: {results[name]}")
    return {"violations": violations, "floods": results}


def _run(
    daemon: Daemon, flood: Flood, transport: str, random: Random, repeats: int
) -> tuple[Figures, list[str]]:
    with daemon.connect_sync() as admin:
        honest_token, token = map(admin.agents.add, (probe.AGENT, flooder.AGENT))
    transports, faults = Transports(daemon), []
    # The honest agent's last round comes before the flood's connections close.
    with (
        flooder.Flooder(daemon, transports, transport == "tcp", token, random) as sender,
        probe.Probe(daemon, honest_token, transports.tcp_endpoint) as honest,
    ):
        try:
            flood(sender, repeats)
        except (Violation, RemoteError, OSError, EOFError) as error:
            faults.append(repr(error))
    daemon.stop()
    figures = {
        "refused": sender.refused,
        "slowest_refusal_ms": round(1000 * sender.slowest_refusal),
        "honest_rounds": honest.rounds,
        "slowest_honest_call_ms": round(1000 * honest.slowest_call),
        "slowest_honest_connection_ms": round(1000 * honest.slowest_connection),
        "growth_mib": honest.growth // MIB,
    }
    return figures, faults + [f"the honest agent got {failure}" for failure in honest.failures[:3]]


if __name__ == "__main__":
    main()
