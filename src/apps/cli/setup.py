"""The command that connects a coding agent's host to a project."""

import os
from difflib import SequenceMatcher
from pathlib import Path

import click

from ...shared.contracts.sessions import CONVERSATION_DAYS
from ...shared.errors import Conflict, InvalidRequest
from ...shared.names import check_id, team_name
from ...shared.settings import load_settings, variable_name
from ..hosts import config
from ..hosts.installation import Plan, plan_for_project, plan_for_user, set_host, warnings_about
from ..hosts.known import GIT, HOSTS
from ..hosts.project import Checkout, HostOptions, Record, read_record, user_record_file
from .common import warn
from .options import common_options, given_options, wants_json
from .output import safe, show

_CAPTURE_ON = f"""\
Each turn's prompt, final answer and list of changed files will be stored, so that a later session
can be asked why something was decided. Only your own sessions in the same project can read them.
Secrets are removed first, text in <private>...</private> is not stored, and they expire after
{CONVERSATION_DAYS} days. Turn this off with --no-capture. To erase a session, run
`epigraph conversations erase NAME`.\
"""
_CAPTURE_OFF = "Conversations are not stored. Turn that on with --capture."


@click.command(epilog="\b\nExample: epigraph setup claude-code")
@common_options
@click.argument("host", type=click.Choice([*HOSTS, GIT]))
@click.option("--team", metavar="NAME", help="Share the project with other clones and machines.")
@click.option("--no-team", is_flag=True, help="Leave the team that an earlier run named.")
@click.option("--agent", "name", metavar="NAME", help="The agent that the sessions belong to.")
@click.option("--gateway", metavar="URL", help="Reach the daemons through this HTTP gateway.")
@click.option("--graph", metavar="GRAPH", help="Keep the memory here, not in the project's graph.")
@click.option("--tools", metavar="GROUPS", help="Offer only these, such as memory,tasks; or all.")
@click.option(
    "--capture/--no-capture",
    default=None,
    help="Store each turn's prompt and answer (the default).",
)
@click.option("--user", is_flag=True, help="Set the host up in every project, each kept apart.")
@click.option("--no-guard", is_flag=True, help="Leave git's pre-commit hook alone.")
@click.option("--print", "only_print", is_flag=True, help="Show the changes, and write nothing.")
@click.option("--remove", is_flag=True, help="Take out what this command put in.")
def setup(
    host: str,
    team: str | None,
    no_team: bool,
    name: str | None,
    gateway: str | None,
    graph: str | None,
    tools: str | None,
    capture: bool | None,
    user: bool,
    no_guard: bool,
    only_print: bool,
    remove: bool,
) -> None:
    """Connect a coding agent's host to this repository's project.

    It adds the MCP server and hooks to the host's personal config, and a guard to git's pre-commit
    hook. With `git` as the host, it adds only the guard. A later run keeps the options of an
    earlier one.
    """
    checkout = Checkout.find(Path.cwd())
    if host == GIT and (user or no_guard or not checkout.git_dir):
        raise InvalidRequest("run this in a git repository, without --user or --no-guard")
    record = read_record(user_record_file()) if user else checkout.read_record()
    options = None if remove else _host_options(name, graph, tools)
    set_host(record, host, options, None if user else checkout.worktree_name)
    if not remove:
        record.connection = _connection(gateway) or record.connection
        record.capture = record.capture if capture is None else capture
        record.team = _team(record, team, no_team)
    if user:
        plan = plan_for_user(record, host)
    else:
        plan = plan_for_project(checkout, record, host, guard=not no_guard)
    if only_print:
        _print(plan)
        return
    warnings = [] if remove else warnings_about(plan, host, checkout)
    _write(plan)
    for warning in warnings:
        warn(warning)
    if not remove:
        _explain(host, record, plan, None if user else checkout)


def _host_options(name: str | None, graph: str | None, tools: str | None) -> HostOptions:
    agent = given_options().get("agent", name)
    if tools is not None:
        from ..mcp.table import select_tools

        select_tools(tools)
    return HostOptions(None if agent is None else check_id(agent), graph, tools)


def _connection(gateway: str | None) -> dict[str, str]:
    """Return where the daemon is, if that was given, since a host may lack the variables."""
    if gateway := (settings := load_settings(gateway=gateway)).gateway:
        from ...client.net.gateway_link import shards_behind

        if settings.token is None:
            raise InvalidRequest(f"a gateway needs an agent's token: set {variable_name('token')}")
        shards = shards_behind(gateway, settings.token)
        return {"gateway": gateway} | ({"endpoints": ",".join(shards)} if shards else {})
    options, connection = given_options(), {}
    for setting in ("persist_dir", "socket", "endpoints"):
        if value := options.get(setting) or os.getenv(variable_name(setting)):
            connection[setting] = value if setting == "endpoints" else str(Path(value).absolute())
    load_settings(**connection)
    return connection


def _team(record: Record, named: str | None, leave: bool) -> str | None:
    """Return the project's team. A token cannot make one, so its agent must be in one already."""
    if named is not None and leave:
        raise InvalidRequest("give --team or --no-team, not both")
    team = None if leave else record.team if named is None else check_id(named, "team")
    if team or not load_settings().token:
        return team
    from ...client.api.client import connect_sync

    with connect_sync(**record.connection) as client:
        agent = client.agents.get(client.agent)
    if agent is None or len(agent.teams) != 1:
        teams = ", ".join(agent.teams) if agent and agent.teams else "none yet"
        raise InvalidRequest(f"with a token, name one of its agent's teams with --team: {teams}")
    return agent.teams[0]


def _print(plan: Plan) -> None:
    files = {str(path): _shown(path, text) for path, text in plan.files.items() if text}
    if wants_json():
        show(files, as_json=True)
    else:
        click.echo("\n".join(f"# {path}\n{text}" for path, text in files.items()), nl=False)


def _shown(path: Path, text: str) -> str:
    """Returns a file as it would be. Of one that exists, it returns only the changed lines.

    A host's personal config holds other servers' keys, which must not reach a log or a prompt.
    """
    if not path.exists():
        return text
    # JSON gives a line a comma when another follows it, which is no change to show.
    old = [line.rstrip(",") for line in path.read_text(errors="replace").splitlines()]
    new = text.splitlines()
    matcher = SequenceMatcher(None, old, [line.rstrip(",") for line in new])
    changed = (
        new[start:end] for kind, _, _, start, end in matcher.get_opcodes() if kind != "equal"
    )
    return "".join(f"{line}\n" for lines in changed for line in ["...", *lines]) + "...\n"


def _write(plan: Plan) -> None:
    outcomes = {}
    for path, text in plan.files.items():
        if config.write(path, text):
            outcomes[str(path)] = "written" if text else "removed"
        elif text:
            outcomes[str(path)] = "unchanged"
    if wants_json():
        show(outcomes, as_json=True)
    for name, outcome in () if wants_json() else outcomes.items():
        click.echo(f"{outcome:9}  {safe(name)}")


def _explain(host: str, record: Record, plan: Plan, checkout: Checkout | None) -> None:
    """Say what has been set up, what is stored, and what is left for the user to do."""
    board = team_name(record.team or record.id)
    paragraphs = [
        f"The sessions in {safe(str(checkout.main_root))}, its subfolders and its worktrees share"
        f" the project {board}."
        if checkout
        else f"Every repository is part of the project {board}."
        if record.team
        else "Each repository is a project of its own."
    ]
    if host in HOSTS:
        captures = record.capture and read_record(user_record_file()).capture
        paragraphs += [_CAPTURE_ON if captures else _CAPTURE_OFF, HOSTS[host].next_step]
    if plan.guard and plan.guard.remedy and not plan.guard.problem:
        paragraphs.append(plan.guard.remedy)
    click.echo("".join(f"\n{it}\n" for it in paragraphs), nl=False, err=wants_json())
    if plan.guard and plan.guard.problem:
        problem = f"the commit guard does not work: {plan.guard.problem}. To mend it, "
        if host == GIT:
            raise Conflict(problem + plan.guard.remedy)
        warn(problem + plan.guard.remedy)
