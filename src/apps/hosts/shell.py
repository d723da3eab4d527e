"""Finds the session of the coding agent whose shell runs this process."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from ...client.api.client import connect_sync
from ...shared.errors import AccessDenied, AuthError
from .host_process import open_sessions
from .known import HOSTS
from .project import Project


def calling_session() -> tuple[str, str] | None:
    """Return the host and the key of the current project's session whose shell this is, if any."""
    in_environment = {
        name: key for name, it in HOSTS.items() if (key := os.getenv(it.session_variable or ""))
    }
    # One host may run inside another, and the nearest one is meant.
    for process in psutil.Process().parents():
        host, keys = open_sessions(process.pid)
        if keys and Project.find(Path(), host):
            return host, in_environment[host] if in_environment.get(host) in keys else keys[-1]
    # A sandbox may hide the host's process.
    for host, key in in_environment.items():
        if Project.find(Path(), host):
            return host, key
    return None


def session_of_shell(options: dict[str, Any]) -> str | None:
    """Return the id of the session in the current project, or None in a person's own shell.

    `options` are those of `connect`, and say which daemon to ask.
    """
    if not any(os.getenv(it.session_variable or it.shell_variable or "") for it in HOSTS.values()):
        return None
    host, key = calling_session() or ("", "")
    if key and (project := Project.find(Path(), host)):
        # The account is registered only when the project's first session starts.
        with (
            suppress(AuthError, AccessDenied),
            connect_sync(**options, agent=project.agent) as account,
        ):
            if session := account.sessions.find(project.team, key):
                return session.id
    return None
