"""Merging our server and hooks into a host's config, and taking them out again.

All the files are worked out before any is written, so one that cannot be read changes nothing.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any

import tomlkit

from ...shared.errors import InvalidRequest
from .hook import COMMIT_REFUSED
from .known import HOSTS
from .work_tree import RECORD, Flags, agents_in, record_file

Files = dict[Path, str]
"""The text that each file is to have. An empty one is removed."""
Table = Any
"""A JSON object or a TOML table."""

_SERVER = "epigraph"
_HOOKS = "epigraph.apps.hosts"  # the module to run, by which we also know our own entries
_HOOK_TIMEOUT_SECS = 10  # the hook gives up sooner by itself
# Without -P, a file of the project could take the place of a module.
_PYTHON = [sys.executable, "-P", "-m"]
# Codex keeps the rest of its environment from a server, which would then differ from the hooks.
_PASSED_ON = [
    "GRAPH_SERVICE_TOKEN",
    "GRAPH_SERVICE_AUTH_SECRET",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
]
_SHEBANG = "#!/bin/sh\n"
_SHELL_SCRIPT = re.compile(r"#!.*\b(sh|bash|dash|zsh)\b")


def host_files(name: str, root: Path | None, flags: Flags | None) -> Files:
    """For a project, or with no `root` for the user. With no `flags`, our entries are removed."""
    host = HOSTS[name]
    moved = None if root else os.getenv(host.folder_variable or "")
    folder = Path(moved) if moved else (root or Path.home()) / host.folder
    servers = Path(os.path.normpath(folder / host.servers_file))
    if name == "claude-code" and not root:
        servers = Path(moved or Path.home(), ".claude.json")
    words = None if flags is None else [f"--{key}={value}" for key, value in flags.items()]
    hooks = folder / host.hooks_file
    return {
        servers: _edited(servers, lambda config: _set_server(config, servers, words)),
        hooks: _edited(hooks, lambda config: _set_hooks(config, name, words)),
    }


def guard_files(name: str, root: Path, flags: Flags | None) -> Files:
    """The pre-commit hook stays while any work tree has an agent."""
    record, agents = record_file(root), agents_in(root)
    agents = agents | {name: flags} if flags else {it: agents[it] for it in agents if it != name}
    script, common = (
        _git_path(root, "--git-path", "hooks/pre-commit"),
        _git_path(root, "--git-common-dir"),
    )
    records = {*common.glob(RECORD), *common.glob(f"worktrees/*/{RECORD}")} - {record.resolve()}
    lines = [it for it in _read(script).splitlines(keepends=True) if _HOOKS not in it]
    if agents or records:
        guard = f"{shlex.join([*_PYTHON, _HOOKS, 'git'])} || [ $? != {COMMIT_REFUSED} ]"
        first, *rest = lines or [_SHEBANG]
        if not first.startswith("#!"):
            first, rest = "", lines  # git runs it with sh
        elif not _SHELL_SCRIPT.match(first):
            raise InvalidRequest(
                f"{script} is no shell script, so the guard cannot be added to it: call it from"
                " one, or give --no-guard"
            )
        lines = [first and first.rstrip("\n") + "\n", f"{guard} || exit 1\n", *rest]
    return {
        record: json.dumps(agents, indent=2) + "\n" if agents else "",
        script: "" if lines == [_SHEBANG] else "".join(lines),
    }


def write(path: Path, text: str) -> bool:
    """All or nothing, keeping a link and the mode. Returns whether the file changed."""
    if text == _read(path):
        return False
    target = path.resolve()
    if not text and not path.is_symlink():
        path.unlink()
        return True
    target.parent.mkdir(parents=True, exist_ok=True)
    new_mode = 0o755 if path.name == "pre-commit" else 0o644
    mode = target.stat().st_mode if target.exists() else new_mode
    draft = target.with_name(f"{target.name}.{os.getpid()}")
    draft.touch(0o600)
    draft.write_bytes(text.encode())
    draft.chmod(mode)
    draft.replace(target)
    return True


def _set_server(config: Table, file: Path, words: list[str] | None) -> None:
    key = "mcp_servers" if file.suffix == ".toml" else "mcpServers"
    if words is not None:
        # The user's other settings for the server, such as `env`, stay.
        server = config.setdefault(key, {}).setdefault(_SERVER, {})
        server.update(command=_PYTHON[0], args=[*_PYTHON[1:], "epigraph", "mcp", *words])
        if file.suffix == ".toml":
            server.setdefault("env_vars", _PASSED_ON)
    elif config.get(key, {}).pop(_SERVER, None) is not None and not config[key]:
        del config[key]


def _set_hooks(config: Table, name: str, words: list[str] | None) -> None:
    host, hooks = HOSTS[name], config.get("hooks", {})
    had_hooks = bool(hooks)
    for event, its_name in host.events.items():
        entries = hooks.get(its_name, [])
        kept = [*filter(None, map(_without_ours, entries))]
        if words is not None:
            command = shlex.join([*_PYTHON, _HOOKS, name, event, *words])
            ours: Table = {"type": "command", "command": command, "timeout": _HOOK_TIMEOUT_SECS}
            ours = ours if name == "cursor" else {"hooks": [ours]}
            ours = {"matcher": host.editing_tools} | ours if event == "edit" else ours
            if ours not in entries or len(entries) > len(kept) + 1:
                hooks[its_name] = [*kept, ours]
        elif kept:
            hooks[its_name] = kept
        elif entries:
            del hooks[its_name]
    if hooks:
        if name == "cursor":
            config.setdefault("version", 1)
        config["hooks"] = hooks
    elif had_hooks:
        del config["hooks"]
        if config.keys() == {"version"}:
            config.clear()


def _without_ours(entry: Table) -> Table | None:
    if inner := entry.get("hooks"):
        others = [*filter(_without_ours, inner)]
        return entry | {"hooks": others} if others else None
    return None if _HOOKS in entry.get("command", "") else entry


def _edited(file: Path, edit: Callable[[Table], None]) -> str:
    """A file that needs no change keeps its text. TOML keeps its comments in any case."""
    text = _read(file)
    plain, is_toml = text.removeprefix("\ufeff"), file.suffix == ".toml"
    try:
        config = tomlkit.parse(plain) if is_toml else json.loads(plain.strip() or "{}")
        before = config.unwrap() if is_toml else deepcopy(config)
        edit(config)
    except (ValueError, AttributeError, TypeError) as error:
        raise InvalidRequest(f"{file} is not a config that can be merged into: {error}") from None
    if (config.unwrap() if is_toml else config) == before:
        return text
    if is_toml:
        merged = tomlkit.dumps(config).rstrip("\r\n")
    else:
        indent = re.search(r"^[ \t]+", plain, re.MULTILINE)
        merged = json.dumps(config, indent=indent[0] if indent else 2, ensure_ascii=False)
    merged = merged + "\n" if merged.strip("{}") else ""
    return re.sub(r"\r?\n", "\r\n", merged) if "\r\n" in text else merged


def _read(file: Path) -> str:
    try:
        return file.read_bytes().decode() if file.exists() else ""
    except UnicodeDecodeError:
        raise InvalidRequest(f"{file} is not text in UTF-8") from None


def _git_path(root: Path, *question: str) -> Path:
    done = subprocess.run(["git", "rev-parse", *question], cwd=root, capture_output=True, text=True)
    if done.returncode:
        raise InvalidRequest(f"git cannot find the repository's hooks: {done.stderr.strip()}")
    return (root / done.stdout.rstrip("\n")).resolve()
