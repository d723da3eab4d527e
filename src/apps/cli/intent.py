"""Commands for the intent graph."""

import click

intent = click.Group("intent")
