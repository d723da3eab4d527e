"""Finds the session of the coding agent whose shell runs this process."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...client.api.client import connect_sync
from ...shared.errors import AccessDenied, AuthError
from .known import HOSTS
from .project import Project


def keys_in_environment() -> dict[str, str]:
    """Return, by host, the session key that it has given to its agent's shell."""
    return {
        name: key for name, it in HOSTS.items() if (key := os.getenv(it.session_variable or ""))
    }


def session_of_shell(options: dict[str, Any]) -> str | None:
    """Return the id of the session in the current project, or None in a person's own shell.

    `options` are those of `connect`, and say which daemon to ask.
    """
    for host, key in keys_in_environment().items():
        if project := Project.find(Path.cwd(), host):
            # The account is registered only when the project's first session starts.
            with (
                suppress(AuthError, AccessDenied),
                connect_sync(**options, agent=project.agent) as account,
            ):
                if session := account.sessions.find(project.team, key):
                    return session.id
    return None
