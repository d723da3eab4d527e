"""Commands that run, watch and stop a daemon."""

import fcntl
from contextlib import suppress
from pathlib import Path

import click

from ...shared.folders import LOCK_FILE
from ...shared.settings import load_settings
from .common import BlockingClient, command, given_options, place_options, wants_json
from .output import plain


@click.command(epilog="\b\nExample: epigraph serve --tcp-addr 127.0.0.1:9100")
@place_options
@click.option("--tcp-addr", metavar="HOST:PORT", help="Listen on TCP too, with TLS.")
@click.option("--checkpoint-interval", metavar="SECONDS", help="Default 300; 0 for never.")
@click.option("--detach", is_flag=True, help="Go to the background once listening.")
def serve(tcp_addr: str | None, checkpoint_interval: str | None, detach: bool) -> None:
    """Run a daemon."""
    import logging

    from ...server.detaching import LOG_FORMAT, serve_detached

    settings = load_settings(
        **given_options(), tcp_addr=tcp_addr, checkpoint_secs=checkpoint_interval
    )
    if detach:
        serve_detached(settings)
    else:
        from ...server.daemon import serve

        logging.basicConfig(level=logging.INFO, format=LOG_FORMAT)
        serve(settings)


@command(None, "status --json", autostart=False)
def status(client: BlockingClient) -> object:
    """Show each daemon's health. Starts none."""
    shards = []
    for name, shard in client.status().items():
        fields = plain(shard)
        usage = fields.pop("usage") or {}
        shards.append({"shard": name, **fields, **usage})
    return shards if wants_json() or len(shards) > 1 else shards[0]


@command(None, "stop", autostart=False)
def stop(client: BlockingClient) -> None:
    """Stop the daemons cleanly, and wait for those on this machine."""
    shards = client.status().values()
    client.shutdown()
    for shard in shards:
        lock_file = Path(shard.usage.data_folder if shard.usage else "", LOCK_FILE)
        with suppress(OSError), lock_file.open() as lock:
            if lock.read().strip() == str(shard.pid):
                fcntl.flock(lock, fcntl.LOCK_SH)


@command(None, "checkpoint", autostart=False)
def checkpoint(client: BlockingClient) -> object:
    """Checkpoint the graphs that have changed, to shorten the next start."""
    return {"graphs": client.checkpoint()}
