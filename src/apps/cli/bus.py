"""Commands for the bus."""

import click

from ...shared.properties import Properties
from .common import BlockingClient, command, properties_argument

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
