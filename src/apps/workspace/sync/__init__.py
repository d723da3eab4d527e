"""Two-way sync between a workspace and its agent's graph.

- Changes are found by comparing with the last synced state, so a second sync changes nothing.
- Every step can be interrupted and run again.
- Only the paths in `layout` are ever written, whatever the graph holds.
"""

from contextlib import suppress

from ....client.api.client import Client
from ....client.api.modes import Blocking
from ....shared.errors import Conflict, InvalidRequest
from ....shared.names import OPERATOR
from .. import layout, locks, replacing, templates
from ..config import Resolution, config_path, load_config, load_manifest
from ..folder import Folder
from . import views
from .board import TaskLists
from .documents import sync_documents
from .governance import sync_policy
from .logs import sync_logs
from .run import CAUSE, Run, Synced, SyncState

MAX_PASSES = 3  # a pass is repeated if a person or the agent wrote during it

_ROOT_NODE = "@workspace"


def sync(folder: Folder, client: Client[Blocking], resolution: Resolution | None) -> Synced:
    """Syncs once, and returns the report. `resolution` overrides the configured one."""
    if client.agent == OPERATOR:
        raise InvalidRequest("a workspace is an agent's: give its token, or use --as AGENT")
    with locks.locked(folder, locks.WRITING):
        config = load_config(folder)
        run = Run(folder, client, resolution or config.sync.policies.conflict_resolution)
        _pair(run, config.kernel.workspace_id)
        report = run.report
        try:
            for _ in range(MAX_PASSES):
                run.interruptions, report.problems = [], []
                report.conflicts = [each for each in report.conflicts if each.resolution != "ask"]
                _pass(run)
                if not run.interruptions:
                    break
        finally:
            run.save()
            report.set_aside += replacing.sweep(folder)
    report.problems += run.interruptions
    for said in (report.written, report.sent, report.set_aside, report.notes, report.problems):
        said[:] = dict.fromkeys(said)
    return report


def _pair(run: Run, configured: str) -> None:
    """Checks that the graph belongs to this workspace, or records that it does.

    An agent has one workspace, and using the wrong token must not mix two of them.
    """
    manifest = load_manifest(run.folder)
    ours = configured or (manifest.workspace_id if manifest else "")
    root = run.graph.get_node(_ROOT_NODE)
    theirs = str((root or {}).get("workspace_id", ""))
    if ours and theirs and ours != theirs:
        raise Conflict(
            f"{run.graph.name} holds the workspace {theirs[:80]!r}, not {ours[:80]!r}:"
            " check the token, or set workspace_id under [kernel]"
        )
    if root is None or run.graph.version() < run.state.cursors.get(run.graph.name, 0):
        # The graph is new or was restored from a backup, so what it lacks was not deleted by
        # anyone. Forgetting the last synced state keeps the files from being deleted too.
        run.state = SyncState()
        run.save()
    if root is None or (ours and not theirs):
        run.graph.add_node(_ROOT_NODE, {"type": "Workspace", "workspace_id": ours}, cause=CAUSE)
    run.state.agent = run.client.agent
    if theirs and config_path(run.folder) is None:
        with suppress(replacing.Changed):
            run.write(run.open(layout.CONFIG), templates.config(theirs))


def _pass(run: Run) -> None:
    graphs = [run.graph, *map(run.client.graph, run.client.graphs("team:"))]
    run.rescan()
    sync_policy(run)
    sync_documents(run)
    run.save()
    lists = TaskLists(run, graphs)
    lists.sync()
    run.save()
    run.rescan()
    logs = sync_logs(run, graphs)
    run.rescan()
    views.write_index(run, logs)
    views.write_brain(run, lists.tasks)
    views.write_task_graph(run, lists.tasks)
