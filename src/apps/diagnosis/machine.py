"""Checks of this machine's files."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from ...client.net.local import LocalDaemon
from ...shared import folders, model_files
from ...shared.errors import AuthError
from ...shared.limits import MIB
from ...shared.settings import Settings, config_file, config_holds_secrets, variable_name
from .finding import Finding


def check_machine(settings: Settings) -> Iterator[Finding]:
    yield from _sockets(settings)
    yield from _permissions(settings)
    yield from _weak_secret(settings)
    yield from _disk(settings.data_folder)
    if not (settings.endpoints or settings.gateway):  # only a daemon's machine needs these
        yield from _unwritable(settings.data_folder)
        yield from _model(settings.embedding_model)


def _socket_paths(settings: Settings) -> list[Path]:
    if not settings.endpoints:
        return list(map(Path, LocalDaemon(settings, autostart=False).sockets))
    return folders.listed_sockets(settings)


def _sockets(settings: Settings) -> Iterator[Finding]:
    for path in _socket_paths(settings):
        try:
            if path.exists() and not folders.answers(path):
                yield Finding(
                    "socket",
                    f"{path} is stale: nothing listens there",
                    "start its daemon again, which replaces it, or remove it",
                )
        except OSError as error:
            yield Finding(
                "socket", f"cannot use {path}: {error.strerror}", "run as its owner, or use TCP"
            )


def _permissions(settings: Settings) -> Iterator[Finding]:
    private = [settings.data_folder, folders.secret_file(settings)]
    if config_holds_secrets():
        private.append(config_file())
    for path in private:
        if os.access(path, os.F_OK) and (mode := path.stat().st_mode & 0o777) & 0o077:
            yield Finding(
                "permissions",
                f"{path} is open to other users, with mode {mode:04o}",
                f"run `chmod go= {shlex.quote(str(path))}`; if they may have read a secret,"
                " run `epigraph secret rotate`",
            )


def _unwritable(folder: Path) -> Iterator[Finding]:
    existing = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        yield Finding(
            "permissions",
            f"{existing} is not a folder that you can write in, so you cannot start a daemon",
            f"make it one, or set {variable_name('persist_dir')} to another data folder",
        )


def _weak_secret(settings: Settings) -> Iterator[Finding]:
    given = settings.auth_secret or settings.secret_file
    if settings.token or not (given or os.access(folders.secret_file(settings), os.F_OK)):
        return
    try:
        if len(folders.read_secret(settings)) < folders.STRONG_SECRET_CHARS:
            problem = "the secret is short enough for a token's holder to guess it"
            yield Finding("secret", problem, "replace it: see `epigraph secret rotate --help`")
    except AuthError as error:
        yield Finding("secret", str(error), f"check {folders.secret_file(settings)}")


def _disk(folder: Path) -> Iterator[Finding]:
    if os.access(folder, os.F_OK) and (free := folders.free_bytes(folder)) < folders.LOW_DISK_BYTES:
        yield Finding(
            "disk",
            f"the disk that holds {folder} has {free // MIB} MiB left",
            "make room; writes resume with no restart",
        )


def _model(model: str) -> Iterator[Finding]:
    if model.lower() == "none":
        return
    otherwise = f"or set {variable_name('embedding_model')} to another folder, or to none"
    if Path(model).is_absolute():
        remedy = f"put tokenizer.json and model.onnx there, {otherwise}"
    else:
        remedy = f"let the first search download it, which needs the network, {otherwise}"
    for choices in (("tokenizer.json",), model_files.weights_files(model)):
        if not any(model_files.find(model, file, download=False) for file in choices):
            yield Finding("model", f"the embedding model {model!r} is not on this machine", remedy)
            return
