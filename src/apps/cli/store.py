"""Commands that copy a whole store: to a file, from one, and to PostgreSQL."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
from msgspec.structs import replace

from ...server.process.ownership import own
from ...server.store.copying import fill_store, read_store, write_file
from ...server.store.database import Source
from ...server.store.folder import read_file
from ...server.store.verification import Report, check
from ...shared.errors import Conflict, InvalidRequest, StorageError
from ...shared.folders import secret_file
from ...shared.settings import variable_name
from .common import place_options
from .output import safe
from .verify import show_report, store_settings


@click.command(epilog="\b\nExample: epigraph backup /mnt/backups/monday.db")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@place_options
def backup(file: Path) -> None:
    """Copy the store, as of one moment, to a new file. A daemon may be running on it."""
    if file.exists():
        raise Conflict(f"{file} exists: give the backup a new name")
    with read_store(store_settings()) as source:
        report = _copy(source, partial(write_file, file))
    show_report(report)


@click.command(epilog="\b\nExample: epigraph restore monday.db --persist-dir /var/lib/epigraph")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@place_options
def restore(file: Path) -> None:
    """Fill a new store from a backup. It never replaces one."""
    settings = store_settings()
    if Path(f"{file}-wal").exists():
        raise InvalidRequest(f"{file} is only part of a store: make a file with `epigraph backup`")
    with read_file(file, backup=True) as source, own(settings.data_folder):
        report = _copy(source, partial(fill_store, settings))
    show_report(report)
    if not (settings.auth_secret or secret_file(settings).exists()):
        click.echo(
            f"epigraph: warning: copy the old secret to {safe(str(secret_file(settings)))} before"
            " the daemon starts, or it makes a new one and no token works",
            err=True,
        )


@click.command(epilog="\b\nExample: epigraph migrate postgresql://epigraph@db/epigraph")
@click.argument("url", required=False)
@place_options
def migrate(url: str | None) -> None:
    """Move a stopped daemon's store from SQLite to PostgreSQL: to URL, or the configured one."""
    settings = store_settings()
    settings = replace(settings, store=url or settings.store)
    if not settings.store:
        raise InvalidRequest(f"give PostgreSQL's URL, or set {variable_name('store')}")
    with read_store(replace(settings, store=None)) as source, own(settings.data_folder):
        report = _copy(source, partial(fill_store, settings))
    show_report(report)


def _copy(source: Source, write: Callable[[Source], None]) -> Report:
    """A copy gets a new index, which would hide that rows are missing. So it is checked first."""
    with source.still():
        report = check(source, checkpoints=False)
        if report.problems:
            raise StorageError(
                f"nothing was copied, as problems were found ({len(report.problems)});"
                f" the first: {report.problems[0]}"
            )
        write(source)
    return report
