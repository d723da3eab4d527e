"""Replacing the secret.

It is done through the file and never over a connection, so that whoever stole the old secret can
neither learn the new one nor choose it.
"""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

import click

from ...client.api.client import connect_sync
from ...shared.errors import AuthError, InvalidRequest
from ...shared.folders import (
    STRONG_SECRET_CHARS,
    answers,
    configured_socket,
    home_socket,
    listed_sockets,
    new_secret,
    read_secret,
    retired_keys_file,
    secret_file,
    write_secret,
)
from ...shared.receipts import Signer
from ...shared.settings import Settings, load_settings, variable_name
from .common import BlockingClient
from .daemon import wait_for_exit
from .options import daemon_options, given_options, wants_json
from .output import show

secret = click.Group("secret", help="Manage the operator's secret.")


@secret.command(epilog="\b\nExample: epigraph secret rotate")
@daemon_options
@click.option(
    "--from",
    "source",
    type=click.File(encoding="utf-8-sig"),
    metavar="FILE",
    help="Take the new secret from a file, or from - for stdin: for every shard but the first.",
)
def rotate(source: TextIO | None) -> None:
    """Replace this machine's secret file, and stop the daemons here that use it.

    Every token ends: `epigraph agents token` gives each agent's new one.
    """
    settings = load_settings(**given_options())
    if settings.auth_secret:
        raise InvalidRequest(
            f"the secret comes from {variable_name('auth_secret')} or config.json: change it there"
            f" and restart the daemons, or keep it in a file and set {variable_name('secret_file')}"
        )
    file, old = secret_file(settings), read_secret(settings)
    new = _read(source) if source else new_secret()
    if new == old:
        show({"secret_file": str(file), "changed": False}, wants_json())
        return
    with ExitStack() as stack:
        sockets = [path for path in _sockets(settings) if answers(path)]
        clients = [stack.enter_context(_connect(path, old, file)) for path in sockets]
        running = [status for client in clients for status in client.status().values()]
        retired = _retire_receipt_key(settings, old)
        # Before the stop, because systemd or a client may start the daemon again at once.
        write_secret(file, new)
        if settings.store:
            from ...server.store.postgresql.copying import record_secret

            record_secret(settings.store, new)
        for client in clients:
            client.shutdown()
    for status in running:
        wait_for_exit(status)
    steps = ["give each agent its new token, from `epigraph agents token`"]
    if sockets:
        steps.insert(0, "start the daemon again, unless systemd or auto-start does")
    if len(settings.endpoints) > 1 and not source:
        steps.insert(0, "give other shards this file with `epigraph secret rotate --from`")
    report = {
        "secret_file": str(file),
        "changed": True,
        "stopped": list(map(str, sockets)),
        "retired_receipt_key": retired,
        "next": "; ".join(steps),
    }
    show(report, wants_json())


def _read(source: TextIO) -> str:
    try:
        text = source.read().strip()
    except UnicodeDecodeError:
        raise InvalidRequest("the new secret is not UTF-8 text: check the file") from None
    if len(text) < STRONG_SECRET_CHARS:
        raise InvalidRequest(f"the new secret needs at least {STRONG_SECRET_CHARS} characters")
    return text


def _sockets(settings: Settings) -> list[Path]:
    """Return the sockets of the daemons that use the secret file.

    A data folder's own file is used by its daemon alone. One that a setting names may be used by
    all the daemons on this machine.
    """
    if settings.secret_file and settings.endpoints:
        return listed_sockets(settings)
    named = configured_socket(settings) if settings.secret_file else None
    return [named or home_socket(settings.data_folder)]


def _connect(socket: Path, old: str, file: Path) -> BlockingClient:
    try:
        return connect_sync(endpoints=[f"unix://{socket}"], secret=old, autostart=False)
    except AuthError:
        raise AuthError(
            f"nothing was changed, as the daemon on {socket} does not use the secret in {file}:"
            " restart it, or name its file"
        ) from None


def _retire_receipt_key(settings: Settings, old: str) -> str:
    """Save and return the public key of the old secret, which checks the receipts signed so far."""
    key = Signer(old).public_key
    with retired_keys_file(settings).open("a+") as keys:
        keys.seek(0)
        if keys.read().split()[-1:] != [key]:
            print(key, file=keys, flush=True)
            os.fsync(keys.fileno())
    return key
