"""Commands for contract packages."""

from pathlib import Path
from typing import BinaryIO

import click

from ...shared.errors import AccessDenied, Conflict, InvalidRequest, LimitExceeded
from ..contracts.package import MAX_FILE_BYTES, Fault, Package, own_folder, parse
from .options import given_options, shared_option, wants_json
from .output import safe, show

FOLDER = click.Path(path_type=Path)
TIMEOUT_SECS = 120  # for one answer, which may wait for the daemon's model to load

json_option = shared_option("--json", is_flag=True, help="Print JSON.")


def _example(words: str) -> str:
    return f"\b\nExample: epigraph contracts {words}"


@click.group(epilog=_example("verify"))
def contracts() -> None:
    """Check contract packages, documents and daemons."""


@contracts.command(epilog=_example("path"))
def path() -> None:
    """Print the folder of Epigraph's own package."""
    click.echo(own_folder())


@contracts.command(epilog=_example("verify config/contracts"))
@click.argument("folder", type=FOLDER, required=False)
@json_option
def verify(folder: Path | None) -> None:
    """Report every fault of a package, by default Epigraph's. Nothing is fetched."""
    from ..contracts import verification

    package = Package.load(folder or own_folder())
    counts = f"{len(package.contracts)} contracts and {len(package.primitives)} primitives"
    _conclude(verification.verify(package), f"Found nothing wrong in {counts}.")


@contracts.command(epilog=_example("validate NodeAddRequestV1 request.json"))
@click.option("--package", "folder", type=FOLDER, help="Its folder. By default, Epigraph's.")
@click.argument("name")
@click.argument("file", type=click.File("rb"))
@json_option
def validate(folder: Path | None, name: str, file: BinaryIO) -> None:
    """Check a JSON document against the contract NAME. A FILE of - is standard input."""
    from ..contracts.validation import Schemas

    schemas = Schemas(Package.load(folder or own_folder()))
    try:
        document = parse(file.read(MAX_FILE_BYTES + 1))
    except (InvalidRequest, LimitExceeded) as error:
        raise InvalidRequest(f"cannot use {file.name}: {error}") from None
    _conclude(schemas.faults(name, document), f"It is a valid {name}.")


@contracts.command(epilog=_example("diff old/contracts config/contracts"))
@click.argument("old", type=FOLDER)
@click.argument("new", type=FOLDER)
@json_option
def diff(old: Path, new: Path) -> None:
    """Say whether the change from one package to another is patch, minor or major, and why."""
    from ..contracts.differences import compare, step_for

    changes = compare(Package.load(old), Package.load(new))
    step = step_for(changes)
    if wants_json():
        show({"step": step, "changes": [change._asdict() for change in changes]}, True)
    else:
        reasons = [f"  {each.location} {each.what}" for each in changes if each.step == step]
        click.echo("\n".join(map(safe, [step, *(reasons or ["  nothing differs"])])))


@contracts.command(epilog=_example("conform tcp://127.0.0.1:9100"))
@click.argument("endpoint")
@click.option(
    "--disposable",
    is_flag=True,
    help="Also register agents and publish on the bus, which leaves traces for good.",
)
@shared_option("--persist-dir", metavar="FOLDER", help="The data folder that holds the secret.")
@json_option
def conform(endpoint: str, disposable: bool) -> None:
    """Test a running daemon against the package, in scratch graphs. It takes the secret."""
    from ...client.net.blocking_link import BlockingLink
    from ...client.net.dialer import Dialer
    from ...client.net.router import Router
    from ...shared.names import OPERATOR
    from ...shared.settings import load_settings
    from ...shared.wire.placement import parse_endpoint
    from ..contracts import conformance

    options = given_options()
    settings = load_settings(persist_dir=options.get("persist_dir"), endpoints=[endpoint])

    def dial(agent: str) -> Dialer:
        who = options.get("agent") if agent == OPERATOR else agent
        router = Router(settings, who, TIMEOUT_SECS, False, BlockingLink, blocking=True)
        if router.agent != agent:
            raise AccessDenied("only the operator may test a daemon: connect with the secret")
        return Dialer(parse_endpoint(endpoint), router.credentials, TIMEOUT_SECS, None)

    report = conformance.conform(Package.load(own_folder()), dial, disposable)
    reasons = {
        reason: [name for name in report.not_run if report.not_run[name] == reason]
        for reason in report.not_run.values()
    }
    if not wants_json():
        click.echo(
            f"Called {len(report.covered)} operations."
            f" The daemon refused {report.invalid_requests} invalid requests."
        )
        for reason, names in reasons.items():
            click.echo(safe(f"Not run, as {reason}: {', '.join(names)}"))
    details = {"covered": report.covered, "not_run": report.not_run}
    _conclude(report.faults, "Found nothing wrong.", **details)


def _conclude(faults: list[Fault], otherwise: str, **details: object) -> None:
    if wants_json():
        show({"faults": [fault._asdict() for fault in faults], **details}, True)
    else:
        lines = [f"{location}: {problem}" for location, problem in faults] or [otherwise]
        click.echo("\n".join(map(safe, lines)))
    if faults:
        first = faults[0].location
        raise Conflict(f"faults found: {len(faults)}, the first at {first}")
