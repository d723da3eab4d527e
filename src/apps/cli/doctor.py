"""Commands."""

import click

doctor = click.Command("doctor")
