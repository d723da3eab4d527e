"""Commands that are built from an operation's declaration."""

import json

import click
import pytest

from epigraph.apps.cli import cli
from epigraph.apps.cli.index import COMMANDS
from epigraph.shared.contracts.descriptions import field_descriptions
from epigraph.shared.contracts.forgetting import Decay


def result(run, *words):
    status, output, errors = run(*words, "--json")
    assert (status, errors) == (0, "")
    return json.loads(output)


def test_each_kind_of_field_is_read_from_the_command_line(run):
    edits = [{"op": "node", "id": id, "properties": {"n": n}} for n, id in enumerate("abc")]
    assert result(run, "call", "batch.apply", "g", json.dumps(edits), "--cause", "load")["changed"]
    result(run, "call", "edge.add", "g", "a", "b", "type=uses")
    assert result(run, "call", "node.degree", "g", "a", "--direction", "OUT") == 1
    assert result(run, "call", "node.degree", "g", "a", "--direction", "in") == 0
    either = "--type", "uses", "--type", "owns"
    assert result(run, "call", "node.degree", "g", "a", *either) == 1
    assert result(run, "call", "node.has", "g", "z") is False
    found = result(run, "call", "node.read_many", "g", "c", "z")
    assert [node and node["properties"] for node in found] == [{"n": 2}, None]
    page = result(run, "call", "node.list", "g", "--where", '{"n": {"$gt": 0}}', "--limit", "1")
    assert [node["id"] for node in page["items"]] == ["b"]
    page = result(run, "call", "node.scan", "g", "--descending")
    assert [node["id"] for node in page["items"]] == ["c", "b", "a"]
    fact = result(run, "call", "fact.remember", "g", "Moved", "--about", "Dana", "--at", "2024-05")
    assert (fact["fact"]["about"], fact["fact"]["at"][:6]) == (["Dana"], "2024-0")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["batch.apply", "g", "[{}]"], "bad edits: the required field `op` is missing"),
        (["batch.apply", "g", ""], "is not JSON"),
        (["node.list", "g", "--where", "n=1"], "where takes JSON"),
        (["node.list", "g", "--where", "[1]"], "must be an object, not a list"),
        (["node.list", "g", "--limit", "0"], "`limit` must be >= 1"),
        (["graph.create", "g", "--cause", "x" * 2000], "`cause` is too long: the limit is 1024"),
        (["history.purge", "g"], "No such command"),
        (["shard.freeze"], "No such command"),
    ],
)
def test_a_bad_call_is_refused_in_plain_words(run, words, message):
    status, output, errors = run("call", *words)
    assert (status > 0, output) == (True, "")
    assert message in errors


def without_help(command, path):
    context = click.Context(command)
    command.get_help(context)  # which fills in the descriptions of an operation's fields
    if not command.help:
        yield path
    for option in command.params:
        if isinstance(option, click.Option) and not (option.help or option.hidden):
            yield f"{path} {option.opts[0]}"
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from without_help(command.get_command(context, name), f"{path} {name}")


def test_every_command_and_option_has_help():
    assert list(without_help(cli, "epigraph")) == []


def test_help_shows_the_descriptions_of_the_declaration(run):
    shown = " ".join(run("forget", "decay", "--help")[1].split())
    for field in ("graph", "cause"):
        assert field_descriptions(Decay)[field] in shown


def test_every_listed_command_exists():
    context = click.Context(cli)
    assert [cli.get_command(context, name).name for name in COMMANDS] == list(COMMANDS)
