"""What the console adds to the gateway, and who may reach it."""

from starlette.routing import Route

from ..http.composed import PREFIX
from .approvals import classifications, proposals
from .boards import board, boards
from .contracts import contract, contracts
from .conversations import conversations
from .drawings import neighbourhood, overview
from .health import shards
from .pages import API, FILES, HOME, go_home, send_file
from .scan import graphs
from .sign_in import redeem, sign_in, sign_out

_VIEWS = [
    graphs,
    overview,
    neighbourhood,
    boards,
    board,
    proposals,
    classifications,
    conversations,
    shards,
    contracts,
    contract,
]

_OPERATIONS = [
    "agent.list",
    "channel.info",
    "channel.messages",
    "channel.record",
    "graph.info",
    "history.read",
    "intent.decide",
    "intent.get",
    "node.read",
    "search.query",
    "taxonomy.review",
    "team.list",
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

SESSION_PATHS = [*(view.path for view in _VIEWS), *(PREFIX + name for name in _OPERATIONS)]
"""A session reads, and rules on what waits. It can get no token, and no further session."""
