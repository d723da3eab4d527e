"""config.toml and manifest.json."""

import re
import tomllib
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from ...shared.errors import InvalidRequest
from . import layout
from .folder import Folder
from .records import convert, parse_json

MAX_INTERVAL_SECS = 366 * 24 * 3600  # a thread cannot wait without end

Resolution = Literal["ask", "local", "remote", "merge"]

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")


def variable_in(api_key: str) -> str:
    if match := _VARIABLE.fullmatch(api_key.strip()):
        return match[1]
    raise ValueError('api_key names a variable, as in "${VARIABLE}": a key belongs in no file')


class Provider(Struct):
    """A service that the agent's host uses, such as a model."""

    api_key: str = ""

    def __post_init__(self) -> None:
        if self.api_key:
            variable_in(self.api_key)


class Kernel(Provider, forbid_unknown_fields=True):
    api_key: str = "${GRAPH_SERVICE_TOKEN}"
    endpoint: str = ""
    workspace_id: str = ""

    def __post_init__(self) -> None:
        variable_in(self.api_key)


class Policies(Struct, forbid_unknown_fields=True):
    conflict_resolution: Resolution = "ask"
    policy_changes_require_approval: bool = True


class Sync(Struct, forbid_unknown_fields=True):
    auto: bool = True
    interval: Annotated[float, Meta(gt=0, le=MAX_INTERVAL_SECS)] = 300
    on_boot: bool = True
    on_shutdown: bool = True
    policies: Policies = field(default_factory=Policies)


class Config(Struct, forbid_unknown_fields=True):
    kernel: Kernel = field(default_factory=Kernel)
    sync: Sync = field(default_factory=Sync)
    providers: dict[str, Provider] = {}


class Engine(Struct):
    name: str = ""
    version: str | float = ""


class Manifest(Struct):
    """It is never written again, so other keys stay."""

    workspace_id: str = ""
    workspace_version: str | float = ""
    engine: Engine | None = None
    boot_order: list[Any] = []


def load_config(folder: Folder) -> Config:
    path = config_path(folder)
    return convert(_tables(folder, path), Config, path) if path else Config()


def config_path(folder: Folder) -> str | None:
    """One in the root may well be another program's, so it counts only with a table of ours."""
    own, in_root = layout.CONFIGS
    if folder.read_bytes(own) is not None:
        return own
    return in_root if {"kernel", "sync"} & {*map(str.lower, _tables(folder, in_root))} else None


def load_manifest(folder: Folder) -> Manifest | None:
    text = folder.read(layout.MANIFEST)
    return parse_json(text, Manifest, layout.MANIFEST) if text else None


def _tables(folder: Folder, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(folder.read(path))
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"{path}: not valid TOML: {error}") from None
