import signal
import tempfile
import time
from pathlib import Path

import click
import uvloop

from ..inputs import Inputs
from ..machine import describe_machine
from ..report import quantity
from . import (
    capacity,
    embedding,
    hooks,
    http,
    intent,
    interfaces,
    mcp,
    postgresql,
    sizes,
    stalls,
    store,
    waiting,
)

SCENARIOS = {
    scenario.__name__: scenario
    for scenario in (
        waiting.commands,
        waiting.contexts,
        embedding.embedded_folder,
        stalls.busy_daemon,
        stalls.large_batches,
        stalls.slow_disk,
        capacity.bus,
        capacity.idle_connections,
        capacity.many_graphs,
        capacity.footprint,
        interfaces.processes,
        interfaces.tls,
        interfaces.engine,
        interfaces.epistemic_client,
        interfaces.channels,
        sizes.large_properties,
        sizes.hub,
        sizes.pagerank_growth,
        sizes.long_history,
        store.overwrites,
        store.lone_overwrites,
        store.rewritten_node,
        store.purges,
        store.write_during_a_purge,
        store.heartbeats,
        intent.large_board,
        intent.expiring_leases,
        intent.projections,
        http.http,
        mcp.mcp,
        hooks.hooks,
        hooks.prompt_hook,
        postgresql.postgresql_writes,
        postgresql.postgresql_failover,
    )
}
SLOW = (
    *(
        "many_graphs",
        "footprint",
        "long_history",
        "prompt_hook",
        "large_board",
        "write_during_a_purge",
    ),
    *("lone_overwrites", "epistemic_client", "postgresql_writes", "postgresql_failover"),
    "pagerank_growth",
)


@click.command(context_settings={"show_default": True})
@click.option("--seed", default=1, help="Decides all inputs.")
@click.option("--scale", type=click.FloatRange(0.001, 100), default=1.0, help="Multiplies sizes.")
@click.option("--quick", is_flag=True, help=f"Leave out {', '.join(SLOW)}.")
@click.argument("scenarios", nargs=-1, type=click.Choice(list(SCENARIOS)))
def main(seed: int, scale: float, quick: bool, scenarios: tuple[str, ...]) -> None:
    """Measure Epigraph's own targets, all or those named, and print which hold."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no daemon is left behind
    machine = describe_machine()
    click.echo(
        f"Seed {seed}, scale {scale:g}; {machine['cores']} cores of {machine['processor']}.\n"
    )
    click.echo("| Measure | Result | Target | Holds |\n|---|---|---|---|")
    for name in scenarios or [name for name in SCENARIOS if not (quick and name in SLOW)]:
        started = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            figures = uvloop.run(SCENARIOS[name](Path(folder), Inputs(seed, scale)))
        click.echo(f"{name} took {time.monotonic() - started:.0f} s", err=True)
        for figure in figures:
            target = "" if figure.target is None else quantity(figure.target, figure.unit)
            verdict = {True: "yes", False: "NO", None: ""}[figure.holds]
            click.echo(
                f"| {figure.title} | {quantity(figure.value, figure.unit)} | {target} | {verdict} |"
            )


if __name__ == "__main__":
    main()
