"""Commands that put the user's daemon under systemd."""

import os
import re
import sys
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import click
import platformdirs

from ...client.net.systemctl import systemctl
from ...shared.errors import Conflict, EpigraphError, InvalidRequest
from ...shared.folders import UNIT_LINK, answers, configured_socket, home_socket
from ...shared.settings import Settings, config_file, load_settings, variable_name
from .options import daemon_options, given_options, wants_json
from .output import show

service = click.Group("service", help="Run the daemon as a systemd user unit.")

_SERVICE, _SOCKET = _UNITS = ("epigraph.service", "epigraph.socket")
# The settings that the unit gets anyway, or that only clients use.
_CARRIED_OVER = ("persist_dir", "socket", "endpoints", "token")
_FOR_DOWNLOADS = re.compile(
    r"(HF|HUGGINGFACE)_\w+|XDG_CACHE_HOME|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE"
    r"|(?i:(https?|all|no)_proxy)"
)
"""The variables that say where models are kept, and how to reach their hub."""


@service.command(epilog="\b\nExample: epigraph service install")
@daemon_options
def install() -> None:
    """Install, enable and start the unit. Clients then leave starting the daemon to it."""
    settings = load_settings(**given_options())
    _check_environment()
    link = settings.data_folder / UNIT_LINK
    is_new = not link.exists()
    if is_new and answers(home_socket(settings.data_folder)):
        raise Conflict(f"a daemon already serves {settings.data_folder}: run `epigraph stop` first")
    drop_ins = {_SERVICE: _service_drop_in(settings), _SOCKET: _socket_drop_in(settings)}
    if is_new and _unit_file(_SERVICE).exists():
        raise Conflict(
            f"{_unit_file(_SERVICE)} serves another data folder:"
            " run `epigraph service uninstall` first"
        )
    settings.data_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for unit, drop_in in drop_ins.items():
        _drop_in_file(unit).parent.mkdir(parents=True, exist_ok=True)
        _drop_in_file(unit).touch()
        _drop_in_file(unit).chmod(0o600)  # it may hold a hub's token or a proxy's password
        _drop_in_file(unit).write_bytes(os.fsencode("\n".join([*drop_in, ""])))
        _unit_file(unit).write_bytes((files("epigraph.apps") / "units" / unit).read_bytes())
    link.unlink(missing_ok=True)
    link.symlink_to(_unit_file(_SERVICE))
    try:
        systemctl("daemon-reload")
        systemctl("enable", *_UNITS)
        systemctl("restart", *_UNITS)
    except EpigraphError:
        if is_new:  # a unit that cannot start would keep clients from starting a daemon too
            _remove(settings)
        raise
    show({"unit": str(_unit_file(_SERVICE)), "data_folder": str(link.parent)}, wants_json())


@service.command(epilog="\b\nExample: epigraph service uninstall")
@daemon_options
def uninstall() -> None:
    """Stop and remove the unit. The data stays, and clients start the daemon again."""
    if not _unit_file(_SERVICE).exists():
        raise Conflict(f"no unit is installed at {_unit_file(_SERVICE)}")
    if failure := _remove(load_settings(**given_options())):
        raise EpigraphError(f"the unit's files are removed, but it may still run: {failure}")


def _remove(settings: Settings) -> EpigraphError | None:
    """Stop the units and delete their files, even if systemd fails. Returns its error, if any."""
    failure = None
    try:
        systemctl("disable", "--now", *_UNITS)
    except EpigraphError as error:
        failure = error
    for file in (*map(_unit_file, _UNITS), *map(_drop_in_file, _UNITS)):
        file.unlink(missing_ok=True)
    for unit in _UNITS:
        with suppress(OSError):  # the user may have drop-ins of their own there
            _drop_in_file(unit).parent.rmdir()
    (settings.data_folder / UNIT_LINK).unlink(missing_ok=True)
    with suppress(EpigraphError):
        systemctl("daemon-reload")
    return failure


def _check_environment() -> None:
    fields = (field for field in Settings.__struct_fields__ if field not in _CARRIED_OVER)
    if lost := [name for name in map(variable_name, fields) if os.environ.get(name)]:
        raise InvalidRequest(
            f"the unit would not see {', '.join(lost)}: move the setting to {config_file()}"
        )


def _unit_file(unit: str) -> Path:
    return platformdirs.user_config_path("systemd") / "user" / unit


def _drop_in_file(unit: str) -> Path:
    return _unit_file(f"{unit}.d") / "installed.conf"


def _service_drop_in(settings: Settings) -> list[str]:
    variables = {
        "XDG_CONFIG_HOME": platformdirs.user_config_path(),
        variable_name("persist_dir"): settings.data_folder,
        variable_name("socket"): settings.socket or "",
    }
    variables |= {
        name: value for name, value in os.environ.items() if _FOR_DOWNLOADS.fullmatch(name)
    }
    return [
        "[Service]",
        "ExecStart=",
        f"ExecStart={_quoted(sys.executable)} -P -m epigraph serve",
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items()),
    ]


def _socket_drop_in(settings: Settings) -> list[str]:
    named = configured_socket(settings)
    paths = dict.fromkeys(filter(None, [home_socket(settings.data_folder), named]))
    return [
        "[Socket]",
        "ListenStream=",
        *(f"ListenStream={_literal(str(path))}" for path in paths),
        *([] if named else ["ListenStream=%t/epistemic-graph.sock"]),
    ]


def _literal(text: str) -> str:
    if not text.isprintable() or text.endswith((" ", "\\")):
        raise InvalidRequest(f"a unit file cannot hold {text!r}: choose a plainer path")
    return text.replace("%", "%%")


def _quoted(text: str) -> str:
    return '"' + _literal(text).replace("\\", "\\\\").replace('"', '\\"') + '"'
