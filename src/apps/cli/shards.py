"""Resharding, and mirrors of a peer's graphs."""

import os
from collections.abc import Iterator
from typing import TextIO

import click

from ...client.api.client import unopened_client
from ...client.api.shards import Resharded, ShardState
from ...shared.errors import InvalidRequest
from .common import BlockingClient, command

PEER_TOKEN = "GRAPH_SERVICE_PEER_TOKEN"


@click.group()
def shards() -> None:
    """See the shards, add some or remove some."""


@command(shards, "shards status", as_operator=True)
def status(client: BlockingClient) -> list[ShardState]:
    """Show each shard, the version of its map, and its part in a move."""
    return client.shards.status()


@command(shards, "shards add west=tcp://10.0.0.3:9100", as_operator=True)
@click.argument("new", metavar="ENDPOINT...", nargs=-1, required=True)
def add(client: BlockingClient, new: tuple[str, ...]) -> Resharded:
    """Add shards, and move to them the graphs that they now own."""
    return client.shards.add(*new)


@command(shards, "shards remove west", as_operator=True)
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def remove(client: BlockingClient, names: tuple[str, ...]) -> Resharded:
    """Move all graphs off shards, and take those out of the map."""
    return client.shards.remove(*names)


@command(shards, "shards resume", as_operator=True)
def resume(client: BlockingClient) -> Resharded:
    """Finish a move that was cut short."""
    return client.shards.resume()


@command(
    None,
    "pull --from tcp://server:9100 --token-file peer.token global:docs --follow",
    as_operator=True,
)
@click.argument("graph")
@click.option("--from", "source", metavar="ENDPOINT", help="The peer that has the graph.")
@click.option(
    "--token-file",
    type=click.File(),
    help=f"Holds a token that the peer issued. By default it is in {PEER_TOKEN}.",
)
@click.option("--follow", is_flag=True, help="Go on pulling, through outages of either side.")
@click.option("--drop", is_flag=True, help="Erase the mirror instead.")
def pull(
    client: BlockingClient,
    graph: str,
    source: str | None,
    token_file: TextIO | None,
    follow: bool,
    drop: bool,
) -> Iterator[dict[str, object]]:
    """Keep a read-only mirror of a peer's graph."""
    if drop:
        if source or follow:
            raise click.UsageError("--drop takes neither --from nor --follow.")
        client.mirrors.drop(graph)
        return
    if not source:
        raise click.UsageError("Missing option '--from'.")
    token = (token_file.read() if token_file else os.environ.get(PEER_TOKEN, "")).strip()
    if not token:
        raise InvalidRequest(f"a token of the peer is needed: give --token-file or {PEER_TOKEN}")
    with unopened_client(endpoints=source, token=token, autostart=False) as peer:
        mirrors = client.mirrors
        for version in mirrors.follow(peer, graph) if follow else [mirrors.pull(peer, graph)]:
            yield {"graph": graph, "version": version}
