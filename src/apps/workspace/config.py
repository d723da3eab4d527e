"""Reads the JSON and TOML files that people type, such as config.toml and manifest.json."""

import json
import re
import tomllib
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from ...shared.errors import InvalidRequest
from . import layout
from .folder import Folder

T = TypeVar("T")

_FREE_FORM = ("inputs_schema", "outputs_schema", "verification", "providers")
_CHOICES = ("tier", "tool_tiers_allowed", "conflict_resolution", "state")

MAX_INTERVAL_SECS = 366 * 24 * 3600  # a thread's timeout must be finite

Resolution = Literal["ask", "local", "remote", "merge"]

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")


def parse_json(text: str, kind: type[T], where: str) -> T:
    """Parses JSON into `kind`. `where` names the file in error messages."""
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
        msgspec.json.encode(value)  # rejects lone surrogates, which could never be written back
        return convert(value, kind, where)
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"{where}: not valid JSON: {error}") from None


def convert(value: object, kind: type[T], where: str) -> T:
    """Converts parsed JSON or TOML into `kind`. `where` names the file in error messages.

    Keys and choices may be in any letter case. Otherwise a key such as `Approval` would be ignored
    as unknown, and the restriction in it lost.
    """
    try:
        return msgspec.convert(_folded(value), kind, strict=False)
    except ValueError as error:
        raise InvalidRequest(f"{where}: {error}") from None


def to_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def _folded(value: Any, key: str = "") -> Any:
    if key in _FREE_FORM:
        return value
    if isinstance(value, list):
        return [_folded(item, key) for item in value]
    if isinstance(value, dict):
        fields = _without_repeats([(_keyword(name), item) for name, item in value.items()])
        return {name: _folded(item, name) for name, item in fields.items() if item is not None}
    return _keyword(value) if isinstance(value, str) and key in _CHOICES else value


def _keyword(text: str) -> str:
    return text.strip().lower().replace("-", "_")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} is given twice")
        found[key] = value
    return found


def variable_in(api_key: str) -> str:
    """Returns the name of the environment variable in a setting such as `${NAME}`."""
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
    """The `[kernel]` table: how to reach the daemon."""

    api_key: str = "${GRAPH_SERVICE_TOKEN}"
    endpoint: str = ""
    workspace_id: str = ""

    def __post_init__(self) -> None:
        variable_in(self.api_key)


class Policies(Struct, forbid_unknown_fields=True):
    """The `[sync.policies]` table."""

    conflict_resolution: Resolution = "ask"
    policy_changes_require_approval: bool = True


class Sync(Struct, forbid_unknown_fields=True):
    """The `[sync]` table: when to sync."""

    auto: bool = True
    interval: Annotated[float, Meta(gt=0, le=MAX_INTERVAL_SECS)] = 300
    on_boot: bool = True
    on_shutdown: bool = True
    policies: Policies = field(default_factory=Policies)


class Config(Struct, forbid_unknown_fields=True):
    """The contents of config.toml."""

    kernel: Kernel = field(default_factory=Kernel)
    sync: Sync = field(default_factory=Sync)
    providers: dict[str, Provider] = {}


class Engine(Struct):
    name: str = ""
    version: str | float = ""


class Manifest(Struct):
    """The keys of manifest.json that Epigraph reads. It never rewrites the file."""

    workspace_id: str = ""
    workspace_version: str | float = ""
    engine: Engine | None = None
    boot_order: list[Any] = []


def load_config(folder: Folder) -> Config:
    path = config_path(folder)
    return convert(_tables(folder, path), Config, path) if path else Config()


def config_path(folder: Folder) -> str | None:
    """Returns the path of the workspace's config.toml, or None if it has none.

    A config.toml in the root may be another program's, so it counts only if it has a `[kernel]` or
    a `[sync]` table.
    """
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
