"""Settings: flags, then the environment, then config.json, then defaults."""

import json
import os
from pathlib import Path
from typing import Annotated, Any, Literal, get_type_hints

import msgspec
import platformdirs

from .errors import InvalidRequest

SECRET_SETTINGS = ("auth_secret", "token", "store", "chat_model_key")
"""The settings that may contain a key or a password."""

_PREFIX = "graph_service_"
_FORMER_PREFIX = f"{_PREFIX}taxonomy_model"  # of the settings that are now `chat_model*`
_PATHS = ("socket", "secret_file", "persist_dir", "intent_policy")
# Taking an empty one of these as unset would give a caller more rights than were meant.
_NEVER_EMPTY = ("token", "intent_policy")
_MAX_CHECKPOINT_SECS = 366 * 24 * 3600
_MAX_HISTORY_DAYS = 365_000
_MAX_MEMORY_MB = 2**40


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """The settings.

    A field is `graph_service_<field>` in config.json, and in upper case as a variable.
    """

    socket: str | None = None
    tcp_addr: str | None = None
    metrics_addr: str | None = None
    auth_secret: str | None = None
    secret_file: str | None = None
    checkpoint_secs: Annotated[float, msgspec.Meta(ge=0, le=_MAX_CHECKPOINT_SECS)] = 300
    persist_on_shutdown: bool = True
    persist_dir: str | None = None
    endpoints: tuple[str, ...] = ()
    gateway: Annotated[str, msgspec.Meta(pattern=r"^https?://[^/\s]\S*$")] | None = None
    token: str | None = None
    store: str | None = None
    memory_mb: Annotated[float, msgspec.Meta(gt=0, le=_MAX_MEMORY_MB)] = 512
    quota_mb: Annotated[float, msgspec.Meta(gt=0, le=_MAX_MEMORY_MB)] = 1024
    reserve_mb: Annotated[float, msgspec.Meta(ge=0, le=_MAX_MEMORY_MB)] = 256
    history_days: Annotated[float, msgspec.Meta(gt=0, le=_MAX_HISTORY_DAYS)] | None = None
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    intent_policy: str | None = None
    chat_model_url: str | None = None
    chat_model: str | None = None
    chat_model_key: str | None = None
    chat_model_command: str | None = None
    chat_model_secs: Annotated[float, msgspec.Meta(gt=0, le=60)] = 60
    epistemic_clients: Literal["none", "local", "anywhere"] = "local"

    def __repr__(self) -> str:
        return f"<Settings for {self.data_folder}>"  # the secret stays out of tracebacks

    @property
    def data_folder(self) -> Path:
        return Path(self.persist_dir or platformdirs.user_data_dir("epigraph")).resolve()


def variable_name(field: str) -> str:
    return f"{_PREFIX}{field}".upper()


def config_file() -> Path:
    return platformdirs.user_config_path("epigraph") / "config.json"


def load_settings(**flags: Any) -> Settings:
    """Return the settings. `flags` are named like its fields, and None leaves one unset."""
    _check_spelling()
    file = config_file()
    configured = _read_config(file)
    values = {}
    for field in Settings.__struct_fields__:
        for source, value in (
            (field, flags.get(field)),
            (variable_name(field), os.environ.get(variable_name(field))),
            (f"{_PREFIX}{field} in {file}", configured.get(_PREFIX + field)),
        ):
            if value == "" and (source == field or field in _NEVER_EMPTY):
                raise InvalidRequest(f"{source} is empty: give it a value, or leave it out")
            if value not in (None, ""):
                values[field] = _convert(field, value, source)
                break
    return Settings(**values)


def config_holds_secrets() -> bool:
    configured = _read_config(config_file())
    return any(configured.get(_PREFIX + field) for field in SECRET_SETTINGS)


def _check_spelling() -> None:
    """Other programs use variables with our prefix too, so only a near miss is refused."""
    names = {name for name in os.environ if name.lower().startswith(_PREFIX)}
    for name in sorted(names - {*map(variable_name, Settings.__struct_fields__)}):
        _refuse_former_name(name, "the environment")
        from difflib import get_close_matches

        if meant := get_close_matches(name.lower().removeprefix(_PREFIX), _NEVER_EMPTY, 1, 0.8):
            raise InvalidRequest(f"unknown variable {name}: write {variable_name(meant[0])}")


def _refuse_former_name(name: str, source: object) -> None:
    if name.lower().startswith(_FORMER_PREFIX):
        current = f"{_PREFIX}chat_model{name[len(_FORMER_PREFIX) :]}"
        current = current.upper() if name.isupper() else current.lower()
        raise InvalidRequest(f"{name} in {source} has been renamed: write {current}")


def _read_config(file: Path) -> dict[str, Any]:
    try:
        config = json.loads(file.read_bytes().strip() or b"{}")
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise InvalidRequest(f"cannot read {file}: {error}") from None
    if not isinstance(config, dict):
        raise InvalidRequest(f"{file} must hold one JSON object")
    known = [_PREFIX + field for field in Settings.__struct_fields__]
    values: dict[str, Any] = {}
    for key, value in config.items():
        _refuse_former_name(key, file)
        if (name := key.lower()) not in known:
            raise InvalidRequest(f"unknown setting {key!r} in {file}; known: {', '.join(known)}")
        values[name] = value
    return values


def _convert(field: str, value: Any, source: str) -> Any:
    try:
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        if field in _PATHS and isinstance(value, str):
            value = str(Path(value).expanduser().absolute())  # a daemon leaves the current folder
        if (
            field == "embedding_model"
            and isinstance(value, str)
            and Path(value).expanduser().is_dir()
        ):
            value = str(Path(value).expanduser().absolute())
        if field == "endpoints" and isinstance(value, str):
            value = _split_list(value)
        kind = get_type_hints(Settings, include_extras=True)[field]
        return msgspec.convert(value, kind, strict=False)
    except (ValueError, OSError, RuntimeError) as error:  # the last two are from odd paths
        raise InvalidRequest(f"bad value for {source}: {error}") from None


def _split_list(text: str) -> Any:
    if text.lstrip().startswith("["):
        return json.loads(text)
    return [item for item in text.split(",") if item.strip()]
