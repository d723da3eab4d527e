"""The command that runs the HTTP gateway."""

import click

http = click.Command("http")
