"""`epigraph taxonomy`: sort messages into a tree of intents."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import click

from ...client.search.hits import DEFAULT_HITS
from ...shared.contracts.taxonomy_records import Approval, TaxonomyNode, TaxonomySetup
from ...shared.errors import InvalidRequest
from ...shared.limits import MAX_CLASSIFIED_CHARS
from . import taxonomy_exchange, taxonomy_review  # noqa: F401  (they add their commands)
from .common import wants_json
from .output import plain
from .search import shown_hits
from .taxonomy_group import Handle, all_of, given, model_options, taxonomy_command, with_model
from .taxonomy_group import taxonomy as taxonomy


def _parties(context: click.Context, option: click.Parameter, text: str | None) -> object:
    return None if text is None else text.replace(",", " ").split()


_policy_options = all_of(
    click.option("--approval", type=click.Choice(get_args(Approval)), help="What needs no review."),
    click.option("--confidence", type=float, help="A model's confidence that approves; 1 is off."),
    click.option("--precision", type=float, help="The similarity cache's aim; 1 turns it off."),
    click.option("--graph-weight", type=float, help="Of ancestry, in a search."),
    click.option("--bm25-weight", type=float, help="Of keywords, in a search."),
    click.option("--open-to", callback=_parties, help="Who may classify: agent:ID,team:NAME or *."),
    click.option("--reviewers", callback=_parties, help="Which readers may review, likewise."),
)


def _setup(setup: TaxonomySetup) -> object:
    levels = [level.id for level in setup.schema.levels]
    return setup if wants_json() else {"levels": levels, **plain(setup.policy)}


@taxonomy_command("init --schema five-level --approval strict")
@click.option(
    "--schema", default="two-level", show_default=True, help="Or five-level, or a schema.json."
)
@_policy_options
def init(handle: Handle, schema: str, **policy: Any) -> object:
    """Give a graph a taxonomy."""
    return _setup(handle.init(schema, **given(policy)))


@taxonomy_command("configure --reviewers agent:curator")
@_policy_options
def configure(handle: Handle, **policy: Any) -> object:
    """Show the policy, or change parts of it."""
    return _setup(handle.configure(**given(policy)))


@taxonomy_command("classify 'ship it to staging' --channel slack")
@click.argument("text")
@click.option("--channel", help="Where it came from.")
@click.option("--sender", help="Who sent it.")
@click.option("--no-model", is_flag=True, help="Use only the caches and keywords.")
@model_options
def classify(
    handle: Handle, text: str, channel: str | None, sender: str | None, no_model: bool, **model: Any
) -> object:
    """Find a message's path. A lone - reads the message from stdin."""
    if text == "-":
        with click.open_file("-", encoding="utf-8-sig", errors="replace") as stdin:
            text = stdin.read(MAX_CLASSIFIED_CHARS + 1)  # enough for it to be refused
    handle = with_model(handle, **model)
    found = handle.classify(text, channel=channel, sender=sender, ask_model=not no_model)
    return found if wants_json() else plain(found) | {"path": "/".join(found.path) or None}


@taxonomy_command("teach examples.csv")
@click.argument(
    "file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option(
    "--example", "examples", nargs=2, multiple=True, metavar="TEXT PATH", help="Just this."
)
def teach(handle: Handle, file: Path | None, examples: tuple[tuple[str, str], ...]) -> object:
    """Approve labelled examples: a .csv with the columns text and path, a .json or a .jsonl."""
    if bool(file) == bool(examples):
        raise InvalidRequest("give either a file or --example TEXT PATH")
    return {"taught": handle.teach(file or examples)}


@taxonomy_command("tree")
def tree(handle: Handle) -> object:
    """Show the nodes."""
    if wants_json():
        return handle.nodes()
    children = defaultdict(list)
    for node in sorted(handle.nodes(), key=lambda node: node.id):
        children[node.parent_id].append(node)
    return [*_branches(children, None, "")]


def _branches(
    children: dict[str | None, list[TaxonomyNode]], id: str | None, indent: str
) -> Iterator[str]:
    for node in children.get(id, ()):
        axes = ", ".join(f"{name}: {it}" for name, it in node.axes.items() if it != node.id)
        yield f"{indent}{node.id} ({node.level})  {axes}".rstrip()
        yield from _branches(children, node.id, indent + "  ")


@taxonomy_command("merge repair.bug fix.bug")
@click.argument("source")
@click.argument("target")
def merge(handle: Handle, source: str, target: str) -> object:
    """Fold a node into another of its level, with its messages, children and tags."""
    return {"merged": source, "into": target, "tags": handle.merge(source, target)}


@taxonomy_command("remove draft.post")
@click.argument("id")
def remove(handle: Handle, id: str) -> object:
    """Remove a node and all below it, and clear what points at them."""
    return {"removed": id, "tags": handle.remove(id)}


@taxonomy_command("tag team:core runbook ops/deploy.staging")
@click.argument("node_graph")
@click.argument("id")
@click.argument("path")
def tag(handle: Handle, node_graph: str, id: str, path: str) -> object:
    """Tag a node of any graph with a path. A lone - takes its tag away."""
    return handle.tag(node_graph, id, None if path == "-" else path)


@taxonomy_command("search 'release checklist' --path ops/deploy.staging")
@click.argument("query")
@click.option("--path", help="By default, the query's own, from the caches.")
@click.option("--in", "graphs", metavar="GRAPH", multiple=True, help="By default, every graph.")
@click.option("-k", "--limit", "k", default=DEFAULT_HITS, show_default=True, help="How many hits.")
def search(handle: Handle, graphs: tuple[str, ...], **arguments: Any) -> object:
    """Search, and prefer the nodes that are tagged near a path."""
    return shown_hits(handle.search(graphs=graphs or None, **arguments))
