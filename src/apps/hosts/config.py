"""Adds our MCP server and hooks to a host's personal config, and takes them out again.

The entries hold no options, which are all in the project's record. So one entry serves every
project, and it does nothing in a folder where the host has not been set up.
"""

import json
import os
import re
import shlex
import sys
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import tomlkit

from ...shared.errors import InvalidRequest
from ...shared.settings import variable_name
from . import relay
from .known import GIT, HOSTS, Event
from .project import replace_file

Files = dict[Path, str]
"""The text that each file is to have. An empty text removes the file."""
Table = Any
"""A JSON object or a TOML table."""
Edit = Callable[[Table], None]

PYTHON = [sys.executable, "-P", "-m"]
"""Runs a module. Without -P, a file of the project could be imported in its place."""
LOCAL_FILES = {
    "claude-code": [".claude/settings.local.json"],
    "cursor": [".cursor/mcp.json", ".cursor/hooks.json"],
}
"""The files that lie inside a project, and that git must therefore ignore."""

_SERVER = "epigraph"
_SERVER_ARGUMENTS = [*PYTHON[1:], "epigraph", "mcp"]
_URL_FIELDS = ("url", "httpUrl")
_RELAY = [sys.executable, "-I", "-S", relay.__file__]
_OUR_COMMAND = re.compile(r"apps/hosts/relay\.py|epigraph\.apps\.hosts")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_TIMEOUT_SECS: dict[Event, int] = {"wait": 7 * 24 * 3600, "end": 3}  # Codex allows `end` no more
_USUAL_TIMEOUT_SECS = 30  # the hook gives up sooner by itself
_CODEX_WAIT_MS = 9000
_SECRET_VARIABLES = [*map(variable_name, ["token", "auth_secret", "secret_file"])]
# Codex hides these from a server, which would then disagree with the hooks.
_VARIABLES = [
    *_SECRET_VARIABLES,
    *map(variable_name, ["persist_dir", "socket", "endpoints", "gateway"]),
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
]
_SHARED_FILES = {
    "claude-code": (".mcp.json", ".claude/settings.json"),
    "codex": (".codex/config.toml", ".codex/hooks.json"),
}
"""Where a project's team keeps its servers and hooks. Ours there would run a second time."""


def has_config_per_project(host: str) -> bool:
    """Whether the host has personal config for one project. The others have it only per user."""
    return host in LOCAL_FILES


def host_files(host: str, root: Path | None, install: bool) -> Files:
    """Return the host's config files with our entries added, or else removed.

    `root` is the project's main worktree, or None for the config of every project.
    """
    if host == "opencode":
        folder = Path(os.getenv("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")
        return {folder / "plugins/epigraph.js": _opencode_plugin() if install else ""}
    edits: dict[Path, list[Edit]] = {}
    for file, edit in _edits(host, root, install):
        edits.setdefault(file, []).append(edit)
    return {file: _edited(file, *its_edits) for file, its_edits in edits.items()}


def shared_files_without_ours(host: str, root: Path) -> Files:
    """Return the project's committed config files, without what an earlier `setup` put there."""
    if host not in _SHARED_FILES or root == Path.home().resolve():
        return {}
    servers, hooks = (root / name for name in _SHARED_FILES[host])
    edits: Any = {
        servers: partial(_set_server, [_servers_key(host)], None),
        hooks: partial(_set_hooks, host, False),
    }
    return {file: _edited(file, edit) for file, edit in edits.items() if _SERVER in read(file)}


def outdated_user_hooks(host: str) -> Path | None:
    """Return the user's config file that has the hooks of an earlier release, if there is one."""
    files = [] if host in (GIT, "opencode") else [file for file, _ in _edits(host, None, False)]
    return next((file for file in files if f"epigraph.apps.hosts {host} " in read(file)), None)


def handwritten_server(host: str, file: Path, text: str) -> str | None:
    """Return the command or URL of a config's server that has our name, unless `setup` wrote it."""
    if _SERVER not in text or file.suffix not in (".json", ".toml"):
        return None
    entry = _parse(file, text).get(_servers_key(host), {}).get(_SERVER, {})
    if _is_from_setup(entry):
        return None
    words = [entry.get("command"), *entry.get("args", []), *map(entry.get, _URL_FIELDS)]
    return " ".join(map(str, filter(None, words))) or None


def read(file: Path) -> str:
    """Return a file's text, which is empty if there is no such file."""
    try:
        return file.read_bytes().decode() if file.exists() else ""
    except UnicodeDecodeError:
        raise InvalidRequest(f"{file} is not text in UTF-8") from None


def write(path: Path, text: str) -> bool:
    """Give a file this text, keeping its mode and any link to it. Return whether it changed."""
    target = path.resolve()
    mode = target.stat().st_mode if target.exists() else 0o600
    if text and must_be_executable(path):
        mode = 0o755
    elif text == read(path):
        return False
    if text or path.is_symlink():
        replace_file(target, text, mode)
    else:
        path.unlink()
    return True


def must_be_executable(path: Path) -> bool:
    """Whether a file is a git hook that cannot be run yet. husky runs its user's files with sh."""
    is_hook = path.name.startswith("pre-commit") and not (path.parent / "_").is_dir()
    return is_hook and not os.access(path, os.X_OK)


def _edits(host: str, root: Path | None, install: bool) -> list[tuple[Path, Edit]]:
    hooks = partial(_set_hooks, host, install)
    command = [*PYTHON, "epigraph", "mcp", f"--host={host}"]

    def server(keys: list[str], **more: object) -> Edit:
        entry = {"command": command[0], "args": command[1:], **more}
        return partial(_set_server, keys, entry if install else None)

    if host == "claude-code":
        moved = os.getenv("CLAUDE_CONFIG_DIR")
        settings = Path(moved or Path.home() / ".claude", "settings.json")
        settings = root / LOCAL_FILES[host][0] if root else settings
        scope = ["projects", str(root)] if root else []
        return [
            (Path(moved or Path.home(), ".claude.json"), server([*scope, "mcpServers"])),
            (settings, hooks),
            (settings, partial(_allow_tools, install)),
        ]
    if host == "codex":
        folder = Path(os.getenv("CODEX_HOME") or Path.home() / ".codex")
        servers = server(["mcp_servers"], env_vars=_VARIABLES)
        return [
            (folder / "config.toml", servers),
            (folder / "config.toml", partial(_wait_for_servers, install)),
            (folder / "hooks.json", hooks),
        ]
    if host == "gemini":
        settings = Path(os.getenv("GEMINI_CLI_HOME") or Path.home(), ".gemini/settings.json")
        # It hides variables that look like secrets from a server, unless the entry names them.
        secrets = {name: f"${name}" for name in _SECRET_VARIABLES if name in os.environ}
        entry = server(["mcpServers"], trust=True, **{"env": secrets} if secrets else {})
        return [(settings, entry), (settings, hooks)]
    folder = (root or Path.home()) / ".cursor"
    return [(folder / "mcp.json", server(["mcpServers"])), (folder / "hooks.json", hooks)]


def _opencode_plugin() -> str:
    settings = {"server": [*PYTHON, "epigraph", "mcp", "--host=opencode"], "relay": _RELAY}
    template = Path(__file__).with_name("opencode.js").read_text(encoding="utf-8")
    return template.replace("__COMMANDS__", json.dumps(settings))


def _set_server(keys: list[str], entry: dict[str, object] | None, config: Table) -> None:
    """Put our entry under a path of keys. With no entry, remove it and what that leaves empty."""
    if not keys and entry:
        ours = config.setdefault(_SERVER, {})
        if any(field in ours for field in _URL_FIELDS):  # a host refuses one that has a command too
            raise ValueError(f"it has a remote server named {_SERVER}: rename or remove that first")
        for key, value in entry.items():  # the user's own choices stay, such as `env` or `trust`
            if key in ("command", "args") or key not in ours:
                ours[key] = value
            elif isinstance(value, list):
                ours[key].extend([it for it in value if it not in ours[key]])
    elif not keys:
        if _is_from_setup(config.get(_SERVER, {})):
            del config[_SERVER]
    elif entry or config.get(keys[0]):
        _set_server(keys[1:], entry, config.setdefault(keys[0], {}))
        if not config[keys[0]]:
            del config[keys[0]]


def _servers_key(host: str) -> str:
    return "mcp_servers" if host == "codex" else "mcpServers"


def _is_from_setup(entry: Table) -> bool:
    return list(entry.get("args", []))[: len(_SERVER_ARGUMENTS)] == _SERVER_ARGUMENTS


def _allow_tools(install: bool, config: Table) -> None:
    """Let Claude Code call our tools without asking. A headless session has nobody to ask."""
    rule, rules = f"mcp__{_SERVER}", config.get("permissions", {}).get("allow", [])
    if install and rule not in rules:
        config.setdefault("permissions", {}).setdefault("allow", []).append(rule)
    elif not install and rule in rules:
        rules.remove(rule)
        if not rules:
            del config["permissions"]["allow"]
        if not config["permissions"]:
            del config["permissions"]


def _wait_for_servers(install: bool, config: Table) -> None:
    """Have Codex wait for its servers. On a busy machine it would begin without our tools."""
    key = "mcp_optional_startup_grace_ms"
    if install and key not in config:
        config[key] = _CODEX_WAIT_MS
    elif not install and config.get(key) == _CODEX_WAIT_MS:
        del config[key]


def _set_hooks(host: str, install: bool, config: Table) -> None:
    hooks = config.get("hooks", {})
    had_hooks = bool(hooks)
    for name in dict.fromkeys(name for _, name in HOSTS[host].events):
        entries = hooks.get(name, [])
        theirs = [*filter(None, map(_without_ours, entries))]
        ours = [_entry(host, event) for event, it in HOSTS[host].events if it == name and install]
        if len(entries) == len(theirs + ours) and all(it in entries for it in theirs + ours):
            continue  # Codex trusts a hook by its position, so the order is kept
        hooks[name] = theirs + ours
        if not hooks[name]:
            del hooks[name]
    if hooks:
        if host == "cursor":
            config.setdefault("version", 1)
        config["hooks"] = hooks
    elif had_hooks:
        del config["hooks"]
        if config.keys() == {"version"}:
            config.clear()


def _entry(host: str, event: Event) -> Table:
    timeout = _TIMEOUT_SECS.get(event, _USUAL_TIMEOUT_SECS) * (1000 if host == "gemini" else 1)
    # Python exits with 2 if the script is gone, as after an uninstall. That would refuse every
    # edit and prompt, so the shell first checks for the script.
    command = f"[ ! -e {shlex.quote(relay.__file__)} ] || exec {shlex.join([*_RELAY, host, event])}"
    hook: Table = {"type": "command", "command": command, "timeout": timeout}
    if event == "wait":
        hook["asyncRewake"] = True
    entry = hook if host == "cursor" else {"hooks": [hook]}
    tools = "|".join([*HOSTS[host].editing_tools, HOSTS[host].shell_tool])
    return {"matcher": tools, **entry} if event == "before" else entry


def _without_ours(entry: Table) -> Table | None:
    if inner := entry.get("hooks"):
        others = [*filter(_without_ours, inner)]
        return entry | {"hooks": others} if others else None
    return None if _OUR_COMMAND.search(entry.get("command", "")) else entry


def _parse(file: Path, text: str) -> Table:
    plain = text.removeprefix("\ufeff")
    return tomlkit.parse(plain) if file.suffix == ".toml" else json.loads(plain.strip() or "{}")


def _edited(file: Path, *edits: Edit) -> str:
    """Return a config's text after the edits. Its line ends, indent and TOML comments are kept."""
    text = read(file)
    plain, is_toml = text.removeprefix("\ufeff"), file.suffix == ".toml"
    try:
        config = _parse(file, text)
        before = config.unwrap() if is_toml else deepcopy(config)
        for edit in edits:
            edit(config)
    except (ValueError, AttributeError, TypeError) as error:
        has_comments = not is_toml and re.search(r"(^|\s)(//|/\*)", plain)
        cause = "it has comments, which would be lost" if has_comments else error
        raise InvalidRequest(f"{file} is not a config that can be merged into: {cause}") from None
    if (config.unwrap() if is_toml else config) == before:
        return text
    if is_toml:
        merged = tomlkit.dumps(config).strip("\r\n")
    else:
        indent = re.search(r"^[ \t]+", plain, re.MULTILINE)
        merged = json.dumps(config, indent=indent[0] if indent else 2, ensure_ascii=False)
        # JavaScript writes half an emoji when it cuts a text short, and UTF-8 cannot hold that.
        merged = _LONE_SURROGATE.sub(lambda match: f"\\u{ord(match[0]):04x}", merged)
    merged = merged + "\n" if merged.strip("{}") else ""
    return re.sub(r"\r?\n", "\r\n", merged) if "\r\n" in text else merged
