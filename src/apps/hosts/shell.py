"""Finds the session of the coding agent whose shell runs this process."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from ...client.api.client import connect_sync
from ...shared.errors import AccessDenied, AuthError
from ...shared.names import OPERATOR
from .host_process import host_process, open_sessions
from .known import HOSTS, hosts_of_shell
from .project import Project


def calling_session(folder: Path) -> tuple[str, str] | None:
    """Return the host and the key of the session whose shell this is.

    Only hosts that are set up in the folder's project count.
    """
    in_environment = {
        name: key for name, it in HOSTS.items() if (key := os.getenv(it.session_variable or ""))
    }
    # One host may run inside another, and the nearest one is meant.
    for process in psutil.Process().parents():
        host, keys = open_sessions(process.pid)
        if keys and Project.find(folder, host):
            return host, in_environment[host] if in_environment.get(host) in keys else keys[-1]
    # A sandbox may hide the host's process.
    for host, key in in_environment.items():
        if Project.find(folder, host):
            return host, key
    return None


def agent_of_shell(options: dict[str, Any], chosen: dict[str, str]) -> str | None:
    """Return the agent that a command acts as in a coding agent's shell, or None if it is no
    project's.

    That is the shell's session. If the session cannot be identified, it is the project's account,
    so that the command still has no more than an agent's rights. `options` are those of `connect`.
    `chosen` has the settings by which the command line or the environment names a daemon: one that
    is not the project's, such as a scratch daemon, does not know the account.
    """
    for folder in _project_folders():
        if session := _session_id(folder, options):
            return session
    for host in hosts_of_shell():
        project = Project.find(Path(), host)
        if project and project.agent and chosen in ({}, project.connection):
            with connect_sync(**options) as operator:  # no session may have registered it yet
                operator.agents.join(project.agent, project.team)
            return project.agent
    return None


def _project_folders() -> Iterator[Path]:
    """Yield the working folder, and then the hosts' own, since an agent can `cd` anywhere."""
    yield Path()
    for process in psutil.Process().parents():
        if open_sessions(process.pid)[1]:
            with suppress(psutil.Error):
                yield Path(host_process(process.pid).cwd())


def _session_id(folder: Path, options: dict[str, Any]) -> str | None:
    """Return the id of this shell's session, if that belongs to the folder's project."""
    host, key = calling_session(folder) or ("", "")
    if key and (project := Project.find(folder, host)):
        # The account is registered only when the project's first session starts.
        with (
            suppress(AuthError, AccessDenied),
            connect_sync(**options, agent=project.agent) as account,
        ):
            if account.agent != OPERATOR and (session := account.sessions.find(project.team, key)):
                return session.id
    return None
