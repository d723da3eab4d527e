"""The command that runs the HTTP gateway."""

from importlib.util import find_spec
from pathlib import Path

import click

from ...shared.errors import InvalidRequest
from ...shared.folders import read_secret
from ...shared.install import require_full_package
from ...shared.names import check_id
from ...shared.settings import Settings, load_settings
from ...shared.wire.auth import Credentials
from .options import common_options, given_options, wants_json
from .output import show

_EXTRA = ("starlette", "uvicorn", "httptools")
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def require_gateway() -> None:
    require_full_package("the gateway")
    if not all(map(find_spec, _EXTRA)):
        raise InvalidRequest("the gateway needs an extra: in the checkout, pip install '.[http]'")


def _settings() -> Settings:
    options = given_options()
    if "agent" in options:
        raise InvalidRequest(
            "over HTTP each request acts as its own token: leave out --as, and get an agent's"
            " token from `epigraph agents token`"
        )
    return load_settings(**options)


def _workspaces(_: click.Context, __: click.Parameter, words: tuple[str, ...]) -> dict[str, Path]:
    roots: dict[str, Path] = {}
    for word in words:
        agent, _equals, folder = word.partition("=")
        root = Path(folder).expanduser().resolve()
        if not (folder and root.is_dir()) or agent in roots:
            raise click.BadParameter(f"{word!r} is not AGENT=DIR, with one folder for the agent")
        roots[check_id(agent)] = root
    return roots


@click.group(invoke_without_command=True, epilog="\b\nExample: epigraph http --port 3120")
@common_options
@click.option("--host", envvar="HOST", default="127.0.0.1", help="Default HOST, or 127.0.0.1.")
@click.option(
    "--port",
    envvar="PORT",
    type=click.IntRange(0, 65535),
    default=3120,
    help="Default PORT, or 3120; 0 for any free one.",
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    metavar="NAME",
    multiple=True,
    help="Answer to this name too, such as a proxy's. May be repeated.",
)
@click.option(
    "--workspace",
    "workspaces",
    metavar="AGENT=DIR",
    multiple=True,
    callback=_workspaces,
    help="Offer this agent's workspace to it and its managers. May be repeated.",
)
@click.option("--tls-cert", type=_FILE, help="Serve HTTPS with this PEM certificate and its chain.")
@click.option("--tls-key", type=_FILE, help="Its private key, unless that is in the same file.")
def http(
    host: str,
    port: int,
    allowed_hosts: tuple[str, ...],
    workspaces: dict[str, Path],
    tls_cert: Path | None,
    tls_key: Path | None,
) -> None:
    """Serve every operation as JSON, and MCP, to whoever brings a token. Starts no daemon."""
    if click.get_current_context().invoked_subcommand:
        return
    if not host:
        raise InvalidRequest("--host is empty: give an address, such as 127.0.0.1")
    if tls_key and not tls_cert:
        raise InvalidRequest("--tls-key needs --tls-cert")
    require_gateway()
    import logging

    from ..http.server import serve, tls_context

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    tls = tls_context(tls_cert, tls_key) if tls_cert else None
    serve(_settings(), host, port, allowed_hosts, workspaces, tls)


@http.command(epilog="\b\nExample: epigraph http token")
@common_options
def token() -> None:
    """Print the operator's bearer token. Keep it secret: it lasts until the secret changes."""
    show(Credentials.from_secret(read_secret(_settings())).token, wants_json())
