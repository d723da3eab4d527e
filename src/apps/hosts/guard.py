"""The commit guard: refuses a commit that changes a file which another agent has reserved."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from ...client.api.client import Client, unopened_client
from ...client.api.modes import Blocking
from ...shared.errors import ShardUnavailable
from ...shared.names import OPERATOR, account_of, short_name
from .changes import staged_changes
from .known import GIT
from .project import LocalSockets, Project
from .relay import deadline_secs
from .shell import calling_session

COMMIT_REFUSED = 3
"""The exit status. Python never ends with it by itself, as it might if Epigraph is uninstalled."""

_LISTED_FILES = 10
_PATHS_PER_CALL = 256
_HINT = (
    "Ask the holder to release it, or commit without it. To commit on the holder's behalf, set"
    " EPIGRAPH_AGENT to its name."
)


def main() -> int:
    """Check the commit that git is making, and return the exit status."""
    try:
        if not (refusals := _refusals()):
            return 0
    except Exception as error:
        print(f"epigraph: the commit was not checked for reserved files: {error}", file=sys.stderr)
        return 0
    print("epigraph: " + "\n".join([*refusals, _HINT]), file=sys.stderr)
    return COMMIT_REFUSED


def _refusals() -> list[str]:
    calling = calling_session()
    if calling and not Project.find(Path(), calling.host):
        calling = None
    host, key = (calling.host, calling.key) if calling else (GIT, None)
    project = Project.find(Path(), host) or Project.find(Path())
    if project is None:
        raise LookupError("this release is not set up here: run `epigraph setup HOST` again")
    if not (paths := staged_changes(project.checkout)):
        return []
    if LocalSockets(project).is_down():
        raise ShardUnavailable("no daemon is running")
    signal.signal(signal.SIGALRM, _time_out)
    signal.setitimer(signal.ITIMER_REAL, deadline_secs("commit") or 0)
    try:
        # Not as the project's account, which its first session may not have registered yet.
        with unopened_client(**project.connection, autostart=False) as client:
            return _conflicts(client, project, paths, key)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _conflicts(
    client: Client[Blocking], project: Project, paths: list[str], key: str | None
) -> list[str]:
    """Return a sentence for each of the first paths that the committer may not change."""
    board, lines, committer = client.graph(project.board), list[str](), None
    for start in range(0, len(paths), _PATHS_PER_CALL):
        some = paths[start : start + _PATHS_PER_CALL]
        if not (held := board.reservations(some, repository=project.repository)):
            continue
        committer = committer or _committer(client, project, key)
        for path in some if any(not _is(it.holder, committer) for it in held) else ():
            held = board.reservations([path], repository=project.repository)
            if held and not any(_is(it.holder, committer) for it in held):
                reason = f" for {held[0].reason!r}" if held[0].reason else ""
                lines.append(f"{path!r} is reserved by {short_name(held[0].holder)}{reason}.")
            if len(lines) == _LISTED_FILES:
                return lines
    return lines


def _is(holder: str, committer: str) -> bool:
    """Whether a holder is the committer. A person's account stands for all of its sessions."""
    return committer in (holder, short_name(holder), account_of(holder))


def _committer(client: Client[Blocking], project: Project, key: str | None) -> str:
    if named := os.getenv("EPIGRAPH_AGENT"):
        return named
    if key:
        with unopened_client(**project.client_options, autostart=False) as account:
            session = account.sessions.find(project.team, key)
        return session.id if session else OPERATOR
    if client.agent != OPERATOR:
        return client.agent
    return project.agent if project.agent and project.agent != project.id else OPERATOR


def _time_out(*_: object) -> NoReturn:
    raise RuntimeError("the daemon did not answer in time")
