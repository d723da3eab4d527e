"""Lets a command leave out its GRAPH argument inside a project that `epigraph setup` made.

GRAPH comes first, so the words alone must show whether it was left out. Usually their number does.
Where the last arguments are optional it may not, and then the first word is taken for a graph if
there is a graph of that name.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...shared.errors import InvalidRequest
from ...shared.names import Kind, parse_graph_name

if TYPE_CHECKING:
    from ..hosts.project import Project

_FREE_TEXT = {"text", "messages"}


def current_project() -> "Project | None":
    from ..hosts.project import Project

    return Project.find(Path.cwd())


def starts_with_graph(command: click.Command) -> bool:
    """Returns whether a command's first argument is a required GRAPH."""
    first = next(iter(_arguments(command)), None)
    return bool(first and first.name == "graph" and first.required)


def default_graph(
    command: click.Command, parsed: Mapping[str, object], exists: Callable[[str], bool]
) -> str | None:
    """Returns the project's graph if a command line leaves GRAPH out, and otherwise None.

    `parsed` has the words that click gave to each parameter, on the assumption that GRAPH is there.
    """
    arguments = _arguments(command)
    given = [word for argument in arguments for word in _words_of(parsed.get(str(argument.name)))]
    if (given and _has_prefix(given[0])) or not (project := current_project()):
        return None
    after_graph = arguments[1].type if len(arguments) > 1 else None
    if isinstance(after_graph, click.Choice):  # as in `intent add task ...`
        is_choice = [word.lower() in after_graph.choices for word in given[:2]]
        if is_choice == [True, False]:
            return project.board
    if arguments[-1].name == "properties":
        arguments.pop()
        while given and ("=" in given[-1] or given[-1].startswith("{") or given[-1] == "-"):
            given.pop()
    if len(given) < sum(argument.required for argument in arguments):
        return project.board
    if len(given) >= len(arguments) and arguments[-1].nargs == 1:
        return None
    # A query or a conversation may be the first write of a new graph.
    if arguments[-1].name in _FREE_TEXT and len(given[0].split()) == 1:
        return None
    return None if exists(given[0]) else project.board


def _arguments(command: click.Command) -> list[click.Argument]:
    return [parameter for parameter in command.params if isinstance(parameter, click.Argument)]


def _words_of(value: object) -> list[str]:
    return [value] if isinstance(value, str) else [*value] if isinstance(value, tuple) else []


def _has_prefix(word: str) -> bool:
    """Returns whether a word can only be a graph's name, as `team:shop` is."""
    try:
        return parse_graph_name(word).kind is not Kind.OTHER
    except InvalidRequest:
        return False
