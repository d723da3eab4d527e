"""Commands that make and read plans, and show the record of their changes."""

from typing import IO, Any

import click
import msgspec

from ....shared.contracts import intent as ops
from ....shared.contracts.graphs import Direction
from ....shared.contracts.intent_records import (
    EdgeType,
    Receipt,
)
from ....shared.errors import InvalidRequest
from ....shared.limits import DEFAULT_BUDGET
from ....shared.receipts import verify_receipts
from ..common import cause_option, properties_argument
from ..options import Command, common_options, wants_json
from ..output import safe, show
from .board import (
    Board,
    choice_of,
    fields_of,
    limit_option,
    node_argument,
    node_rows,
    on_board,
    source_option,
)

commands = click.Group()


def _approval_options(function: Command) -> Command:
    function = click.option("--propose", is_flag=True, help="Wait for approval.")(function)
    return cause_option(function)


def _of_edge(function: Command) -> Command:
    function = click.argument("to_node_id")(function)
    function = click.argument("edge_type", type=choice_of(EdgeType))(function)
    return click.argument("from_node_id")(function)


@on_board(commands, "add team:core task title='Split checkout' --criterion 'tests pass'")
@fields_of(
    ops.CreateIntent,
    *("attributes", "source_refs", "node_id"),
    criteria="--criterion",
    verifiers="--verifier",
)
@properties_argument
@source_option
def add(board: Board, properties: object, **fields: Any) -> object:
    """Add a node with these attributes, as policy decides."""
    return board.create(attributes=properties, **fields)


@on_board(commands, "update team:core NODE_ID --priority 5")
@node_argument
@properties_argument
@click.option("--unset", multiple=True, metavar="KEY", help="An attribute to remove.")
@click.option("--priority", type=int, help="A higher priority is claimed first.")
@click.option("--owner", metavar="AGENT", help="Who is responsible for it.")
@click.option("--assignee", metavar="AGENT", help="Who alone may claim it. '' is anyone.")
@click.option("--criterion", "criteria", multiple=True, help="These replace the task's.")
@click.option("--verifier", "verifiers", multiple=True, help="These replace the task's.")
@source_option
@_approval_options
def update(board: Board, properties: object, **fields: Any) -> object:
    """Change the attributes and fields that are given, and keep the rest."""
    for name in ("criteria", "verifiers"):
        fields[name] = fields[name] or None
    return board.update(attributes=properties or None, **fields)


@on_board(commands, "complete team:core NODE_ID")
@node_argument
@source_option
@_approval_options
def complete(board: Board, **fields: Any) -> object:
    """Complete a node that is not a task."""
    return board.complete(**fields)


@on_board(commands, "deprecate team:core NODE_ID")
@node_argument
@source_option
@_approval_options
def deprecate(board: Board, **fields: Any) -> object:
    """Retire a node."""
    return board.deprecate(**fields)


@on_board(commands, "reopen team:core NODE_ID")
@node_argument
@_approval_options
def reopen(board: Board, **fields: Any) -> object:
    """Make a completed or retired node active again."""
    return board.reopen(**fields)


@on_board(commands, "link team:core TASK_ID part_of GOAL_ID")
@_of_edge
@properties_argument
@_approval_options
def link(board: Board, properties: object, **fields: Any) -> object:
    """Add an edge with this metadata."""
    return board.link(metadata=properties, **fields)


@on_board(commands, "unlink team:core TASK_ID part_of GOAL_ID")
@_of_edge
@_approval_options
def unlink(board: Board, **fields: Any) -> object:
    """Remove an edge."""
    return board.unlink(**fields)


@on_board(commands, "proposals team:core")
@fields_of(ops.ListProposals, "limit")
@limit_option
def proposals(board: Board, **fields: Any) -> object:
    """List the changes that wait for approval."""
    found = board.proposals(**fields)
    shown = ["proposal_id", "action", "node_id", "proposer", "reason", "before", "after", "edge"]
    shown += ["state", "decided_by", "decision_reason"] * fields["decided"]
    return found if wants_json() else [{key: getattr(it, key) for key in shown} for it in found]


@on_board(commands, "proposal team:core PROPOSAL_ID")
@click.argument("proposal_id")
def proposal(board: Board, proposal_id: str) -> object:
    """Show a proposal, and who decided it."""
    return board.proposal(proposal_id)


@on_board(commands, "approve team:core PROPOSAL_ID")
@fields_of(ops.DecideProposal, "ruling")
def approve(board: Board, **fields: Any) -> object:
    """Make another's proposed change."""
    return board.approve(**fields)


@on_board(commands, "deny team:core PROPOSAL_ID")
@click.argument("proposal_id")
@cause_option
def deny(board: Board, **fields: Any) -> object:
    """Turn a proposal down."""
    return board.deny(**fields)


@on_board(commands, "show team:core NODE_ID")
@node_argument
def get(board: Board, node_id: str) -> object:
    """Show a node."""
    return board.get(node_id)


@on_board(commands, "find team:core --type task --status active")
@fields_of(ops.FindIntents, "limit", node_type="--type")
@limit_option
def find(board: Board, **fields: Any) -> object:
    """List nodes, oldest first."""
    return node_rows(board.find(**fields))


@on_board(commands, "subgraph team:core GOAL_ID --direction in")
@node_argument
@click.option("--depth", type=int, default=1, help="How many edges to follow from the node.")
@click.option(
    "--direction", type=choice_of(Direction), default="out", help="Which way to follow edges."
)
@click.option(
    "--edge-type",
    "types",
    type=choice_of(EdgeType),
    multiple=True,
    help="Follow only edges of this type.",
)
def subgraph(board: Board, node_id: str, types: tuple[EdgeType, ...], **fields: Any) -> object:
    """List the edges around a node. With --json, the nodes too."""
    found = board.subgraph(node_id, edge_types=types or None, **fields)
    if not found.complete:
        click.echo("epigraph: there is more: lower --depth, or give --edge-type", err=True)
    return found if wants_json() else found.edges


@on_board(commands, "agenda team:core GOAL_ID")
@node_argument
def agenda(board: Board, node_id: str) -> object:
    """Show what is now, next and later around a node."""
    projection = board.project(node_id)
    if wants_json():
        return projection
    for name, bucket in msgspec.structs.asdict(projection).items():
        click.echo(f"{name}: {bucket.count}")
        show(node_rows(bucket.nodes), as_json=False)
    return None


@on_board(commands, "window team:core GOAL_ID --budget 4096")
@node_argument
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


@on_board(commands, "events team:core --actor coder")
@fields_of(ops.ListIntentEvents, "limit", positional=("node_id",))
def events(board: Board, **fields: Any) -> object:
    """List who did what. With --json, the states before and after too."""
    found = board.events(**fields)
    shown = ("event_id", "timestamp", "actor", "action", "target", "policy_decision", "rule")
    return found if wants_json() else [{key: getattr(e, key) for key in shown} for e in found]


@on_board(commands, "receipts team:core --json > receipts.json")
def receipts(board: Board) -> object:
    """List the signed decisions."""
    return board.receipts()


@on_board(commands, "key team:core")
def key(board: Board) -> object:
    """Print the public key that checks receipts."""
    return board.public_key()


@commands.command(epilog="\b\nExample: epigraph intent audit receipts.json PUBLIC_KEY")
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
