"""Commands that run, watch and stop a daemon."""

import fcntl
from contextlib import suppress
from pathlib import Path

import click

from ...shared.contracts.service import Status
from ...shared.errors import InvalidRequest, ShardUnavailable, StorageError
from ...shared.folders import LOCK_FILE
from ...shared.settings import load_settings
from .common import BlockingClient, command
from .options import common_options, daemon_options, given_options, wants_json
from .output import plain, show


def _refuse_decay(context: click.Context, option: click.Parameter, seconds: float) -> None:
    if seconds:
        raise InvalidRequest(
            "Epigraph runs no periodic decay sweep: leave out --decay-interval and"
            f" {option.envvar}, and have a client call DecaySweep on a timer"
        )


@click.command(epilog="\b\nExample: epigraph serve --tcp-addr 127.0.0.1:9100")
@daemon_options
@click.option(
    "--tcp-addr",
    metavar="HOST:PORT",
    help="Listen on TCP too, with TLS. The host `tailscale` is this machine's tailnet address.",
)
@click.option("--metrics-addr", metavar="HOST:PORT", help="Serve Prometheus metrics over HTTP.")
@click.option("--secret-file", metavar="FILE", help="Read the secret from this file.")
@click.option(
    "--checkpoint-interval", "checkpoint_secs", metavar="SECONDS", help="Default 300; 0 for never."
)
@click.option(
    "--auth-secret",
    metavar="SECRET",
    help="Other users can see a flag, so prefer GRAPH_SERVICE_AUTH_SECRET.",
)
@click.option(
    "--persist-on-shutdown",
    is_flag=True,
    default=None,
    help="Checkpoint when stopping, as by default.",
)
@click.option(
    "--epistemic-clients",
    type=click.Choice(["none", "local", "anywhere"]),
    help="Where epistemic-graph's clients may connect from. Default local: the Unix socket, as this"
    " user. Over TCP their traffic is in the clear, and whoever sees it can act as the operator.",
)
# The rest of epistemic-graph's command line. The last two matter only with an interval.
@click.option(
    "--decay-interval",
    type=float,
    envvar="GRAPH_SERVICE_DECAY_INTERVAL",
    callback=_refuse_decay,
    hidden=True,
    expose_value=False,
)
@click.option("--decay-half-life", hidden=True, expose_value=False)
@click.option("--decay-floor", hidden=True, expose_value=False)
@click.option("--detach", is_flag=True, help="Go to the background once listening.")
def serve(detach: bool, **flags: object) -> None:
    """Run a daemon."""
    import gc
    import logging

    if flags["auth_secret"] == "":
        raise InvalidRequest(
            "Epigraph has no unauthenticated mode: give --auth-secret a value, or leave it out"
        )
    settings = load_settings(**given_options(), **flags)
    gc.disable()  # imports leave little garbage, so the daemon turns it on after them
    if detach:
        from ...server.process.detaching import serve_detached

        serve_detached(settings)
    else:
        from ...server.process.daemon import serve

        serve(settings, logging.StreamHandler())


@command(None, "status --json", autostart=False, as_operator=True)
def status(client: BlockingClient) -> None:
    """Show each daemon's health, and fail if one cannot write. Starts none."""
    shards = []
    for name, shard in client.status().items():
        fields = plain(shard)
        usage = fields.pop("usage") or {}
        shards.append({"shard": name, **fields, **usage})
    show(shards if wants_json() or len(shards) > 1 else shards[0], wants_json())
    if failing := [shard["shard"] for shard in shards if shard["health"] == "failing"]:
        raise StorageError(f"{', '.join(failing)} cannot write: run `epigraph doctor`")


@click.command(epilog="\b\nExample: epigraph stop")
@common_options
def stop() -> None:
    """Stop the daemons cleanly, and wait for those on this machine.

    With --persist-dir or --socket-path it stops that daemon alone, and not the configured shards.
    """
    from ...client.api.client import client_of_any_release

    options = given_options()
    if "persist_dir" in options:
        options.setdefault("endpoints", ())
    with client_of_any_release(**options, autostart=False) as client:
        shards = {}
        with suppress(ShardUnavailable):  # the others are still stopped, and then it is named
            shards = client.status()
        client.shutdown()
    for shard in shards.values():
        wait_for_exit(shard)


def wait_for_exit(shard: Status) -> None:
    """Returns at once if the daemon is on another machine."""
    lock_file = Path(shard.usage.data_folder if shard.usage else "", LOCK_FILE)
    with suppress(OSError), lock_file.open() as lock:
        if lock.read().strip() == str(shard.pid):
            fcntl.flock(lock, fcntl.LOCK_SH)


@command(None, "checkpoint", autostart=False, as_operator=True)
def checkpoint(client: BlockingClient) -> object:
    """Checkpoint the graphs that have changed, to shorten the next start."""
    return {"graphs": client.checkpoint()}
