"""What the console adds to the gateway, and who may reach it."""

from starlette.routing import Route

from ..http.composed import PREFIX
from .approvals import classifications, decisions, proposals
from .boards import board, boards, task
from .contracts import contract, contracts, operation
from .conversations import conversations, start_conversation
from .corrections import correct
from .graphs import edges, latest, node, nodes
from .overview import counts, overview
from .pages import API, FILES, HOME, go_home, send_file
from .queries import query
from .scan import graphs
from .shards import shards
from .sign_in import redeem, sign_in, sign_out

_VIEWS = [
    *(graphs, latest, nodes, node, edges, query, correct),
    *(overview, counts, boards, board, task, proposals, classifications, decisions),
    *(conversations, start_conversation, shards, contracts, contract, operation),
]

_READS = [
    "channel.info",
    "channel.messages",
    "channel.record",
    "graph.info",
    "graph.rights",
    "history.read",
    "intent.proposal",
    "presence.list",
    "search.query",
    "store.usage",
    "taxonomy.describe",
    "taxonomy.ledger",
    "taxonomy.nodes",
    "team.list",
]

_WRITES = [
    "channel.acknowledge",
    "channel.send",
    "fact.correct",
    "fact.restore",
    "fact.retract",
    "history.purge",
    "history.revert",
    "intent.create",
    "intent.decide",
    "intent.update",
    "node.remove",
    "query.write",
    "reservation.release",
    "task.note",
    "task.take_back",
    "task.verify",
    "taxonomy.review",
]

_OPEN = [
    *(Route(path, go_home) for path in ("/", HOME.rstrip("/"))),
    *(Route(path, send_file) for path in FILES),
    Route(API + "redeem", redeem, methods=["POST"]),
    Route(API + "sign-out", sign_out, methods=["POST"]),
]

ROUTES = [
    *(view.route() for view in _VIEWS),
    Route(API + "sign-in", sign_in, methods=["POST"]),
    *_OPEN,
]

OPEN_PATHS = [route.path for route in _OPEN]

SESSION_PATHS = [*(view.path for view in _VIEWS), *(PREFIX + name for name in _READS + _WRITES)]
"""The paths that a session's key may call. None of them issues a token or another session, or
changes a grant or the directory."""
