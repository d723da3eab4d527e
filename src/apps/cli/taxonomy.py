"""`epigraph taxonomy`: sort messages into a tree of intents."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path
from typing import Any, TextIO, get_args
from urllib.parse import quote

import click
from msgspec.structs import replace

from ...client.api.client import connect_sync
from ...client.api.modes import Blocking
from ...client.chat import LanguageModel
from ...client.taxonomy.consulting import Decision
from ...client.taxonomy.contents import Synced
from ...client.taxonomy.handle import Taxonomy
from ...shared.contracts.taxonomy_records import (
    DEFAULT_GRAPH,
    MAX_CLASSIFIED_CHARS,
    Approval,
    PendingClassification,
    ReviewStatus,
    TaxonomyNode,
    TaxonomySetup,
)
from ...shared.errors import InvalidRequest
from ...shared.limits import DEFAULT_HITS
from ...shared.settings import load_settings
from .common import BlockingClient, command
from .options import common_options, wants_json
from .output import plain, safe, show, to_json
from .search import show_notes, shown_hits
from .shards import PEER_TOKEN

Handle = Taxonomy[Blocking]
Function = Callable[..., object]


@click.group(epilog="Example: epigraph taxonomy classify 'ship it to staging'")
@common_options
def taxonomy() -> None:
    """Sort messages into a tree of intents, with few model calls."""


def taxonomy_command(example: str, name: str | None = None) -> Callable[[Function], click.Command]:
    """Makes a command of a function that takes the taxonomy that `--graph` names."""

    def decorate(function: Function) -> click.Command:
        @wraps(function)
        def run(client: BlockingClient, /, graph: str, **arguments: Any) -> object:
            return function(client.taxonomy(graph), **arguments)

        option = click.option(
            "--graph", default=DEFAULT_GRAPH, show_default=True, help="The taxonomy's graph."
        )
        return command(taxonomy, f"taxonomy {example}", name)(option(run))

    return decorate


def all_of(*options: Callable[[Function], Function]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


model_options = all_of(
    click.option("--model-url", metavar="URL", help="An OpenAI-compatible endpoint."),
    click.option("--model", metavar="NAME", help="The model to ask there."),
    click.option("--model-command", metavar="COMMAND", help="A program to ask instead."),
    click.option("--timeout", type=float, metavar="SECONDS", help="Its time limit; 60 at most."),
)


def with_model(
    handle: Handle,
    model_url: str | None,
    model: str | None,
    model_command: str | None,
    timeout: float | None,
) -> Handle:
    settings = load_settings(chat_model=model, chat_model_secs=timeout)
    if model_url or model_command:
        settings = replace(settings, chat_model_url=model_url, chat_model_command=model_command)
    handle.model = LanguageModel.from_settings(settings)
    return handle


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _parties(context: click.Context, option: click.Parameter, text: str | None) -> object:
    return None if text is None else text.replace(",", " ").split()


_policy_options = all_of(
    click.option("--approval", type=click.Choice(get_args(Approval)), help="What needs no review."),
    click.option("--confidence", type=float, help="A model's confidence that approves; 1 is off."),
    click.option("--precision", type=float, help="The similarity cache's aim; 1 turns it off."),
    click.option("--graph-weight", type=float, help="The weight of tags in a search."),
    click.option("--bm25-weight", type=float, help="The weight of keywords in a search."),
    click.option("--open-to", callback=_parties, help="Who may classify: agent:ID,team:NAME or *."),
    click.option("--reviewers", callback=_parties, help="Which readers may review, likewise."),
)


def _setup(setup: TaxonomySetup) -> object:
    levels = [level.id for level in setup.schema.levels]
    return setup if wants_json() else {"levels": levels, **plain(setup.policy)}


@taxonomy_command("init --schema five-level --approval strict")
@click.option(
    "--schema", default="two-level", show_default=True, help="two-level, five-level or a file."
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
    "--example",
    "examples",
    nargs=2,
    multiple=True,
    metavar="TEXT PATH",
    help="One example, in place of a file.",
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


@taxonomy_command("pending")
@click.option("--max", "limit", type=click.IntRange(1), help="At most this many.")
def pending(handle: Handle, limit: int | None) -> object:
    """List the classifications that wait for review."""
    waiting = handle.pending(limit=limit)
    return waiting if wants_json() else [*map(_summary, waiting)]


def _summary(pending: PendingClassification) -> dict[str, object]:
    entry = pending.entry
    return {
        "fingerprint": entry.fingerprint,
        "agent": entry.agent,
        "path": "/".join(entry.path),
        "new": {node.id: node.axes for node in pending.new_nodes} or None,
        "offered": pending.offered and "/".join(pending.offered),
        "problem": pending.problem,
        "message": entry.text,
    }


@taxonomy_command("review --max 20 --dry-run")
@click.option("--max", "limit", type=click.IntRange(1), help="At most this many.")
@click.option("--dry-run", is_flag=True, help="Give verdicts, and change nothing.")
@click.option("--interactive", is_flag=True, help="Ask me, as it does when there is no model.")
@model_options
def review(
    handle: Handle, limit: int | None, dry_run: bool, interactive: bool, **model: Any
) -> object:
    """Have a model, or you, approve, reject or skip what is pending."""
    reviewer = None if interactive else with_model(handle, **model).model
    verdicts = handle.review(reviewer or _ask_person, limit=limit, dry_run=dry_run)
    if wants_json():
        return verdicts
    show([plain(verdict) | {"path": "/".join(verdict.path)} for verdict in verdicts], False)
    counts = Counter[str](verdict.decision for verdict in verdicts)
    summary = ", ".join(f"{counts[it]} {it}" for it in (*get_args(Decision), "error"))
    return summary + ("; a dry run, so nothing was changed" if dry_run else "")


def _ask_person(pending: PendingClassification) -> tuple[Decision, str]:
    for name, value in given(_summary(pending)).items():
        click.echo(
            f"{name:12} {safe(value if isinstance(value, str) else to_json(value))}", err=True
        )
    choices = click.Choice(get_args(Decision), case_sensitive=False)
    decision: Decision = click.prompt("Decision", "skip", type=choices, err=True)
    reason = "" if decision == "skip" else click.prompt("Reason", "", show_default=False, err=True)
    return decision, reason


@taxonomy_command("approve 5ccddcdfb1856fa6dd95281db822c5e2 --path ops/monitor.system")
@click.argument("fingerprint")
@click.option("--path", help="A path to approve instead.")
@click.option(
    "--axis",
    "axes",
    nargs=3,
    multiple=True,
    metavar="ID NAME VALUE",
    help="Set an axis of a node that it adds.",
)
@click.option("--reason", help="Why, for the ledger.")
def approve(handle: Handle, axes: tuple[tuple[str, str, str], ...], **arguments: Any) -> object:
    """Approve one classification."""
    by_id: dict[str, dict[str, str]] = {}
    for id, name, value in axes:
        by_id.setdefault(id, {})[name] = value
    return handle.approve(axes=by_id, **arguments)


@taxonomy_command("reject 5ccddcdfb1856fa6dd95281db822c5e2")
@click.argument("fingerprint")
@click.option("--reason", help="Why, for the ledger.")
def reject(handle: Handle, **arguments: Any) -> object:
    """Reject one classification, pending or approved."""
    return handle.reject(**arguments)


@taxonomy_command("ledger --status rejected")
@click.option("--status", type=click.Choice(get_args(ReviewStatus)), help="Only this status.")
@click.option(
    "--max",
    "limit",
    type=click.IntRange(1),
    default=100,
    show_default=True,
    help="At most this many.",
)
def ledger(handle: Handle, **arguments: Any) -> object:
    """List the ledger's lines, newest first."""
    lines = handle.ledger(newest_first=True, **arguments)
    shown = "time", "fingerprint", "status", "source", "agent", "reviewer", "path", "text"
    return lines if wants_json() else [{key: getattr(it, key) for key in shown} for it in lines]


@taxonomy_command("pull --from http://100.64.0.7:19900")
@click.option("--from", "peer", required=True, metavar="URL", help="AgentX, a gateway or a daemon.")
@click.option("--token-file", type=click.File(), help="Holds a token that the peer issued.")
@click.option(
    "--token",
    envvar=PEER_TOKEN,
    show_envvar=True,
    help="The peer's token. Other users can see arguments.",
)
@click.option("--peer-graph", metavar="NAME", help="An Epigraph peer's graph, if not the default.")
def pull(
    handle: Handle, peer: str, token_file: TextIO | None, token: str | None, peer_graph: str | None
) -> None:
    """Add a peer's nodes and approved classifications."""
    token = (token_file.read() if token_file else token or "").strip() or None
    if peer.startswith(("tcp://", "unix://")):
        with connect_sync(endpoints=peer, token=token, autostart=False) as other:
            return _report(handle.pull(other.taxonomy(peer_graph or DEFAULT_GRAPH)))
    if peer_graph:
        peer = f"{peer.rstrip('/')}/taxonomies/{quote(peer_graph, safe='')}"
    return _report(handle.pull(peer, token=token))


@taxonomy_command("import .agentx/graph", "import")
@click.argument("folder", type=click.Path(exists=True, file_okay=False))
def import_folder(handle: Handle, folder: str) -> None:
    """Add what an AgentX folder holds."""
    return _report(handle.import_folder(folder))


@taxonomy_command("export .agentx/graph", "export")
@click.argument("folder", type=click.Path(file_okay=False))
def export_folder(handle: Handle, folder: str) -> object:
    """Write the taxonomy as an AgentX folder, replacing its four files."""
    return handle.export_folder(folder)


def _report(synced: Synced) -> None:
    tallies = {"nodes": synced.nodes, "classifications": synced.classifications}
    counts = {
        name: f"{it.added} added, {it.present} already present, {it.failed} failed"
        for name, it in tallies.items()
    }
    show(synced if wants_json() else counts, wants_json())
    if not wants_json():
        show_notes([*synced.nodes.problems, *synced.classifications.problems, *synced.notes])
    if failed := synced.nodes.failed + synced.classifications.failed:
        raise InvalidRequest(f"items that failed: {failed}; the others were added")
