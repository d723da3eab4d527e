"""The command that checks a store."""

from pathlib import Path

import click

from ...server.store.verification import Report, verify_file
from ...server.store.verification import verify as verify_store
from ...shared.errors import InvalidRequest, StorageError
from ...shared.settings import Settings, load_settings
from .options import daemon_options, given_options, wants_json
from .output import plain, show


@click.command(epilog="\b\nExample: epigraph verify --persist-dir /var/lib/epigraph")
@click.argument("path", required=False)
@daemon_options
def verify(path: str | None) -> None:
    """Check every hash chain and checkpoint of a store. A daemon may be running on it.

    PATH is a data folder or a backup file. By default, the configured store is checked.
    """
    if path and Path(path).is_file():
        report = verify_file(Path(path))
    else:
        report = verify_store(store_settings(path))
    show_report(report)
    if report.problems:
        raise StorageError(f"problems found: {len(report.problems)}")


def store_settings(folder: str | None = None) -> Settings:
    """Return the settings that name the store to open.

    A socket or endpoints alone are refused, or the default folder's store would silently be used in
    place of that daemon's.
    """
    options = given_options() | ({"persist_dir": folder} if folder else {})
    settings = load_settings(**options)
    if (settings.endpoints or "socket" in options) and not (settings.persist_dir or settings.store):
        raise InvalidRequest(
            "this command opens a store itself, and cannot reach one through endpoints or a socket:"
            " run it on the daemon's machine, with --persist-dir"
        )
    return settings


def show_report(report: Report) -> None:
    if wants_json():
        show(report, as_json=True)
    else:
        show({key: count for key, count in plain(report).items() if isinstance(count, int)}, False)
        show(report.problems, False)
