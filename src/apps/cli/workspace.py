"""Commands for agent workspaces."""

import signal
import sys
import threading
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from ...shared.errors import EpigraphError, InvalidRequest
from ..workspace import AgentState, TaskState, Workspace
from ..workspace.api import DEFAULT_BUDGET
from .common import parse_properties
from .options import common_options, given_options, shared_option, wants_json
from .output import plain, safe, show, show_error

if TYPE_CHECKING:
    from ..workspace.boot import Boot
    from ..workspace.config import Resolution
    from ..workspace.sync.run import Synced

_STATUSES = {"allow": 0, "require_approval": 2, "deny": 3}

_root_option = shared_option(
    "-w", "--workspace", "root", metavar="DIR", help="The workspace. Default: this folder."
)
_budget_option = click.option(
    "--budget", type=int, default=DEFAULT_BUDGET, help="The most tokens for the context pack."
)
_tokenizer_option = click.option(
    "--tokenizer", metavar="MODEL|FILE", help="What counts the tokens. Default: GPT-2's."
)


@click.group(epilog="\b\nExample: epigraph workspace init --name coder")
@_root_option
@common_options
def workspace() -> None:
    """A folder of Markdown that people edit, kept in step with the daemon."""


def _command(
    example: str, group: click.Group = workspace, **details: Any
) -> Callable[[Callable[..., object]], click.Command]:
    """Make a command of a function that takes a workspace and returns what to show."""

    def decorate(function: Callable[..., object]) -> click.Command:
        @wraps(function)
        def run(**arguments: Any) -> None:
            options = given_options()
            result = function(Workspace(options.pop("root", "."), **options), **arguments)
            if result is not None:
                show(result, wants_json())

        name = function.__name__.rstrip("_").replace("_", "-")
        made = group.command(name, epilog=f"\b\nExample: epigraph workspace {example}", **details)
        return _root_option(common_options(made(run)))

    return decorate


@_command('init --name coder --nature "Code assistant"')
@click.option("--name", help="The agent's name. Default: the folder's.")
@click.option("--nature", default="Assistant", help="What kind of agent it is.")
@click.option("--vibe", default="Direct", help="The agent's manner.")
def init(space: Workspace, name: str | None, nature: str, vibe: str) -> object:
    """Create a workspace's files from templates. Existing files are left alone."""
    return space.init(space.root.name if name is None else name, nature, vibe)


@_command("boot")
@_budget_option
@_tokenizer_option
@click.option("--offline", is_flag=True, help="Do not sync, whatever config.toml says.")
@click.option("--hold", is_flag=True, help="Keep the lock, and sync, until stopped.")
def boot(space: Workspace, hold: bool, **options: Any) -> None:
    """Load the workspace, and report each step. Exits 1 if one fails."""
    if hold:
        stopping = _stop_on_signals()
        with space.session(**options) as booted:
            _show_boot(booted)
            stopping.wait()
    else:
        _show_boot(space.boot(**options))


def _show_boot(booted: "Boot") -> None:
    fields = plain(booted)
    if not wants_json():
        show(fields.pop("steps"), False)
        click.echo()
    show(fields, wants_json())
    if failed := [step for step in booted.steps if step.status == "failed"]:
        raise InvalidRequest(f"step {failed[0].number} failed: {failed[0].detail}")


@_command("status")
def status(space: Workspace) -> object:
    """Show the workspace's state."""
    return space.status()


@_command("skills review a pull request")
@click.argument("query", nargs=-1)
def skills(space: Workspace, query: tuple[str, ...]) -> object:
    """List the skills, ranked if there is a query, and report any that is broken."""
    found = space.skills(" ".join(query))
    if wants_json():
        return found
    for problem in found.broken:
        show_error("invalid_request", f"broken skill: {problem}", False)
    return [
        {"id": it.contract.skill_id, "version": it.contract.version, "intent": it.contract.intent}
        | ({"score": it.score} if query else {})
        for it in found.skills
    ]


def _help_without_allowing(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        click.echo(context.get_help())
        sys.exit(1)


@_command("check filesystem.write --arg path=notes.md", add_help_option=False)
@click.argument("tool")
@click.option("--arg", "words", metavar="K=V", multiple=True, help="An argument; K:=JSON too.")
@click.option(
    "--help",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_help_without_allowing,
    help="Show this message, and exit 1.",
)
def check(space: Workspace, tool: str, words: tuple[str, ...]) -> None:
    """Ask policy about a tool. Exits 0 to allow, 2 to require approval, 3 to deny, or else 1."""
    # Each word is parsed separately, so that a repeated key cannot hide its first value.
    verdict = space.check(tool, {"": [parse_properties((word,)) for word in words]})
    show(verdict if wants_json() else f"{verdict.decision}: {verdict.rule}", wants_json())
    sys.exit(_STATUSES[verdict.decision])


@_command("approve")
def approve(space: Workspace) -> object:
    """Approve the current policy and config.toml. An agent cannot run this."""
    return {"loosened": space.approve()}


@_command("build-pack --budget 8000")
@_budget_option
@_tokenizer_option
def build_pack(space: Workspace, **options: Any) -> object:
    """Write context/pack.current.json within a budget of tokens."""
    return {
        key: value for key, value in plain(space.build_pack(**options)).items() if key != "text"
    }


@workspace.group(epilog="\b\nExample: epigraph workspace checkpoint list")
@_root_option
def checkpoint() -> None:
    """Session checkpoints. A boot resumes from the last."""


@_command('checkpoint create --goal "Ship the parser" --progress 40', checkpoint)
@click.option("--session", default="default", help="The session's id.")
@click.option("--goal", help="The current goal.")
@click.option("--decision", multiple=True, help="A recent decision. Each of these may be repeated.")
@click.option("--question", multiple=True, help="An open question.")
@click.option("--blocker", multiple=True, help="What is in the way.")
@click.option("--done", multiple=True, help="A completed step.")
@click.option("--pending", multiple=True, help="A step to come.")
@click.option("--task", help="The active task's id.")
@click.option("--progress", type=float, default=0, help="How far the task has got, in percent.")
@click.option("--verification", help="How far the work is verified.")
def create(space: Workspace, **given: Any) -> object:
    """Record where a session stands."""
    agent = AgentState(*map(given.__getitem__, ("goal", "decision", "question", "blocker")))
    task = TaskState(
        *map(given.__getitem__, ("task", "progress", "done", "pending", "verification"))
    )
    return space.checkpoint(given["session"], agent, task)


@_command("checkpoint list", checkpoint)
def list_(space: Workspace) -> object:
    """List the checkpoints, oldest first."""
    if wants_json():
        return space.checkpoints()
    return [
        {"id": it.id, "session": it.session_id, "goal": it.agent_state.current_goal}
        for it in space.checkpoints()
    ]


@_command("checkpoint restore chk-20270102-101500-4f2a9c1e", checkpoint)
@click.argument("id")
def restore(space: Workspace, id: str) -> object:
    """Have the next boot resume from this checkpoint."""
    return space.restore(id)


@_command("sync --resolve merge")
@click.option(
    "--resolve",
    type=click.Choice(["ask", "local", "remote", "merge"], case_sensitive=False),
    help="Instead of config.toml's conflict_resolution.",
)
@click.option("--watch", is_flag=True, help="Sync again at each interval, until stopped.")
@click.option("--interval", type=float, metavar="SECONDS", help="Watch, at this interval.")
def sync(
    space: Workspace, resolve: "Resolution | None", watch: bool, interval: float | None
) -> None:
    """Sync with the daemon, or rebuild an empty folder. Exits 1 if a conflict stays open."""
    if not watch and interval is None:
        _show_sync(synced := space.sync(resolve))
        if not synced.ok:
            raise InvalidRequest(
                synced.problems[0]
                if synced.problems
                else "a conflict is open: edit the line, or use --resolve local, remote or merge"
            )
        return
    if interval is not None and not 0 < interval <= threading.TIMEOUT_MAX:
        raise InvalidRequest(f"an interval is above zero seconds, unlike {interval}")
    stopping = _stop_on_signals()
    _show_sync(space.sync(resolve))  # outside the `try`, so that bad settings end the command
    settings = space.config().sync
    while not stopping.wait(interval or settings.interval):
        try:
            _show_sync(space.sync(resolve))
        except (EpigraphError, OSError) as error:
            show_error(getattr(error, "code", "system"), str(error), wants_json())
    if settings.on_shutdown:
        _show_sync(space.sync(resolve))


def _show_sync(synced: "Synced") -> None:
    if wants_json():
        show(synced, True)
        return
    for kind in ("written", "sent", "set_aside", "notes", "problems"):
        for item in getattr(synced, kind):
            click.echo(f"{kind.replace('_', ' ').removesuffix('s'):<10} {safe(item)}")
    for conflict in synced.conflicts:
        outcome = "open" if conflict.resolution == "ask" else f"settled by {conflict.resolution}"
        click.echo(f"conflict   {safe(conflict.path)}, line {conflict.line}: {outcome}")
        for side, text in (("local", conflict.local), ("remote", conflict.remote)):
            click.echo(f"  {side:<8} {'(deleted)' if text is None else safe(text)}")


def _stop_on_signals() -> threading.Event:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    return stopping
