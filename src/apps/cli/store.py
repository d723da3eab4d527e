"""Commands."""

import click

backup = click.Command("backup")
restore = click.Command("restore")
migrate = click.Command("migrate")
