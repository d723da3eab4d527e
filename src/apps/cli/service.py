"""Commands."""

import click

service = click.Command("service")
