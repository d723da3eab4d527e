"""python -m reliability.floods"""

from collections.abc import Callable
from fnmatch import fnmatchcase
from itertools import product
from random import Random

import click

from epigraph.server.net.sessions import OPERATOR_SHARES
from epigraph.shared.limits import MAX_AGENT_BUFFER_BYTES, MIB
from tests.support.daemons import Daemon, daemon_maker
from tests.support.doors import ON_TCP, Doors
from tests.support.tiny_client import RemoteError

from ..campaign import Figures, Violation, campaign, progress
from . import bystander, connections, flooder, frames

Flood = Callable[[flooder.Flooder, int], None]

_WORKING_BYTES = 192 * MIB  # a few frames of the largest size, and the allocator's slack

FLOODS: dict[Flood, int] = {
    frames.oversized_frames: 0,
    frames.nested_frames: 0,
    frames.costly_frames: 1,
    frames.trickled_frames: 0,
    connections.silent_strangers: 0,
    connections.churning_strangers: 0,
    connections.one_agents_connections: 1,
    connections.unfinished_frames: 1,
    connections.unanswered_calls: 1,
    connections.unread_replies: 1,
    connections.unfinished_epistemic_frames: OPERATOR_SHARES,
}
"""With how many shares of buffers each may fill."""


@campaign
@click.option("--repeats", default=5, help="Of each bad frame; also the seconds of churning.")
@click.option("--only", multiple=True, default=["*"], help="A glob, such as 'nested* on tcp'.")
@click.option("--patience", default=2.0, help="Seconds for a refusal, or for an honest call.")
def main(seed: int, repeats: int, only: tuple[str, ...], patience: float) -> Figures:
    """Flood daemons by each door, while an honest agent calls and connects."""
    flooder.raise_descriptor_limit()
    results, violations = {}, []
    for (flood, shares), door in product(FLOODS.items(), ("unix", "tcp")):
        name = f"{flood.__name__.replace('_', ' ')} on {door}"
        if any(fnmatchcase(name, glob) for glob in only):
            with daemon_maker() as make:  # a new one, whose memory no earlier flood has raised
                figures, faults = _run(make(*ON_TCP), flood, door, Random(seed), repeats)
            cap = (_WORKING_BYTES + shares * MAX_AGENT_BUFFER_BYTES) // MIB
            if figures["growth_mib"] > cap:
                faults.append(f"the daemon grew past the cap of {cap} MiB")
            faults += [
                f"{key} is {value}"
                for key, value in figures.items()
                if key.startswith("slowest") and value > 1000 * patience
            ]
            results[name] = figures | {"cap_mib": cap}
            violations += [f"{name}: {fault}" for fault in faults]
            progress(f"{name}: {results[name]}")
    return {"violations": violations, "floods": results}


def _run(
    daemon: Daemon, flood: Flood, door: str, random: Random, repeats: int
) -> tuple[Figures, list[str]]:
    with daemon.connect_sync() as admin:
        honest_token, token = map(admin.agents.add, (bystander.AGENT, flooder.AGENT))
    doors, faults = Doors(daemon), []
    # The honest agent's last round comes before the flood's connections close.
    with (
        flooder.Flooder(daemon, doors, door == "tcp", token, random) as greedy,
        bystander.Bystander(daemon, honest_token, doors.tcp_endpoint) as honest,
    ):
        try:
            flood(greedy, repeats)
        except (Violation, RemoteError, OSError, EOFError) as error:
            faults.append(repr(error))
    daemon.stop()
    figures = {
        "refused": greedy.refused,
        "slowest_refusal_ms": round(1000 * greedy.slowest_refusal),
        "honest_rounds": honest.rounds,
        "slowest_honest_call_ms": round(1000 * honest.slowest_call),
        "slowest_honest_connection_ms": round(1000 * honest.slowest_connection),
        "growth_mib": honest.growth // MIB,
    }
    return figures, faults + [f"the honest agent got {failure}" for failure in honest.failures[:3]]


if __name__ == "__main__":
    main()
