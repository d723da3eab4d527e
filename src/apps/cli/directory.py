"""Commands for agents and teams."""

import click
import msgspec

from ...shared.contracts import directory as ops
from ...shared.contracts.sessions import ListSessions
from .common import BlockingClient, command
from .declared import arguments_of, operation_command
from .options import wants_json

agents = click.Group("agents", help="Register agents and give them tokens.")
teams = click.Group("teams", help="Group agents into teams.")


def _token(id: str, token: str) -> object:
    return {"id": id, "token": token} if wants_json() else token


@command(agents, "agents add coder --manager lead --team core", "add")
@arguments_of(ops.AddAgent, omit=["cause"], flags={"teams": "--team"})
def add_agent(
    client: BlockingClient, id: str, manager: str | None, teams: tuple[str, ...]
) -> object:
    """Register an agent and print its token."""
    return _token(id, client.agents.add(id, manager=manager, teams=teams))


@command(agents, "agents join coder shop", as_operator=True)
@click.argument("id")
@click.argument("team")
def join(client: BlockingClient, id: str, team: str) -> object:
    """Put an agent in a team, and register either if it is new."""
    return client.agents.join(id, team)


@command(agents, "agents list", "list")
def list_agents(client: BlockingClient) -> object:
    """List agents."""
    return client.agents.list()


@command(agents, "agents presence --as coder")
def presence(client: BlockingClient) -> object:
    """Show who is connected, what each says it is doing, and the tasks and files that it holds."""
    found = client.agents.presence()
    if wants_json():
        return found
    return [
        {
            **{field: getattr(it, field) for field in ("id", "connected", "last_seen", "status")},
            "tasks": [task.id for task in it.tasks],
            "files": [files.pattern for files in it.files],
        }
        for it in found
    ]


@command(agents, "agents set-status 'Moving the API' --as coder", "set-status")
@click.argument("status")
def set_status(client: BlockingClient, status: str) -> object:
    """Say in one line what you are doing."""
    client.agents.set_status(status)
    return {"id": client.agent, "status": status}


@command(agents, "agents handover coder coder-2")
@arguments_of(ops.HandOverGraphs, omit=["cause"])
def handover(client: BlockingClient, old: str, new: str) -> object:
    """Pass an agent's memory, open tasks and past conversations to its successor."""
    return client.agents.handover(old, new)


@command(agents, "agents token coder", as_operator=True)
@arguments_of(ops.GetAgent)
def token(client: BlockingClient, id: str) -> object:
    """Print an agent's current token."""
    return _token(id, client.agents.token(id))


@command(agents, "agents rotate coder")
@arguments_of(ops.RotateKey, omit=["epoch", "cause"])
def rotate(client: BlockingClient, id: str) -> object:
    """End an agent's token and connections, and print a new token."""
    return _token(id, client.agents.rotate(id))


@command(agents, "agents set-manager coder lead", "set-manager")
@arguments_of(ops.SetManager, omit=["cause"])
def set_agent_manager(client: BlockingClient, id: str, manager: str | None) -> object:
    """Put an agent under a manager, or under none."""
    return client.agents.set_manager(id, manager)


@command(agents, "agents set-teams coder core ops", "set-teams")
@click.argument("id")
@click.argument("teams", nargs=-1)
def set_teams(client: BlockingClient, id: str, teams: tuple[str, ...]) -> object:
    """Replace the teams that an agent is in."""
    return client.agents.set_teams(id, teams)


@command(agents, "agents remove coder", "remove")
@arguments_of(ops.RemoveAgent, omit=["cause"])
def remove_agent(client: BlockingClient, id: str) -> object:
    """Remove an agent. Its id cannot be used again."""
    return client.agents.remove(id)


@command(teams, "teams add core --manager lead", "add")
@arguments_of(ops.AddTeam, omit=["cause"])
def add_team(client: BlockingClient, name: str, manager: str | None, members_write: bool) -> object:
    """Register a team."""
    return client.teams.add(name, manager=manager, members_write=members_write)


@command(teams, "teams list", "list")
def list_teams(client: BlockingClient) -> object:
    """List teams."""
    found = client.teams.list()
    return found if wants_json() else msgspec.to_builtins(found)  # which leaves out a default


operation_command(teams, ListSessions, "teams sessions team:shop", omit=["key"])


@command(teams, "teams set-manager core lead", "set-manager")
@arguments_of(ops.SetTeamManager, omit=["cause"])
def set_team_manager(client: BlockingClient, name: str, manager: str | None) -> object:
    """Give a team a manager, or none."""
    return client.teams.set_manager(name, manager)


@command(teams, "teams remove core", "remove")
@arguments_of(ops.RemoveTeam, omit=["cause"])
def remove_team(client: BlockingClient, name: str) -> object:
    """Remove a team. Its name cannot be used again."""
    return client.teams.remove(name)
