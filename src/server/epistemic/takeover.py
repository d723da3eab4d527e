"""Imports a folder of epistemic-graph's checkpoints, and keeps its daemon from coming back.

Each graph is imported in one commit, and a receipt file is written after the last. So an
interrupted start goes on where it stopped, and a graph that is deleted later is not imported again.

Some programs start the old daemon whenever its socket does not answer. So its checkpoint is moved
out of its reach, and a stopped Epigraph leaves a folder at the socket's path, which makes the old
daemon exit. If it does run, as after a crash, what it saves is imported under new names.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from ...shared.contracts.graphs import CreateGraph, GetVersion
from ...shared.epistemic.checkpoint import MANIFEST_FILE, checkpoint_graphs
from ...shared.epistemic.snapshot import decode_snapshot
from ...shared.errors import Conflict, EpigraphError, StorageError
from ...shared.folders import answers, configured_socket, default_socket, home_socket
from ...shared.limits import MAX_NAME_CHARS
from ...shared.names import OPERATOR
from ..graph.model import EXISTS
from ..net.server import Server
from ..runtime.health import Health
from .client import LocalClient
from .transfer import edits_of

logger = logging.getLogger(__name__)

RECEIPT_FILE = "epistemic-graph.taken-over"
ARCHIVE_FOLDER = "epistemic-graph"
RECOVERED = "recovered:"

_CHECK_SECS = 1


@asynccontextmanager
async def taking_over(
    server: Server, health: Health, *, socket_is_ours: bool
) -> AsyncIterator[None]:
    """Import any checkpoint on entry, and block the old daemon's socket path on exit.

    `socket_is_ours` says that systemd holds the socket, so that it answers even with no daemon.
    """
    settings = server.core.settings
    folder = settings.data_folder
    socket = None if socket_is_ours else configured_socket(settings) or default_socket()
    if not ((folder / MANIFEST_FILE).exists() or (folder / RECEIPT_FILE).exists()):
        yield
        return
    if socket and socket.is_socket() and answers(socket):
        raise Conflict(
            f"a daemon is listening on {socket}, so the checkpoint in {folder} may be out of date:"
            " have it checkpoint, and stop it"
        )

    async def update_health() -> None:
        health.lacking.pop(RECOVERED, None)
        if (folder / MANIFEST_FILE).exists():
            health.lacking[RECOVERED] = (
                f"epistemic-graph is writing to {folder}: stop it, and restart Epigraph to recover"
                " those writes"
            )
        elif recovered := await server.core.store.graphs_with(EXISTS, RECOVERED, "", 1):
            health.lacking[RECOVERED] = (
                f"epistemic-graph took writes after the move, which are in {min(recovered)!r} and"
                f" any other graph named {RECOVERED}...: copy what you need, then delete those"
            )

    if (folder / MANIFEST_FILE).exists():
        await _take_checkpoint(server, folder)
    await update_health()
    server.core.tasks.every(_CHECK_SECS, update_health)
    blocked = socket if socket != home_socket(folder) else None
    if blocked and blocked.is_dir():
        with suppress(OSError):  # listening will name the cause
            blocked.rmdir()
    try:
        yield
    finally:
        if blocked:
            with suppress(OSError):
                blocked.mkdir()


async def _take_checkpoint(server: Server, folder: Path) -> None:
    manifest, receipt = folder / MANIFEST_FILE, folder / RECEIPT_FILE
    saved_at = datetime.fromtimestamp(manifest.stat().st_mtime, UTC).strftime("%Y%m%dT%H%M%S.%fZ")
    files = checkpoint_graphs(folder)
    is_late = receipt.exists()
    if not is_late or manifest.stat().st_mtime > receipt.stat().st_mtime:
        for graph, file in files.items():
            name = f"{RECOVERED}{saved_at}:{graph}"[:MAX_NAME_CHARS] if is_late else graph
            try:
                await _take_graph(LocalClient(server, OPERATOR, b"", name), file, not is_late)
            except (OSError, EpigraphError) as error:
                raise StorageError(
                    f"cannot take over epistemic-graph's {graph!r} from {file}: {error}."
                    f" To start without it, take its entry out of {MANIFEST_FILE}"
                ) from None
        receipt.touch()
    archive = folder / ARCHIVE_FOLDER / saved_at
    archive.mkdir(parents=True, exist_ok=True)
    for file in (*files.values(), manifest):
        with suppress(FileNotFoundError):  # a start that was cut short has moved it
            file.rename(archive / file.name)


async def _take_graph(client: LocalClient, file: Path, even_if_empty: bool) -> None:
    graph = client.graph
    if await client.call(GetVersion(graph)):
        logger.warning("%r has a history here already, so %s is left out", graph, file)
        return
    snapshot = await asyncio.to_thread(decode_snapshot, file.read_bytes())
    await client.apply(edits_of(snapshot, graph))
    if even_if_empty:
        await client.call(CreateGraph(graph))
    logger.info(
        "took over %r: %d nodes and %d edges, without %d repeats of an edge",
        graph,
        len(snapshot.nodes),
        len(snapshot.edges),
        snapshot.superseded_edges,
    )
