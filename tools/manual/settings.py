"""The page of settings, made from `Settings` and the flags of `epigraph serve`."""

import json

import click
import msgspec

from epigraph.apps.cli import cli
from epigraph.shared.contracts.descriptions import field_descriptions
from epigraph.shared.settings import Settings, variable_name

from .markdown import code, page, prose, table

INTRODUCTION = """
Each setting is a key of `~/.config/epigraph/config.json`. The same name in upper case is its
environment variable, and some settings also have a flag. A flag overrides the variable, and the
variable overrides the file. [Configuring Epigraph](../guides/configuration.md) shows how to change
one, and [its details](details/configuration.md) explain the memory budget and the embedding model.
"""


def render() -> str:
    serve = cli.get_command(click.Context(cli), "serve")
    assert serve
    flags = {option.name: code(option.opts[0]) for option in [*cli.params, *serve.params]}
    descriptions = field_descriptions(Settings)
    rows = [
        (
            code(variable_name(field.name).lower()),
            flags.get(field.name, ""),
            "" if field.default in (None, ()) else code(json.dumps(field.default)),
            prose(descriptions[field.name]),
        )
        for field in msgspec.structs.fields(Settings)
    ]
    return page("Settings", [INTRODUCTION, table(["Key", "Flag", "Default", "Description"], rows)])
