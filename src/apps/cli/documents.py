"""The command that reads files into a graph."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ...shared.documents import Ingested
from ...shared.errors import Conflict, InvalidRequest, NotFound, ShardUnavailable
from .common import BlockingClient, cause_option, command, graph_argument, reporting, warn
from .options import wants_json
from .output import plain, safe, show

_IDLE_MILLISECONDS = 1000  # how soon a watch runs first, and tries again after a failure


@command(None, "ingest notes ./docs", project_default=True)
@graph_argument
@click.argument("path")
@click.option("--name", help="A name for the folder, to use in place of its absolute path.")
@click.option("--include-ignored", is_flag=True, help="Also read what .gitignore excludes.")
@click.option("--watch", is_flag=True, help="Keep running, and ingest again when files change.")
@cause_option
def ingest(client: BlockingClient, graph: str, path: str, watch: bool, **options: Any) -> None:
    """Bring a graph into step with a file or a folder of documents and source code."""
    handle = client.graph(graph)
    with reporting(path) as callbacks:
        report = handle.ingest(path, on_progress=callbacks["on_progress"], **options)
    _show(report)
    if watch:
        _watch(Path(path).expanduser().resolve(), lambda: handle.ingest(path, **options), report)
    elif report.failed:
        raise InvalidRequest(f"files that could not be read: {len(report.failed)}")


def _watch(path: Path, run: Callable[[], Ingested], last: Ingested) -> None:
    """Runs again after each change below `path`, and shows what is new. Ctrl-C ends it."""
    import watchfiles

    # An editor saves a file by replacing it, so it is the file's folder that must be watched.
    folder = path if path.is_dir() else path.parent
    batches = watchfiles.watch(
        folder,
        watch_filter=lambda _, changed: ".git" not in Path(changed).relative_to(folder).parts,
        recursive=folder == path,
        rust_timeout=_IDLE_MILLISECONDS,
        yield_on_timeout=True,
    )
    is_due = True  # files may have changed before the watch began
    problem = ""
    for changes in batches:
        if not (changes or is_due):
            continue
        try:
            report = run()
        except (ShardUnavailable, Conflict, InvalidRequest, NotFound) as error:
            # The first two errors are temporary. The others last until the files change.
            is_due = isinstance(error, ShardUnavailable | Conflict)
            if problem != (problem := str(error)):
                warn(problem)
            continue
        is_due, problem = False, ""
        has_written = report.added or report.changed or report.renamed or report.removed
        if has_written or report.failed != last.failed:
            _show(report, last)
        last = report


def _show(report: Ingested, shown_before: Ingested | None = None) -> None:
    if wants_json():
        show(report, as_json=True)
        return
    show({key: count for key, count in plain(report).items() if isinstance(count, int)}, False)
    known = {*shown_before.skipped, *shown_before.broken_links} if shown_before else set()
    for label, lines in ("skipped", report.skipped), ("broken link in", report.broken_links):
        for line in lines:
            if line not in known:
                click.echo(f"{label} {safe(line)}")
