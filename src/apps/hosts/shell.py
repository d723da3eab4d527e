"""Finds the session of the coding agent whose shell runs this process."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from ...client.api.client import connect_sync
from ...shared.errors import AccessDenied, AuthError
from ...shared.names import OPERATOR
from .host_process import folders_of_session, open_sessions
from .known import HOSTS, hosts_of_shell
from .project import Checkout, Project


class CallingSession(NamedTuple):
    host: str
    key: str | None
    """The host's id for the session, if that is known."""
    project: Project
    """The project that it was started in, which the agent may have left with `cd`."""


def calling_session() -> CallingSession | None:
    """Return the session whose shell this is, or None if no host that is set up runs it."""
    for host, sessions in _candidates():
        here = Checkout.find(Path()).record_file
        in_this_project = [it for it in sessions if Checkout.find(it[1]).record_file == here]
        key, folder = (in_this_project or sessions)[-1]
        if project := Project.find(folder, host):
            return CallingSession(host, key, project)
    return None


def _candidates() -> Iterator[tuple[str, list[tuple[str | None, Path]]]]:
    """Yield each host that may run this shell, with the keys and folders of its possible sessions.

    One host may run inside another, so the nearest comes first.
    """
    keys = {name: os.getenv(HOSTS[name].session_variable or "") for name in hosts_of_shell()}
    for process in psutil.Process().parents():
        host, folders = open_sessions(process.pid)
        if (key := keys.get(host)) and key in folders:
            folders = {key: folders[key]}
        if folders and (host in keys or not keys):
            yield host, [(key, Path(folder)) for key, folder in folders.items()]
    # A sandbox may hide the host's process, or its hooks may not have run.
    for host, key in keys.items():
        known = folders_of_session(host, key) if key else []
        yield host, [(key, folder) for folder in known or [Path()]]


def session_options(options: dict[str, Any], chosen: dict[str, str]) -> dict[str, Any] | None:
    """Extend the options of `connect` to act as this shell's session. Return None if it has none.

    If the session cannot be identified, they act as the project's account, so that a command still
    has no more than an agent's rights. `chosen` has the settings by which the command line or the
    environment names a daemon. One that is not the project's does not know the account.
    """
    if not (calling := calling_session()):
        return None
    project = calling.project
    if not chosen:
        options = options | project.connection
    if calling.key:
        # The account is registered only when the project's first session starts.
        with (
            suppress(AuthError, AccessDenied),
            connect_sync(**options, agent=project.agent) as account,
        ):
            is_agent = account.agent != OPERATOR  # a token may be the operator's
            if is_agent and (session := account.sessions.find(project.team, calling.key)):
                return options | {"agent": session.id}
    if not project.agent or chosen not in ({}, project.connection):
        return None
    with connect_sync(**options) as operator:  # no session may have registered it yet
        operator.agents.join(project.agent, project.team)
    return options | {"agent": project.agent}
