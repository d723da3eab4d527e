"""Every command of the CLI that calls a daemon about graphs, run in this process."""

import os
import re
import signal
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from threading import Timer, get_ident
from typing import Any
from unittest.mock import patch

import click
from click.testing import CliRunner

from epigraph.apps.cli import cli, common
from tests.support.stores import contents

from .arguments import ArgumentMaker
from .private_data import DOCUMENT, FOLLOW_SECS, LAST_TOPIC, OWNER, Canaries
from .protocols import Outputs

# These manage the machine, work on files alone, or would reach a peer or a model.
# `conversations` needs a project, so `projects.py` calls it. `call` only passes an operation on,
# and `protocols.py` tries each of those, so two are enough here.
_OTHERS = re.compile(
    r"(serve|stop|verify|workspace|http|console|mcp|setup|contracts|import|shards|pull|backup"
    r"|restore(?!-)|migrate|conversations|service|doctor|secret|intent audit|memory import"
    r"|taxonomy (pull|review|import|teach)|call (?!node\.(get|list)$)\w+)\b"
)
_WRITES = re.compile(
    r"\b(add|update|remove|clear|delete|grant|revoke|close|leave|invite|direct|group|send|publish"
    r"|compact|revert|supersede|purge|forget|claim|complete|deprecate|approve|reject|merge|init|tag"
    r"|configure|ack|remember|correct|retract|learn|ingest|retention|join|release|take-back|deny"
    r"|hand-over|note|link|unlink|heartbeat|report|verify|set-status|erase"
    r"|reopen|restore|ask)\b"
)
_ENDLESS = ("graphs follow", "channels follow", "bus subscribe")
_FILES = {"file": "graph.jsonl", "folder": "folder"}


def command_line(private: Canaries, agent: str, makers: list[ArgumentMaker]) -> Outputs:
    settings = {
        "GRAPH_SERVICE_ENDPOINTS": private.daemon.endpoint,
        "GRAPH_SERVICE_TOKEN": private.tokens[agent],
        "EPISTEMIC_GRAPH_AUTOSTART": "0",
    }
    with patch.dict(os.environ, settings):
        for name, command in _commands(cli, ""):
            if _OTHERS.match(name) or (agent == OWNER and _WRITES.search(name)):
                continue
            for maker in makers:
                if name not in _ENDLESS:
                    yield name, *_run([*name.split(), *_arguments(command, maker.at(name))])
                elif maker.graph in private.graphs[:-1]:
                    graph = [] if name.startswith("bus") else [maker.graph]
                    yield name, *_follow(private, [*name.split(), *graph, "--after", "0"])


def _commands(group: click.Group, prefix: str) -> Iterator[tuple[str, click.Command]]:
    for name in group.list_commands(None):
        if _OTHERS.match(prefix + name):
            continue
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from _commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def _arguments(command: click.Command, maker: ArgumentMaker) -> Iterator[str]:
    yield from maker.choose([["--json"], []])
    for parameter in command.params:
        name, is_option = parameter.name, isinstance(parameter, click.Option)
        if not parameter.expose_value or not (parameter.required or maker.gives(name)):
            continue
        if is_option and parameter.is_flag:
            continue
        if isinstance(parameter.type, click.Choice):
            value = maker.choose(list(parameter.type.choices))
        else:
            kind = int if isinstance(parameter.type, click.types.IntParamType) else object
            value = _FILES.get(name, maker.word(name, kind))
        yield from [parameter.opts[0]] * is_option + [str(1 if value is None else value)]


def _run(arguments: list[str]) -> tuple[object, bool]:
    """What it prints, raises or writes to files, and whether it succeeded."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path(DOCUMENT).write_text("A document.")
        done = CliRunner().invoke(cli, arguments)
        files = [contents(path) for path in Path().rglob("*")]
    succeeded = done.exit_code == 0 or done.output.endswith("Aborted!\n")
    return (done.exception, done.output, files), succeeded


def _follow(private: Canaries, arguments: list[str]) -> tuple[object, bool]:
    """Interrupt the command, as Ctrl-C does, at a canary or at the bus's last message.

    Each private feed holds a canary. If it has lost that, the command is interrupted in the end.
    """
    show_line = common.show_line

    def show_and_stop(item: Any, as_json: bool) -> None:
        show_line(item, as_json)
        if private.found_in(item) or LAST_TOPIC in repr(item):
            raise KeyboardInterrupt

    timer = Timer(FOLLOW_SECS, signal.pthread_kill, [get_ident(), signal.SIGINT])
    timer.start()
    try:
        with patch.object(common, "show_line", show_and_stop):
            return _run(arguments)
    finally:
        timer.cancel()
