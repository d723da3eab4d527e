"""The page of commands, made from the same help that `--help` prints."""

import inspect
from collections.abc import Iterable, Iterator

import click

from epigraph.apps.cli import cli
from epigraph.apps.cli.index import SECTIONS

from .markdown import code, fenced, link, page, prose, table

INTRODUCTION = """
This page has the help of every command. [The command line](../guides/cli.md) explains what they
have in common. Each command also takes these options, unless its entry says otherwise:
"""


class _MarkdownFormatter(click.HelpFormatter):
    """Collects a command's help as blocks of Markdown, without the options that all share."""

    def __init__(self, shared_options: Iterable[str]) -> None:
        super().__init__()
        self.blocks: list[str] = []
        self._shared = [*shared_options]
        self._heading = ""

    def write_usage(self, prog: str, args: str = "", prefix: str | None = None) -> None:
        self.blocks.append(fenced(f"{prog} {args}"))

    def write_heading(self, heading: str) -> None:
        self._heading = heading

    def write_text(self, text: str) -> None:
        for paragraph in inspect.cleandoc(text).split("\n\n"):
            # Click keeps the lines of a paragraph that starts with \b.
            kept = paragraph.removeprefix("\b\n")
            if kept.startswith("Example: "):
                self.blocks += ["Example:", fenced(kept.removeprefix("Example: "), "sh")]
            else:
                self.blocks.append(prose(paragraph.strip()) if kept == paragraph else fenced(kept))

    def write_dl(self, rows: Iterable[tuple[str, str]], *layout: int, **more: int) -> None:
        if self._heading == "Commands":  # each has its own entry, right below
            return
        given = {term: text for term, text in rows if term != "--help"}
        own = [
            (code(term), prose(text)) for term, text in given.items() if term not in self._shared
        ]
        self.blocks.append(table([self._heading.removesuffix("s"), "Description"], own))
        self._shared = [term for term in self._shared if term not in given]

    @property
    def lacking(self) -> list[str]:
        """The shared options that the command does not take."""
        return [term.split()[0] for term in self._shared]


def render() -> str:
    root = click.Context(cli, info_name="epigraph")
    records = (option.get_help_record(root) for option in cli.params if option.name != "version")
    shared = dict(filter(None, records))
    blocks = [
        INTRODUCTION,
        table(["Option", "Description"], [(code(term), text) for term, text in shared.items()]),
    ]
    for title, listed in SECTIONS.items():
        rows = [(link(f"epigraph {name}"), it.summary) for name, it in listed.items()]
        blocks += [f"## {title}", table(["Command", "Description"], rows)]
        for name in listed:
            blocks += _entries(cli, root, name, shared)
    return page("Commands", blocks)


def _entries(
    group: click.Group, parent: click.Context, name: str, shared: dict[str, str]
) -> Iterator[str]:
    """Yields the blocks of a command's entry, and those of its subcommands."""
    command = group.get_command(parent, name)
    if command is None or command.hidden:
        return
    context = click.Context(command, parent, name)
    yield f"{'###' if group is cli else '####'} {context.command_path}"
    formatter = _MarkdownFormatter(shared)
    command.format_help(context, formatter)
    yield from formatter.blocks
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from _entries(command, context, child, shared)
    elif formatter.lacking:
        yield f"It does not take {', '.join(map(code, formatter.lacking))}."
