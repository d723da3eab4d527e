"""Commands that move graphs in and out of files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ...client.api.transfer import Imported
from ...client.formats import FORMATS, checkpoint_graphs
from ...shared.errors import EpigraphError, InvalidRequest, ShardUnavailable
from .common import BlockingClient, cause_option, command, graph_argument, reporting, require_graph
from .options import Command, wants_json
from .output import show, show_error


def _format_option(names: list[str]) -> Callable[[Command], Command]:
    choices = click.Choice(names, case_sensitive=False)
    return click.option("--format", type=choices, help="By default, the file decides.")


@command(None, "import team:core core.nodes.csv core.edges.csv", "import")
@click.argument("arguments", nargs=-1, metavar="GRAPH FILE...")
@_format_option(list(FORMATS))
@click.option("--replace", is_flag=True, help="Keep nothing else in the graph.")
@click.option("--from", "source_graph", metavar="NAME", help="The graph's name in a checkpoint.")
@click.option(
    "--all",
    "folder",
    metavar="FOLDER",
    type=click.Path(path_type=Path),
    help="Import every graph of an epistemic-graph checkpoint, in place of GRAPH FILE.",
)
@cause_option
def import_(
    client: BlockingClient, arguments: tuple[str, ...], folder: Path | None, **options: Any
) -> object:
    """Add files' nodes and edges to a graph, all or nothing."""
    if folder is None:
        if len(arguments) < 2:
            raise click.UsageError("Give a graph and at least one file, or --all FOLDER.")
        graph, *files = arguments
        return _import(client, graph, *files, **options)
    if arguments or options["source_graph"] or options["format"]:
        raise click.UsageError("--all takes no GRAPH, FILE, --from or --format.")
    return _import_all(client, folder, **options)


@command(None, "export team:core core.epigraph", project_default=True)
@graph_argument
@click.argument("file")
@_format_option([name for name, format in FORMATS.items() if format.write])
def export(client: BlockingClient, graph: str, file: str, format: str | None) -> object:
    """Write a graph to a file."""
    require_graph(client, graph)
    with reporting(f"Exporting {graph}") as callbacks:
        return client.graph(graph).export_file(file, format=format, **callbacks)


def _import(client: BlockingClient, graph: str, *files: str | Path, **options: Any) -> Imported:
    with reporting(f"Importing {graph}") as callbacks:
        return client.graph(graph).import_file(*files, **options, **callbacks)


def _import_all(client: BlockingClient, folder: Path, **options: Any) -> list[Imported]:
    """Import every graph of a checkpoint folder. One graph's failure does not stop the others."""
    graphs = sorted(checkpoint_graphs(folder))
    imported = []
    for graph in graphs:
        try:
            imported.append(_import(client, graph, folder, **options))
        except ShardUnavailable:
            raise
        except EpigraphError as error:
            show_error(error.code, f"graph {graph!r}: {error}", wants_json())
    if failed := len(graphs) - len(imported):
        show(imported, wants_json())
        raise InvalidRequest(f"{failed} of {len(graphs)} graphs were not imported")
    return imported
