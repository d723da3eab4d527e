"""Commands."""

import click

secret = click.Command("secret")
