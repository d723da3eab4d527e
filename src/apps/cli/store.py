"""Commands that copy a whole store: to a file, from one, and to PostgreSQL."""

from functools import partial
from math import inf
from pathlib import Path

import click
from msgspec.structs import replace

from ...server.process.ownership import own
from ...server.store.copying import fill_store, next_epoch, read_store
from ...server.store.database import LOG_TABLES
from ...server.store.folder import LOG_FILE, SNAPSHOTS_FILE, read_file, write_file
from ...server.store.verification import Report, check
from ...server.store.whole_store import StoreReader, fill
from ...shared.errors import Conflict, InvalidRequest, StorageError
from ...shared.folders import secret_file
from ...shared.settings import Settings, variable_name
from .common import warn
from .options import daemon_options
from .verify import show_report, store_settings


@click.command(epilog="\b\nExample: epigraph backup /mnt/backups/monday.db")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@daemon_options
def backup(file: Path) -> None:
    """Copy the store, as of one moment, to a new file. A daemon may be running on it."""
    if file.exists():
        raise Conflict(f"{file} exists: give the backup a new name")
    with read_store(store_settings()) as source, source.one_moment():
        report = check(source, checkpoints=False)
        epoch, known = source.counter("epoch"), len(report.problems)
        write_file(file, LOG_TABLES, partial(fill, source=source, epoch=epoch, known=known))
    show_report(report)
    if report.problems:
        warn("the backup has this damage too, and all else whole: run `epigraph repair`")


@click.command(epilog="\b\nExample: epigraph restore monday.db --persist-dir /var/lib/epigraph")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--damaged", is_flag=True, help="Take a backup that has been damaged since.")
@daemon_options
def restore(file: Path, damaged: bool) -> None:
    """Fill a new store from a backup. It never replaces one."""
    settings = store_settings()
    if Path(f"{file}-wal").exists():
        raise InvalidRequest(f"{file} is only part of a store: make a file with `epigraph backup`")
    with read_file(file, backup=True) as source, own(settings.data_folder):
        tolerated = inf if damaged else source.counter("known_problems")
        report = _copy(source, settings, next_epoch(source), tolerated)
    show_report(report)
    if not (settings.auth_secret or secret_file(settings).exists()):
        warn(
            f"copy the old secret to {secret_file(settings)} before"
            " the daemon starts, or it makes a new one and no token works"
        )


@click.command(epilog="\b\nExample: epigraph migrate postgresql://epigraph@db/epigraph")
@click.argument("url", required=False)
@daemon_options
def migrate(url: str | None) -> None:
    """Move a stopped daemon's store from SQLite to PostgreSQL: to URL, or the configured one."""
    settings = store_settings()
    settings = replace(settings, store=url or settings.store)
    if not settings.store:
        raise InvalidRequest(f"give PostgreSQL's URL, or set {variable_name('store')}")
    with read_store(replace(settings, store=None)) as source, own(settings.data_folder):
        report = _copy(source, settings, source.counter("epoch"), 0)
    show_report(report)
    warn(
        f"no purge reaches {LOG_FILE} and {SNAPSHOTS_FILE} in {settings.data_folder} any more:"
        " delete them once the daemon serves from PostgreSQL"
    )


def _copy(source: StoreReader, settings: Settings, epoch: int, tolerated: float) -> Report:
    with source.one_moment():
        report = check(source, checkpoints=False)
        if len(report.problems) > tolerated:
            raise StorageError(
                f"nothing was copied, as problems were found ({len(report.problems)});"
                f" the first: {report.problems[0]}"
            )
        fill_store(settings, source, epoch)
    return report
