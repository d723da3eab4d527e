"""Commands that exchange a taxonomy with peers and folders."""

from typing import TextIO
from urllib.parse import quote

import click

from ...client.api.client import connect_sync
from ...client.taxonomy.contents import Synced
from ...shared.contracts.taxonomy_records import DEFAULT_GRAPH
from .common import wants_json
from .search import show_notes
from .shards import PEER_TOKEN
from .taxonomy_group import Handle, taxonomy_command


@taxonomy_command("pull --from http://100.64.0.7:19900")
@click.option("--from", "peer", required=True, metavar="URL", help="AgentX, a gateway or a daemon.")
@click.option("--token-file", type=click.File(), help="Holds a token that the peer issued.")
@click.option(
    "--token", envvar=PEER_TOKEN, show_envvar=True, help="As AgentX takes it: others can see it."
)
@click.option("--peer-graph", metavar="NAME", help="An Epigraph peer's graph, if not the default.")
def pull(
    handle: Handle, peer: str, token_file: TextIO | None, token: str | None, peer_graph: str | None
) -> object:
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
def import_folder(handle: Handle, folder: str) -> object:
    """Add what an AgentX folder holds."""
    return _report(handle.import_folder(folder))


@taxonomy_command("export .agentx/graph", "export")
@click.argument("folder", type=click.Path(file_okay=False))
def export_folder(handle: Handle, folder: str) -> object:
    """Write the taxonomy as an AgentX folder, replacing its four files."""
    return handle.export_folder(folder)


def _report(synced: Synced) -> object:
    if wants_json():
        return synced
    show_notes([*synced.nodes.problems, *synced.classifications.problems, *synced.notes])
    tallies = {"nodes": synced.nodes, "classifications": synced.classifications}
    return {
        name: f"{it.added} added, {it.present} already present, {it.failed} failed"
        for name, it in tallies.items()
    }
