"""Commands for the bus."""

import click

from ...shared.properties import Properties
from .common import BlockingClient, cause_option, command, properties_argument

bus = click.Group("bus", help="Publish and subscribe by topic.")


@command(bus, "bus publish builds.done commit=4f2a")
@click.argument("topic")
@properties_argument
def publish(client: BlockingClient, topic: str, properties: Properties) -> object:
    """Send a message to a topic's subscribers."""
    return {"version": client.bus.publish(topic, properties)}


@command(bus, "bus subscribe 'builds.*'")
@click.argument("topic", default="*")
@click.option("--after", type=int, metavar="VERSION", help="By default, from now on.")
def subscribe(client: BlockingClient, topic: str, after: int | None) -> object:
    """Print messages as they come."""
    return client.bus.subscribe(topic, after=after)


@command(bus, "bus purge 17 --cause 'held a password'")
@click.argument("version", type=int, required=False)
@click.option("--all", "everything", is_flag=True, help="Every message.")
@cause_option
def purge(
    client: BlockingClient, version: int | None, everything: bool, cause: str | None
) -> object:
    """Erase a message, or all of them, from every file. This cannot be undone."""
    if everything == (version is not None):
        raise click.UsageError("Give either a message's version or --all.")
    if version is None:
        return client.bus.purge_all(cause=cause)
    return client.bus.purge(version, cause=cause)
