"""Serves `boot` and `check` for the workspaces that were named with `--workspace`.

That flag gives both a workspace's folder and its agent. Neither comes from a request or from the
workspace's files. A caller may use a workspace if it has full access to that agent's graph.
"""

import asyncio
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from starlette.requests import Request

from ...shared.contracts.base import Name
from ...shared.errors import AccessDenied, NotFound, StorageError
from ...shared.names import agent_name
from ..forms import Body
from ..workspace import Verdict, Workspace
from ..workspace.boot import Boot
from .endpoints import Endpoint, Parameters, endpoint
from .pool import Caller

R = TypeVar("R")


class WorkspaceOwner(Parameters, kw_only=True):
    agent: Name
    """The agent whose workspace it is."""


class ToolUse(Body, kw_only=True):
    tool: Name
    """The tool's name."""
    args: dict[str, Any] | None = None
    """The arguments of the tool's call."""


class _OfWorkspace(Endpoint, kw_only=True):
    async def arguments(self, request: Request) -> list[Any]:
        return [*await super().arguments(request), request.app.state.workspaces]


async def _act(
    caller: Caller, agent: str, roots: Mapping[str, Path], act: Callable[[Workspace], R]
) -> R:
    # "Not allowed" and "not here" get one error, so that nobody learns who has a workspace here.
    missing = NotFound(f"the gateway has no workspace of {agent[:80]!r} for you: see --workspace")
    try:
        await caller.client.graph(agent_name(agent)).grants()
    except AccessDenied:
        raise missing from None
    if agent not in roots:
        raise missing
    try:
        return await asyncio.to_thread(act, Workspace(roots[agent]))
    except OSError as error:
        raise StorageError(f"the workspace cannot be used: {error.strerror}") from None


@endpoint("POST", "/workspaces/{agent}/boot", _OfWorkspace)
async def boot(caller: Caller, parameters: WorkspaceOwner, roots: Mapping[str, Path]) -> Boot:
    """Boot an agent's workspace, with no sync, and report each step."""
    return await _act(caller, parameters.agent, roots, lambda space: space.boot(offline=True))


@endpoint("POST", "/workspaces/{agent}/check", _OfWorkspace)
async def check(
    caller: Caller, body: ToolUse, parameters: WorkspaceOwner, roots: Mapping[str, Path]
) -> Verdict:
    """Check whether a workspace's policy allows a tool, denies it or needs approval."""
    return await _act(
        caller, parameters.agent, roots, lambda space: space.check(body.tool, body.args)
    )


WORKSPACE = [boot, check]
