"""Commands."""

import click

shards = click.Command("shards")
pull = click.Command("pull")
