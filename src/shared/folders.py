"""What a daemon and its local clients find through the data folder: the socket and the secret."""

import hashlib
import os
import socket
import stat
from contextlib import suppress
from functools import partial
from pathlib import Path

from .errors import AuthError, InvalidRequest
from .limits import MIB
from .settings import Settings, variable_name
from .wire.placement import parse_endpoints

MAX_SOCKET_PATH_BYTES = 103  # sun_path holds 104 bytes on macOS and 108 on Linux
STRONG_SECRET_CHARS = 16
LOW_DISK_BYTES = 64 * MIB  # a few write-ahead logs at their largest
SECRET_FILE = "secret"
LOCK_FILE = "daemon.lock"
LOG_FILE = "daemon.log"
UNIT_LINK = "systemd.unit"
"""Points to the user unit that serves this folder, if one is installed."""


def fingerprint(data_folder: Path) -> str:
    """Return a hash of a data folder's path, which identifies it without revealing it."""
    return hashlib.sha256(bytes(data_folder)).hexdigest()[:24]


def home_socket(data_folder: Path) -> Path:
    """Return the socket that every daemon listens on. It depends only on the data folder."""
    path = data_folder / "daemon.sock"
    return path if len(bytes(path)) <= MAX_SOCKET_PATH_BYTES else spare_socket(data_folder)


def spare_socket(data_folder: Path) -> Path:
    """Return a socket path in /tmp, for a data folder that cannot hold a socket itself."""
    # Not TMPDIR, which differs between a login shell and the programs that a desktop starts.
    folder = _private_folder(Path(f"/tmp/epigraph-{os.getuid()}"))
    return folder / f"{fingerprint(data_folder)}.sock"


def default_socket() -> Path | None:
    """Return the socket at which epistemic-graph's clients look for a daemon."""
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    return Path(runtime, "epistemic-graph.sock") if runtime else None


def configured_socket(settings: Settings) -> Path | None:
    return Path(settings.socket) if settings.socket else None


def listed_sockets(settings: Settings) -> list[Path]:
    """Return the paths of the Unix sockets among the configured endpoints."""
    addresses = (endpoint.address for endpoint in parse_endpoints(settings.endpoints))
    return [Path(address) for address in addresses if isinstance(address, str)]


def owner_note(socket_path: Path) -> Path:
    """Return the file that records which data folder a socket last served.

    It outlives the socket.
    """
    return Path(f"{socket_path}.owner")


def answers(path: Path) -> bool:
    """Whether something listens on a Unix socket. Raises `OSError` if that cannot be told."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except (ConnectionRefusedError, FileNotFoundError):
            return False
        except BlockingIOError:  # its backlog is full
            pass
        return True


def free_bytes(folder: Path) -> int:
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize


def secret_file(settings: Settings) -> Path:
    return Path(settings.secret_file or settings.data_folder / SECRET_FILE)


def retired_keys_file(settings: Settings) -> Path:
    """Return the file of the public keys that signed receipts under earlier secrets.

    It has one key in hex on each line, oldest first.
    """
    return secret_file(settings).with_name("retired-receipt-keys")


def new_secret() -> str:
    import secrets

    return secrets.token_urlsafe(32)


def write_secret(file: Path, secret: str) -> None:
    """Write a secret file atomically and durably. A replaced file's owner is kept."""
    file = file.resolve()
    draft = file.with_name(f"{file.name}.new")
    draft.unlink(missing_ok=True)
    with open(draft, "x", encoding="utf-8", opener=partial(os.open, mode=0o600)) as stream:
        with suppress(FileNotFoundError):
            os.fchown(stream.fileno(), file.stat().st_uid, -1)
        print(secret, file=stream, flush=True)
        os.fsync(stream.fileno())
    draft.replace(file)
    folder = os.open(file.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def read_secret(settings: Settings) -> str:
    if settings.auth_secret:
        return settings.auth_secret
    file = secret_file(settings)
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
