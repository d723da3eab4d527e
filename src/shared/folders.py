"""What a daemon and its local clients find through the data folder: the socket and the secret."""

import hashlib
import os
import stat
from contextlib import suppress
from pathlib import Path

from .errors import AuthError, InvalidRequest
from .settings import Settings, variable_name

MAX_SOCKET_PATH_BYTES = 103  # sun_path holds 104 bytes on macOS and 108 on Linux
SECRET_FILE = "secret"
LOCK_FILE = "daemon.lock"
LOG_FILE = "daemon.log"


def fingerprint(data_folder: Path) -> str:
    return hashlib.sha256(bytes(data_folder)).hexdigest()[:24]


def home_socket(data_folder: Path) -> Path:
    """The socket that every daemon listens on. It depends on nothing but the data folder."""
    path = data_folder / "daemon.sock"
    if len(bytes(path)) <= MAX_SOCKET_PATH_BYTES:
        return path
    # Not TMPDIR, which differs between a login shell and the programs that a desktop starts.
    folder = _private_folder(Path(f"/tmp/epigraph-{os.getuid()}"))
    return folder / f"{fingerprint(data_folder)}.sock"


def default_socket() -> Path | None:
    """Where epistemic-graph's clients look for a daemon."""
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    return Path(runtime, "epistemic-graph.sock") if runtime else None


def configured_socket(settings: Settings) -> Path | None:
    return Path(settings.socket) if settings.socket else None


def read_secret(settings: Settings) -> str:
    if settings.auth_secret:
        return settings.auth_secret
    file = settings.data_folder / SECRET_FILE
    try:
        secret = file.read_text(encoding="utf-8-sig").strip()
    except (OSError, ValueError) as error:
        raise AuthError(
            f"cannot read the secret ({error}): give a token, or set {variable_name('auth_secret')}"
        ) from None
    if not secret:
        raise AuthError(f"{file} is empty: restore it, or delete it to get a new secret")
    return secret


def _private_folder(path: Path) -> Path:
    with suppress(FileExistsError):  # whatever is there is judged below
        path.mkdir(mode=0o700)
    found = path.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise InvalidRequest(
            f"{path} must be a folder that you own, with mode 0700:"
            " remove it, or use a data folder with a shorter path"
        )
    return path
