"""The first start on a folder of epistemic-graph's checkpoints, whose files are only ever read.

Each graph is one commit, and a receipt is written after the last. So a start that was cut short
goes on where it stopped, and a graph that is deleted later does not come back.
"""

import asyncio
import logging
from pathlib import Path

from ...shared.contracts.graphs import CreateGraph, GetVersion
from ...shared.epistemic.checkpoint import MANIFEST_FILE, checkpoint_graphs
from ...shared.epistemic.snapshot import decode_snapshot
from ...shared.errors import Conflict, EpigraphError, StorageError
from ...shared.folders import answers, configured_socket, default_socket
from ...shared.names import OPERATOR
from ..net.server import Server
from .client import LocalClient
from .transfer import edits_of

logger = logging.getLogger(__name__)

RECEIPT_FILE = "epistemic-graph.taken-over"


async def take_over(server: Server, *, socket_is_ours: bool) -> None:
    """`socket_is_ours` says that systemd holds the socket, so that it answers with no daemon."""
    folder = server.core.settings.data_folder
    manifest, receipt = folder / MANIFEST_FILE, folder / RECEIPT_FILE
    if not manifest.exists():
        return
    if receipt.exists():
        if manifest.stat().st_mtime > receipt.stat().st_mtime:
            logger.warning(
                "epistemic-graph has written to %s since its graphs were taken over:"
                " `epigraph import` brings its newer state in",
                folder,
            )
        return
    socket = configured_socket(server.core.settings) or default_socket()
    if socket and not socket_is_ours and socket.is_socket() and answers(socket):
        raise Conflict(
            f"a daemon is listening on {socket}, so the checkpoint in {folder} may be out of date:"
            " have it checkpoint, and stop it"
        )
    for graph, file in checkpoint_graphs(folder).items():
        try:
            await _take_graph(LocalClient(server, OPERATOR, b"", graph), file)
        except (OSError, EpigraphError) as error:
            raise StorageError(
                f"cannot take over epistemic-graph's {graph!r} from {file}: {error}."
                f" To start without it, take its entry out of {MANIFEST_FILE}"
            ) from None
    receipt.touch()


async def _take_graph(client: LocalClient, file: Path) -> None:
    graph = client.graph
    if await client.ask(GetVersion(graph)):
        logger.warning("%r has a history here already, so %s is left out", graph, file)
        return
    snapshot = await asyncio.to_thread(decode_snapshot, file.read_bytes())
    await client.apply(edits_of(snapshot, graph))
    await client.ask(CreateGraph(graph))  # an empty one needed no write
    logger.info(
        "took over %r: %d nodes and %d edges, without %d repeats of an edge",
        graph,
        len(snapshot.nodes),
        len(snapshot.edges),
        snapshot.superseded_edges,
    )
