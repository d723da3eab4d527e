"""Commands for the intent graph."""

from collections.abc import Callable
from typing import IO, Any, get_args

import click
import msgspec

from ...client.api.intent import Intent
from ...client.api.modes import Blocking
from ...shared.contracts import intent as ops
from ...shared.contracts.base import Request
from ...shared.contracts.graphs import Direction
from ...shared.contracts.intent_records import (
    Attempt,
    EdgeType,
    IntentNode,
    Receipt,
    SourceRef,
    Task,
)
from ...shared.errors import InvalidRequest, NotFound
from ...shared.limits import DEFAULT_BUDGET
from ...shared.names import short_name
from ...shared.receipts import verify_receipts
from .common import BlockingClient, cause_option, command, graph_argument, properties_argument
from .declared import arguments_of
from .options import Command, common_options, wants_json
from .output import safe, show

intent = click.Group("intent", help="Plan goals and tasks, and work on them.")

Board = Intent[Blocking]


def _on_board(example: str) -> Callable[[Callable[..., object]], click.Command]:
    """Make a command whose first argument is a graph. The function is given that graph's board."""

    def decorate(function: Callable[..., object]) -> click.Command:
        def run(client: BlockingClient, graph: str, **arguments: Any) -> object:
            return function(client.graph(graph).intent, **arguments)

        run.__doc__ = function.__doc__
        vars(run).update(vars(function))  # click keeps the parameters there
        name = example.split()[0]
        return command(intent, f"intent {example}", name)(graph_argument(run))

    return decorate


def _fields_of(
    operation: type[Request[Any]], *omit: str, positional: tuple[str, ...] = (), **flags: str
) -> Callable[[Command], Command]:
    """Give a command its operation's fields, except for those that only programs use."""
    omitted = {"graph", "cursor", "policy_decision", *omit}
    return arguments_of(operation, positional=positional, omit=omitted, flags=flags)


def _choice(literal: object) -> "click.Choice[str]":
    return click.Choice(get_args(literal))


def _sources(_: click.Context, __: click.Parameter, words: tuple[str, ...]) -> list[SourceRef]:
    sources = [SourceRef(*word.partition(":")[::2]) for word in words]
    if not all(source.kind and source.locator for source in sources):
        raise InvalidRequest("a source is KIND:LOCATOR, such as file:src/pay.py:42")
    return sources


def _approval_options(function: Command) -> Command:
    function = click.option("--propose", is_flag=True, help="Wait for approval.")(function)
    return cause_option(function)


def _of_edge(function: Command) -> Command:
    function = click.argument("to_node_id")(function)
    function = click.argument("edge_type", type=_choice(EdgeType))(function)
    return click.argument("from_node_id")(function)


_node = click.argument("node_id")
_cites = click.option(
    "--source",
    "source_refs",
    multiple=True,
    metavar="KIND:LOCATOR",
    callback=_sources,
    help="Where this comes from, such as commit:4f2a.",
)
_limit = click.option("--limit", type=int, help="The most to list. By default, all.")


def _rows(nodes: list[IntentNode]) -> object:
    fields = ("node_id", "node_type", "status", "priority", "owner", "attributes")
    return nodes if wants_json() else [{key: getattr(n, key) for key in fields} for n in nodes]


def _task_row(task: Task) -> dict[str, object]:
    node = task.node
    return {
        "node_id": node.node_id,
        "state": task.state,
        "priority": node.priority,
        "assignee": node.assignee and short_name(node.assignee),
        "holder": task.holder and short_name(task.holder),
        "blocked_by": task.blocked_by,
        "title": node.title or node.attributes,
    }


def _claim(board: Board, node_id: str, fence: int | None) -> Attempt | str:
    """Return a task's claim with the caller's fence, which the daemon compares with its own."""
    if fence is None:
        return node_id
    if attempt := board.attempt(node_id):
        return msgspec.structs.replace(attempt, fence=fence)
    raise NotFound(f"{node_id} has not been claimed")


@_on_board("add team:core task title='Split checkout' --criterion 'tests pass'")
@_fields_of(
    ops.CreateIntent,
    *("attributes", "source_refs", "node_id"),
    criteria="--criterion",
    verifiers="--verifier",
)
@properties_argument
@_cites
def add(board: Board, properties: object, **fields: Any) -> object:
    """Add a node with these attributes, as policy decides."""
    return board.create(attributes=properties, **fields)


@_on_board("update team:core NODE_ID --priority 5")
@_node
@properties_argument
@click.option("--unset", multiple=True, metavar="KEY", help="An attribute to remove.")
@click.option("--priority", type=int, help="A higher priority is claimed first.")
@click.option("--owner", metavar="AGENT", help="Who is responsible for it.")
@click.option("--assignee", metavar="AGENT", help="Who alone may claim it. '' is anyone.")
@click.option("--criterion", "criteria", multiple=True, help="These replace the task's.")
@click.option("--verifier", "verifiers", multiple=True, help="These replace the task's.")
@_cites
@_approval_options
def update(board: Board, properties: object, **fields: Any) -> object:
    """Change the attributes and fields that are given, and keep the rest."""
    for name in ("criteria", "verifiers"):
        fields[name] = fields[name] or None
    return board.update(attributes=properties or None, **fields)


@_on_board("complete team:core NODE_ID")
@_node
@_cites
@_approval_options
def complete(board: Board, **fields: Any) -> object:
    """Complete a node that is not a task."""
    return board.complete(**fields)


@_on_board("deprecate team:core NODE_ID")
@_node
@_cites
@_approval_options
def deprecate(board: Board, **fields: Any) -> object:
    """Retire a node."""
    return board.deprecate(**fields)


@_on_board("reopen team:core NODE_ID")
@_node
@_approval_options
def reopen(board: Board, **fields: Any) -> object:
    """Make a completed or retired node active again."""
    return board.reopen(**fields)


@_on_board("link team:core TASK_ID part_of GOAL_ID")
@_of_edge
@properties_argument
@_approval_options
def link(board: Board, properties: object, **fields: Any) -> object:
    """Add an edge with this metadata."""
    return board.link(metadata=properties, **fields)


@_on_board("unlink team:core TASK_ID part_of GOAL_ID")
@_of_edge
@_approval_options
def unlink(board: Board, **fields: Any) -> object:
    """Remove an edge."""
    return board.unlink(**fields)


@_on_board("proposals team:core")
@_fields_of(ops.ListProposals, "limit")
@_limit
def proposals(board: Board, **fields: Any) -> object:
    """List the changes that wait for approval."""
    found = board.proposals(**fields)
    shown = ["proposal_id", "action", "node_id", "proposer", "reason", "before", "after", "edge"]
    shown += ["state", "decided_by", "decision_reason"] * fields["decided"]
    return found if wants_json() else [{key: getattr(it, key) for key in shown} for it in found]


@_on_board("proposal team:core PROPOSAL_ID")
@click.argument("proposal_id")
def proposal(board: Board, proposal_id: str) -> object:
    """Show a proposal, and who decided it."""
    return board.proposal(proposal_id)


@_on_board("approve team:core PROPOSAL_ID")
@_fields_of(ops.DecideProposal, "ruling")
def approve(board: Board, **fields: Any) -> object:
    """Make another's proposed change."""
    return board.approve(**fields)


@_on_board("deny team:core PROPOSAL_ID")
@click.argument("proposal_id")
@cause_option
def deny(board: Board, **fields: Any) -> object:
    """Turn a proposal down."""
    return board.deny(**fields)


@_on_board("ready team:core")
def ready(board: Board) -> object:
    """List the first tasks that you could claim."""
    return _rows(board.ready())


@_on_board("tasks team:core --state in_progress --state blocked")
@_fields_of(ops.ListTasks, "limit", states="--state")
@_limit
def tasks(board: Board, **fields: Any) -> object:
    """List tasks with their states, their holders and what blocks them."""
    found = board.tasks(**fields)
    return found if wants_json() else [*map(_task_row, found)]


@_on_board("notices team:core --ack --as coder")
@_fields_of(ops.ListNotices, "seen")
@click.option("--ack", is_flag=True, help="Mark what is shown as read.")
def notices(board: Board, ack: bool, **fields: Any) -> None:
    """Show what the board has to tell you, such as a task that was assigned to you."""
    found = board.notices(**fields)
    show(found, wants_json())
    if ack:  # only once they have been printed
        board.acknowledge(found)


@_on_board("task team:core NODE_ID")
@_node
def task(board: Board, node_id: str) -> object:
    """Show a task with its state, its latest claim and what blocks it."""
    return board.task(node_id)


@_on_board("note team:core NODE_ID 'The retry test is flaky'")
@_node
@click.argument("text")
def note(board: Board, node_id: str, text: str) -> object:
    """Add a note to a task."""
    return {"number": board.add_note(node_id, text)}


@_on_board("notes team:core NODE_ID")
@_node
def notes(board: Board, node_id: str) -> object:
    """List a task's notes."""
    found = board.notes(node_id)
    shown = ("number", "created_at", "author", "text")
    return found if wants_json() else [{key: getattr(it, key) for key in shown} for it in found]


@_on_board("claim team:core --wait 30")
@_fields_of(ops.ClaimTask, "cause", positional=("node_id",))
@click.option("--wait", type=float, default=0, metavar="SECONDS", help="How long to wait for one.")
def claim(board: Board, **fields: Any) -> object:
    """Lease one task, or the best ready one."""
    if lease := board.claim(**fields):
        return lease
    raise NotFound("no task is ready: try again, or give --wait")


@_on_board("heartbeat team:core NODE_ID")
@_fields_of(ops.ExtendLease, "cause", positional=("fence",))
def heartbeat(board: Board, lease_secs: float, node_id: str, fence: int | None) -> object:
    """Extend a lease."""
    return board.heartbeat(_claim(board, node_id, fence), lease_secs=lease_secs)


@_on_board("release team:core NODE_ID")
@_fields_of(ops.ReleaseTask, positional=("fence",))
def release(board: Board, node_id: str, fence: int | None, cause: str | None) -> object:
    """Give a task back."""
    return board.release(_claim(board, node_id, fence), cause=cause)


@_on_board("take-back team:core NODE_ID --fence 12 --cause 'Its worker is stuck'")
@_fields_of(ops.TakeBackTask)
def take_back(board: Board, **fields: Any) -> object:
    """End another agent's claim of a task."""
    return board.take_back(**fields)


@_on_board("hand-over team:core OLD NEW")
@_fields_of(ops.HandOverTasks)
def hand_over(board: Board, **fields: Any) -> object:
    """Pass one agent's open tasks to another, with authority."""
    return {"changed": board.hand_over(**fields)}


@_on_board("report team:core NODE_ID --source commit:4f2a")
@_fields_of(ops.ReportTask, "evidence", "cause", positional=("fence",))
@_cites
def report(board: Board, node_id: str, fence: int | None, source_refs: list[SourceRef]) -> object:
    """Report that a task is done, with sources as evidence."""
    return board.report(_claim(board, node_id, fence), source_refs)


@_on_board("reports team:core")
def reports(board: Board) -> object:
    """List the reports that wait for verifiers."""
    return board.reports()


@_on_board("verify team:core NODE_ID pass")
@_fields_of(ops.VerifyTask, "passed", "cause")
@click.argument("words", nargs=-1, required=True, metavar="[FENCE CRITERION] pass|fail")
def verify(
    board: Board,
    node_id: str,
    words: tuple[str, ...],
    fence: int | None,
    criterion: str | None,
    note: str | None,
) -> object:
    """Pass or fail a report, by default on all of its criteria."""
    *first, verdict = words
    if len(first) == 2 and first[0].isdecimal():
        fence, criterion, first = int(first[0]), first[1], []
    if first or verdict.lower() not in ("pass", "fail"):
        raise click.UsageError("give the task's id, and then pass or fail")
    passed = verdict.lower() == "pass"
    return board.verify(_claim(board, node_id, fence), criterion, passed, note=note or "")


@_on_board("show team:core NODE_ID")
@_node
def get(board: Board, node_id: str) -> object:
    """Show a node."""
    return board.get(node_id)


@_on_board("find team:core --type task --status active")
@_fields_of(ops.FindIntents, "limit", node_type="--type")
@_limit
def find(board: Board, **fields: Any) -> object:
    """List nodes, oldest first."""
    return _rows(board.find(**fields))


@_on_board("subgraph team:core GOAL_ID --direction in")
@_node
@click.option("--depth", type=int, default=1, help="How many edges to follow from the node.")
@click.option(
    "--direction", type=_choice(Direction), default="out", help="Which way to follow edges."
)
@click.option(
    "--edge-type",
    "types",
    type=_choice(EdgeType),
    multiple=True,
    help="Follow only edges of this type.",
)
def subgraph(board: Board, node_id: str, types: tuple[EdgeType, ...], **fields: Any) -> object:
    """List the edges around a node. With --json, the nodes too."""
    found = board.subgraph(node_id, edge_types=types or None, **fields)
    if not found.complete:
        click.echo("epigraph: there is more: lower --depth, or give --edge-type", err=True)
    return found if wants_json() else found.edges


@_on_board("agenda team:core GOAL_ID")
@_node
def agenda(board: Board, node_id: str) -> object:
    """Show what is now, next and later around a node."""
    projection = board.project(node_id)
    if wants_json():
        return projection
    for name, bucket in msgspec.structs.asdict(projection).items():
        click.echo(f"{name}: {bucket.count}")
        show(_rows(bucket.nodes), as_json=False)
    return None


@_on_board("window team:core GOAL_ID --budget 4096")
@_node
@click.option(
    "--budget",
    type=int,
    default=DEFAULT_BUDGET,
    metavar="TOKENS",
    help="The most tokens that the text may have.",
)
def window(board: Board, node_id: str, budget: int) -> object:
    """Print text for a prompt about a node."""
    context = board.window(node_id, budget)
    if wants_json():
        return context
    click.echo("\n".join(map(safe, context.text.splitlines())))
    return None


@_on_board("events team:core --actor coder")
@_fields_of(ops.ListIntentEvents, "limit", positional=("node_id",))
def events(board: Board, **fields: Any) -> object:
    """List who did what. With --json, the states before and after too."""
    found = board.events(**fields)
    shown = ("event_id", "timestamp", "actor", "action", "target", "policy_decision", "rule")
    return found if wants_json() else [{key: getattr(e, key) for key in shown} for e in found]


@_on_board("receipts team:core --json > receipts.json")
def receipts(board: Board) -> object:
    """List the signed decisions."""
    return board.receipts()


@_on_board("key team:core")
def key(board: Board) -> object:
    """Print the public key that checks receipts."""
    return board.public_key()


@intent.command(epilog="\b\nExample: epigraph intent audit receipts.json PUBLIC_KEY")
@click.argument("file", type=click.File("rb"))
@click.argument("public_keys", nargs=-1, required=True)
@common_options
def audit(file: IO[bytes], public_keys: tuple[str, ...]) -> None:
    """Check what `intent receipts --json` printed, with no daemon. Give keys oldest first."""
    try:
        chain = msgspec.json.decode(file.read(), type=list[Receipt])
    except ValueError as error:
        raise InvalidRequest(f"{file.name} is not a JSON list of receipts: {error}") from None
    show({"verified": verify_receipts(chain, *public_keys)}, wants_json())
