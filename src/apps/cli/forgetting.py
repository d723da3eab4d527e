"""Commands."""

import click

forget = click.Command("forget")
