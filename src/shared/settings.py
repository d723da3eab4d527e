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
    """A Unix socket to serve besides the data folder's own. By default it is `epistemic-graph.sock`
    in `XDG_RUNTIME_DIR`."""
    tcp_addr: str | None = None
    """`HOST:PORT` to serve TLS on. The host `tailscale` means this machine's tailnet address."""
    metrics_addr: str | None = None
    """`HOST:PORT` to serve Prometheus metrics on. The host may be `tailscale` here too."""
    auth_secret: str | None = None
    """The operator's secret, in place of the secret file. Other users of the machine can see a
    flag, so prefer the variable."""
    secret_file: str | None = None
    """The file that holds the secret, which must exist. By default it is `secret` in the data
    folder, and the first start creates it."""
    checkpoint_secs: Annotated[float, msgspec.Meta(ge=0, le=_MAX_CHECKPOINT_SECS)] = 300
    """Seconds between checkpoints, or 0 for never. Checkpoints only shorten the next start."""
    persist_on_shutdown: bool = True
    """Whether the daemon makes a checkpoint when it stops cleanly."""
    persist_dir: str | None = None
    """The data folder, which one daemon owns at a time. By default it is `epigraph` in
    `XDG_DATA_HOME`, which is usually `~/.local/share`."""
    endpoints: tuple[str, ...] = ()
    """The shards that a client uses, separated by commas. Each is `[NAME=]unix://PATH` or
    `[NAME=]tcp://HOST:PORT`. By default a client uses the local daemon."""
    gateway: Annotated[str, msgspec.Meta(pattern=r"^https?://[^/\s]\S*$")] | None = None
    """The URL of an HTTP gateway. A client that has a token then uses it in place of the
    daemons."""
    token: str | None = None
    """The token of the agent that a client connects as. Without one, the client is the operator."""
    store: str | None = None
    """A PostgreSQL URL to keep the log in, in place of SQLite in the data folder. Its password is
    kept out of the daemon's log and its workers' environments."""
    memory_mb: Annotated[float, msgspec.Meta(gt=0, le=_MAX_MEMORY_MB)] = 512
    """The memory budget of the daemon and its worker processes."""
    quota_mb: Annotated[float, msgspec.Meta(gt=0, le=_MAX_MEMORY_MB)] = 1024
    """The size in memory to which agents may grow one graph."""
    reserve_mb: Annotated[float, msgspec.Meta(ge=0, le=_MAX_MEMORY_MB)] = 256
    """Agents' writes are rationed when the disk has less free space than this. 0 turns that off."""
    history_days: Annotated[float, msgspec.Meta(gt=0, le=_MAX_HISTORY_DAYS)] | None = None
    """Compact events that are older than this, in each graph that has no retention policy of its
    own. By default all history is kept."""
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    """The embedding model: a name on Hugging Face, a folder, or `none` to search by keywords
    alone."""
    intent_policy: str | None = None
    """The path of a policy file for task boards."""
    chat_model_url: str | None = None
    """The OpenAI-compatible endpoint of the chat model that `learn` and taxonomies ask. Clients and
    the gateway call it. The daemon never does."""
    chat_model: str | None = None
    """The chat model's name."""
    chat_model_key: str | None = None
    """The chat model's API key."""
    chat_model_command: str | None = None
    """A command to run as the chat model, in place of an endpoint."""
    chat_model_secs: Annotated[float, msgspec.Meta(gt=0, le=60)] = 60
    """How long a caller waits for the chat model. The most is 60."""
    epistemic_clients: Literal["none", "local", "anywhere"] = "local"
    """Where epistemic-graph's clients may connect from: `none`, `local` or `anywhere`."""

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
    folder = values.get(f"{_PREFIX}persist_dir")
    if folder and isinstance(folder, str) and not folder.startswith(("/", "~")):
        raise InvalidRequest(
            f"{_PREFIX}persist_dir in {file} is the relative path {folder!r}, which would give"
            " each working folder a store of its own: start it with / or ~/"
        )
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
