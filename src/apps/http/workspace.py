"""`boot` and `check`, for the workspaces that the gateway's starter named.

No path comes from a request. Whose a workspace is comes from the starter too, not from its files,
and the daemon says who is entitled to it: whoever has full access to that agent's graph.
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


class Whose(Parameters, kw_only=True):
    agent: Name


class ToolUse(Body, kw_only=True):
    tool: Name
    args: dict[str, Any] | None = None


class _OfWorkspace(Endpoint, kw_only=True):
    async def arguments(self, request: Request) -> list[Any]:
        return [*await super().arguments(request), request.app.state.workspaces]


async def _act(
    caller: Caller, agent: str, roots: Mapping[str, Path], act: Callable[[Workspace], R]
) -> R:
    # One answer for both, so that nobody learns which other agents have a workspace here.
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
async def boot(caller: Caller, parameters: Whose, roots: Mapping[str, Path]) -> Boot:
    """Boot an agent's workspace, with no sync, and report each step."""
    return await _act(caller, parameters.agent, roots, lambda space: space.boot(offline=True))


@endpoint("POST", "/workspaces/{agent}/check", _OfWorkspace)
async def check(
    caller: Caller, body: ToolUse, parameters: Whose, roots: Mapping[str, Path]
) -> Verdict:
    """Whether the policy of an agent's workspace allows a tool, requires approval or denies it."""
    return await _act(
        caller, parameters.agent, roots, lambda space: space.check(body.tool, body.args)
    )


WORKSPACE = [boot, check]
