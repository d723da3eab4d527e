"""The command that checks a store."""

import click

from ...server.history.verification import Report
from ...server.history.verification import verify as verify_store
from ...shared.errors import StorageError
from ...shared.settings import load_settings
from .common import given_options, place_options, wants_json
from .output import plain, show


@click.command(epilog="\b\nExample: epigraph verify --persist-dir /var/lib/epigraph")
@click.argument("folder", required=False)
@place_options
def verify(folder: str | None) -> None:
    """Check every hash chain and checkpoint of a store. A daemon may be running on it."""
    options = given_options() | ({"persist_dir": folder} if folder else {})
    report = verify_store(load_settings(**options))
    show_report(report)
    if report.problems:
        raise StorageError(f"problems found: {len(report.problems)}")


def show_report(report: Report) -> None:
    if wants_json():
        show(report, as_json=True)
    else:
        show({key: count for key, count in plain(report).items() if isinstance(count, int)}, False)
        show(report.problems, False)
