"""Commands for the intent graph."""

from collections.abc import Callable
from typing import IO, Any, get_args

import click
import msgspec

from ...client.api.intent import Intent
from ...client.api.modes import Blocking
from ...client.search.context import DEFAULT_BUDGET
from ...shared.contracts.graphs import Direction
from ...shared.contracts.intent_records import (
    DEFAULT_LEASE_SECS,
    Attempt,
    EdgeType,
    IntentNode,
    NodeType,
    Receipt,
    SourceRef,
    Status,
    Task,
    TaskState,
)
from ...shared.errors import InvalidRequest, NotFound
from ...shared.receipts import verify_receipts
from .common import (
    BlockingClient,
    Command,
    cause_option,
    command,
    common_options,
    properties_argument,
    wants_json,
)
from .graphs import graph_argument
from .output import safe, show

intent = click.Group("intent", help="Plans that pass a policy gate, and work under leases.")

Board = Intent[Blocking]


def _on_board(example: str) -> Callable[[Callable[..., object]], click.Command]:
    """A command whose first argument is a graph, of a function that takes its intent."""

    def decorate(function: Callable[..., object]) -> click.Command:
        def run(client: BlockingClient, graph: str, **arguments: Any) -> object:
            return function(client.graph(graph).intent, **arguments)

        run.__doc__ = function.__doc__
        vars(run).update(vars(function))  # click keeps the parameters there
        name = example.split()[0]
        return command(intent, f"intent {example}", name)(graph_argument(run))

    return decorate


def _choice(literal: object) -> "click.Choice[str]":
    return click.Choice(get_args(literal))


def _sources(_: click.Context, __: click.Parameter, words: tuple[str, ...]) -> list[SourceRef]:
    sources = [SourceRef(*word.partition(":")[::2]) for word in words]
    if not all(source.kind and source.locator for source in sources):
        raise InvalidRequest("a source is KIND:LOCATOR, such as file:src/pay.py:42")
    return sources


def _gated(function: Command) -> Command:
    function = click.option("--propose", is_flag=True, help="Wait for approval.")(function)
    return cause_option(function)


def _of_attempt(function: Command) -> Command:
    return _node(click.argument("fence", type=int)(function))


def _of_edge(function: Command) -> Command:
    function = click.argument("to_node_id")(function)
    function = click.argument("edge_type", type=_choice(EdgeType))(function)
    return click.argument("from_node_id")(function)


_node = click.argument("node_id")
_cites = click.option(
    "--source", "source_refs", multiple=True, metavar="KIND:LOCATOR", callback=_sources
)
_lease_secs = click.option("--lease-secs", type=float, default=DEFAULT_LEASE_SECS)


def _rows(nodes: list[IntentNode]) -> object:
    fields = ("node_id", "node_type", "status", "priority", "owner", "attributes")
    return nodes if wants_json() else [{key: getattr(n, key) for key in fields} for n in nodes]


def _task_row(task: Task) -> dict[str, object]:
    node = task.node
    title = node.attributes.get("title") if isinstance(node.attributes, dict) else None
    return {
        "node_id": node.node_id,
        "state": task.state,
        "priority": node.priority,
        "assignee": node.assignee,
        "holder": task.holder,
        "blocked_by": task.blocked_by,
        "title": node.attributes if title is None else title,
    }


def _attempt(board: Board, node_id: str, fence: int) -> Attempt:
    """With the caller's fence, which the daemon holds against the task's."""
    if attempt := board.attempt(node_id):
        return msgspec.structs.replace(attempt, fence=fence)
    raise NotFound(f"{node_id} has not been claimed")


@_on_board("add team:core task title='Split checkout' --criterion 'tests pass'")
@click.argument("node_type", type=_choice(NodeType))
@properties_argument
@click.option("--priority", type=int, default=0, help="Higher comes first.")
@click.option("--owner")
@click.option("--key", help="A name that no other node may have.")
@click.option("--criterion", "criteria", multiple=True, help="What a verifier must pass.")
@click.option("--verifier", "verifiers", multiple=True, help="An agent who may.")
@click.option("--assignee", metavar="AGENT", help="The one agent who may claim it.")
@click.option("--parent", metavar="NODE_ID", help="What it is part of.")
@click.option("--depends-on", multiple=True, metavar="NODE_ID")
@_cites
@_gated
def add(board: Board, properties: object, **fields: Any) -> object:
    """Add a node with these attributes, as policy decides."""
    return board.create(attributes=properties, **fields)


@_on_board("update team:core NODE_ID --priority 5")
@_node
@properties_argument
@click.option("--unset", multiple=True, metavar="KEY", help="An attribute to remove.")
@click.option("--priority", type=int)
@click.option("--owner")
@click.option("--assignee", metavar="AGENT", help="Who alone may claim it. '' is anyone.")
@click.option("--criterion", "criteria", multiple=True, help="These replace the task's.")
@click.option("--verifier", "verifiers", multiple=True, help="These replace the task's.")
@_cites
@_gated
def update(board: Board, properties: object, **fields: Any) -> object:
    """Change the attributes and fields that are given, and keep the rest."""
    for name in ("criteria", "verifiers"):
        fields[name] = fields[name] or None
    return board.update(attributes=properties or None, **fields)


@_on_board("complete team:core NODE_ID")
@_node
@_cites
@_gated
def complete(board: Board, **fields: Any) -> object:
    """Complete a node that is not a task."""
    return board.complete(**fields)


@_on_board("deprecate team:core NODE_ID")
@_node
@_cites
@_gated
def deprecate(board: Board, **fields: Any) -> object:
    """Retire a node."""
    return board.deprecate(**fields)


@_on_board("link team:core TASK_ID part_of GOAL_ID")
@_of_edge
@properties_argument
@_gated
def link(board: Board, properties: object, **fields: Any) -> object:
    """Add an edge with this metadata."""
    return board.link(metadata=properties, **fields)


@_on_board("unlink team:core TASK_ID part_of GOAL_ID")
@_of_edge
@_gated
def unlink(board: Board, **fields: Any) -> object:
    """Remove an edge."""
    return board.unlink(**fields)


@_on_board("proposals team:core")
@click.option("--decided", is_flag=True, help="List those instead, latest first.")
@click.option("--limit", type=int)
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
@click.argument("proposal_id")
@click.option(
    "--if-updated-at",
    metavar="TIME",
    help="The node's updated_at, to overwrite a change made since the proposal.",
)
@cause_option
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
@click.option("--state", "states", type=_choice(TaskState), multiple=True)
@click.option(
    "--agent", "whose", metavar="AGENT", help="Only those that this agent holds or is assigned."
)
@click.option("--goal", metavar="NODE_ID", help="Only those below this node.")
@click.option("--no-goal", is_flag=True, help="Only those below no goal.")
@click.option("--limit", type=int)
def tasks(board: Board, states: tuple[TaskState, ...], whose: str | None, **fields: Any) -> object:
    """List tasks with their states, their holders and what blocks them."""
    found = board.tasks(states or None, agent=whose, **fields)
    return found if wants_json() else [*map(_task_row, found)]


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
@click.argument("node_id", required=False)
@_lease_secs
@click.option("--wait", type=float, default=0, metavar="SECONDS")
def claim(board: Board, **fields: Any) -> object:
    """Lease one task, or the best ready one."""
    if lease := board.claim(**fields):
        return lease
    raise NotFound("no task is ready: try again, or give --wait")


@_on_board("heartbeat team:core NODE_ID FENCE")
@_of_attempt
@_lease_secs
def heartbeat(board: Board, lease_secs: float, node_id: str, fence: int) -> object:
    """Extend a lease."""
    return board.heartbeat(_attempt(board, node_id, fence), lease_secs=lease_secs)


@_on_board("release team:core NODE_ID FENCE")
@_of_attempt
def release(board: Board, node_id: str, fence: int) -> object:
    """Give a task back."""
    return board.release(_attempt(board, node_id, fence))


@_on_board("take-back team:core NODE_ID --cause 'Its worker is stuck'")
@_node
@cause_option
def take_back(board: Board, **fields: Any) -> object:
    """End anyone's claim of a task, with authority."""
    return board.take_back(**fields)


@_on_board("hand-over team:core OLD NEW")
@click.argument("old")
@click.argument("new")
@cause_option
def hand_over(board: Board, **fields: Any) -> object:
    """Pass one agent's open tasks to another, with authority."""
    return {"changed": board.hand_over(**fields)}


@_on_board("report team:core NODE_ID FENCE --source commit:4f2a")
@_of_attempt
@_cites
def report(board: Board, node_id: str, fence: int, source_refs: list[SourceRef]) -> object:
    """Propose that a task is done, with sources as evidence."""
    return board.report(_attempt(board, node_id, fence), source_refs)


@_on_board("reports team:core")
def reports(board: Board) -> object:
    """List the reports that wait for verifiers."""
    return board.reports()


@_on_board("verify team:core NODE_ID FENCE 'tests pass' pass")
@_of_attempt
@click.argument("criterion")
@click.argument("verdict", type=click.Choice(["pass", "fail"]))
@click.option("--note", default="")
def verify(board: Board, node_id: str, fence: int, verdict: str, **fields: str) -> object:
    """Judge one criterion of a report."""
    return board.verify(_attempt(board, node_id, fence), passed=verdict == "pass", **fields)


@_on_board("show team:core NODE_ID")
@_node
def get(board: Board, node_id: str) -> object:
    """Show a node."""
    return board.get(node_id)


@_on_board("find team:core --type task --status active")
@click.option("--type", "node_type", type=_choice(NodeType))
@click.option("--owner")
@click.option("--status", type=_choice(Status))
@click.option("--key")
@click.option("--limit", type=int)
def find(board: Board, **fields: Any) -> object:
    """List nodes, oldest first."""
    return _rows(board.find(**fields))


@_on_board("subgraph team:core GOAL_ID --direction in")
@_node
@click.option("--depth", type=int, default=1)
@click.option("--direction", type=_choice(Direction), default="out")
@click.option("--edge-type", "types", type=_choice(EdgeType), multiple=True)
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
@click.option("--budget", type=int, default=DEFAULT_BUDGET, metavar="TOKENS")
def window(board: Board, node_id: str, budget: int) -> object:
    """Print text for a prompt about a node."""
    context = board.window(node_id, budget)
    if wants_json():
        return context
    click.echo("\n".join(map(safe, context.text.splitlines())))
    return None


@_on_board("events team:core --actor coder")
@click.argument("node_id", required=False)
@click.option("--actor")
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
