"""How a host's MCP server learns which session it works for.

Hooks are always told the session's id, but an MCP server is told late, or once, or never. Both are
children of the host's process, so the hook server keeps a file for each such process that lists
its open sessions, and the MCP server reads it. So do commands in the agent's shell.
"""

import json
import os
import re
import select
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from .project import replace_file
from .relay import runtime_folder

_SHELLS = {"sh", "bash", "dash", "zsh", "fish", "ksh"}


def host_process(parent: int) -> psutil.Process:
    """Return the host, given the parent of a hook or server. A shell may stand between them."""
    process = psutil.Process(parent)
    while process.name() in _SHELLS and (above := process.parent()):
        process = above
    return process


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def can_be_woken(host: psutil.Process) -> bool:
    """Whether Claude Code can get another prompt. If not, it waits for our hook before it exits."""
    with suppress(psutil.Error):
        words = host.cmdline()
        if re.search(r"--input-format[= ]stream-json", " ".join(words)):
            return not _input_has_ended(host)
        return not {"-p", "--print"} & {*words} and bool(host.terminal())
    return False


def _input_has_ended(process: psutil.Process) -> bool:
    """Whether a process reads a file, or a pipe that has been closed. Only Linux can tell."""
    link = Path(f"/proc/{process.pid}/fd/0")
    with suppress(OSError):
        if not link.is_fifo():
            return link.is_file()
        with os.fdopen(os.open(link, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
            poll = select.poll()
            poll.register(pipe, select.POLLHUP)
            return bool(poll.poll(0))
    return False


def session_key(host: str, meta: Mapping[str, Any] | None = None) -> str:
    """Return the host's id for the session that calls this MCP server now.

    `meta` is the `_meta` of the tool call. The key changes when the user clears the conversation
    or resumes another, so ask on each call. If no hook runs and the host gives no id, the server
    is a session of its own.
    """
    turn = (meta or {}).get("x-codex-turn-metadata")
    if isinstance(turn, dict) and isinstance(key := turn.get("session_id"), str):
        return key
    keys = [*open_sessions(os.getppid())[1]]
    at_start = os.getenv("CLAUDE_CODE_SESSION_ID") if host == "claude-code" else None
    if keys and at_start not in keys:
        return keys[-1]
    return at_start or _own_key()


def open_sessions(parent: int) -> tuple[str, dict[str, str]]:
    """Return a host's name, and the folders of its sessions by key.

    The session that was active last is last.
    """
    with suppress(OSError, psutil.Error):  # a sandbox may also deny the folder
        name, folders = json.loads(_sessions_file(host_process(parent)).read_bytes())
        return name, folders
    return "", {}


def folders_of_session(host: str, key: str) -> list[Path]:
    """Return the folders in which a session is open, for a caller that cannot see its host."""
    found = []
    with suppress(OSError):
        for file in Path(runtime_folder()).glob("host-*.json"):
            with suppress(FileNotFoundError):  # its host has just exited
                name, folders = json.loads(file.read_bytes())
                if name == host and key in folders:
                    found.append(Path(folders[key]))
    return found


def list_sessions(host: psutil.Process, name: str, folders: dict[str, str]) -> None:
    """Record what `open_sessions` returns for a host."""
    if folders:
        replace_file(_sessions_file(host), json.dumps([name, folders]))
    else:
        _sessions_file(host).unlink(missing_ok=True)


def _sessions_file(host: psutil.Process) -> Path:
    # The start time tells the host from a later process with the same id.
    return Path(runtime_folder(), f"host-{host.pid}-{host.create_time():.0f}.json")


@cache
def _own_key() -> str:
    return os.urandom(16).hex()
