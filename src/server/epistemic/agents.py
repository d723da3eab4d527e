"""Translates agents' names, and implements RegisterIdentity.

In this protocol any text can name an agent. A name that is not a valid Epigraph id is escaped, so
`agent:a` is `eg@agent_3aa` in the directory, and `agent:a` again in replies.
"""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Literal
from urllib.parse import unquote

import msgspec

from ...shared.contracts import directory as ops
from ...shared.errors import Conflict, InvalidRequest
from ...shared.names import ID_PATTERN, OPERATOR, team_name
from .client import LocalClient
from .table import composite

_ESCAPED = "eg@"
_CACHED_NAMES = 1024


class _Reports(msgspec.Struct, forbid_unknown_fields=True):
    subordinates: list[str]


class _Manager(msgspec.Struct, forbid_unknown_fields=True, rename="pascal"):
    manager: _Reports


@lru_cache(_CACHED_NAMES)
def agent_of(name: str) -> str:
    """Return the agent id for a name in this protocol."""
    if re.fullmatch(ID_PATTERN, name) and not name.startswith(_ESCAPED):
        return name
    id = _ESCAPED + re.sub(r"[^A-Za-z0-9.-]", lambda m: "_" + m[0].encode().hex("_"), name)
    if not re.fullmatch(ID_PATTERN, id):
        raise InvalidRequest(f"the name {name[:80]!r} is too long for an agent or a team")
    return id


def name_of(agent: str) -> str:
    """Return the name in this protocol for an agent id. The operator's name is empty."""
    if agent.startswith(_ESCAPED):
        return unquote(agent.removeprefix(_ESCAPED).replace("_", "%"))
    return "" if agent == OPERATOR else agent


async def registered(client: LocalClient, name: str) -> str:
    """Return an agent's id, adding the agent first if the operator is calling.

    Programs in this protocol use agents without registering them.
    """
    id = agent_of(name)
    if client.agent == OPERATOR and await client.call(ops.GetAgent(id)) is None:
        await client.call(ops.AddAgent(id))
    return id


@composite("RegisterIdentity", on_graph=False)
async def register_identity(
    client: LocalClient,
    agent_id: str,
    role: Literal["Agent", "System"] | _Manager,
    teams: tuple[str, ...] = (),
    signature: str = "",
) -> object:
    id = await registered(client, agent_id)
    teams = tuple(agent_of(team.removeprefix(team_name(""))) for team in teams)
    for team in teams:
        with suppress(Conflict):  # it exists, and has a manager
            await client.call(ops.AddTeam(team))
    await client.call(ops.SetTeams(id, teams))
    reports: list[str] = []
    if isinstance(role, _Manager):
        reports = [await registered(client, name) for name in role.manager.subordinates]
    # A registration replaces the one before, so it takes rights away as well.
    async for agent in client.items(ops.ListAgents(), id):
        if agent.manager == id and agent.id not in reports:
            await client.call(ops.SetManager(agent.id, None))
    for report in reports:
        await client.call(ops.SetManager(report, id))
    async for served in client.items(ops.ListTeams(), id):
        manages = isinstance(role, _Manager) and served.name in teams
        if manages != (served.manager == id):
            await client.call(ops.SetTeamManager(served.name, id if manages else None))
    return "registered"
