"""The command that opens the web console."""

import sys
from contextlib import suppress

import click

from ...client.api.client import connect_sync
from ...shared.folders import read_secret
from ...shared.settings import load_settings
from ...shared.wire.auth import Credentials
from .http import require_gateway
from .options import common_options, given_options, wants_json
from .output import show


@click.command("console", epilog="\b\nExample: epigraph console --as lead")
@common_options
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def console(port: int, no_browser: bool) -> None:
    """Watch the fleet and step in, in a browser, until Ctrl-C. Prints an address to sign in at."""
    require_gateway()
    from ..console.launch import run_console
    from ..console.sessions import TICKET_SECS

    options = given_options()
    agent = options.pop("agent", None)
    settings = load_settings(**options)
    with connect_sync(**options) as client:  # a local daemon starts here, and makes the secret
        token = settings.token if agent in (None, client.agent) else client.agents.token(agent)
    credentials = (
        Credentials.from_token(token) if token else Credentials.from_secret(read_secret(settings))
    )
    as_json = wants_json()

    def announce(address: str) -> None:
        show({"address": address} if as_json else address, as_json)
        keys = " Enter prints another, and Ctrl-C stops." if sys.stdin.isatty() else ""
        terms = f"as {credentials.agent}, once, within {TICKET_SECS} seconds"
        click.echo(f"This address signs in {terms}.{keys}", err=True)

    with suppress(KeyboardInterrupt):
        run_console(settings, credentials, port, announce, browse=not no_browser)
