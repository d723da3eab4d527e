"""The access table against every operation. The rights here are written out from the manual,
not read from the declarations, so a new operation that departs from the rule must be listed."""

from contextlib import ExitStack

import pytest
from msgspec.structs import replace

from epigraph import AccessDenied, EpigraphError, InvalidRequest
from epigraph.client.api.modes import run_now
from epigraph.shared.contracts.base import GraphOperation
from epigraph.shared.contracts.table import OPERATIONS
from epigraph.shared.names import parse_graph_name
from tests.support.samples import TEXT, sample_request

MANAGERS = {
    "chief": None,
    "boss": "chief",
    "owner": "boss",
    "junior": "owner",
    "lead": "chief",
    **dict.fromkeys(["mate", "reader", "writer", "guest", "peer", "leaver", "invitee", "outsider"]),
}
AGENTS = set(MANAGERS)
GRANTED_READ, GRANTED_WRITE = {"reader", "guest"}, {"writer"}  # the guest, through its team
GROUP = "channel:group:*"  # a new one for each call
SECRET_WORD = "zanzibar"


def rights(*, read=(), write=(), full=(), granted=False):
    writers = {*write, *full, *(GRANTED_WRITE if granted else ())}
    readers = {*read, *writers, *(GRANTED_READ if granted else ())}
    return {"read": readers, "write": writers, "full": {*full}, "operator": set()}


RIGHTS = {
    "__bus__": rights(write=AGENTS),
    "__topics__": rights(write=AGENTS),
    "__directory__": rights(),
    "agent:owner": rights(full={"owner", "boss", "chief"}, granted=True),
    "team:core": rights(read={"mate"}, full={"lead"}, granted=True),
    "global:tools": rights(read=AGENTS, granted=True),
    "scratch": rights(granted=True),
    "channel:p2p:owner:peer": rights(read={"owner", "peer"}),
    GROUP: rights(read={"owner", "peer"}),
}
SHARED = ["agent:owner", "team:core", "global:tools", "scratch"]

CURATING = "init configure teach review merge remove adopt_schema adopt_nodes adopt_messages"

# Any other operation on a graph needs "write" if it writes, and else "read".
NEEDS = {
    "graph.delete": "full",
    **{f"history.{it}": "full" for it in ("purge", "purge_nodes", "compact", "set_retention")},
    "history.erase_graph": "full",
    "grant.set": "full",
    "grant.list": "full",
    "mirror.extend": "operator",
    "mirror.drop": "operator",
    **dict.fromkeys((f"taxonomy.{verb}" for verb in CURATING.split()), "full"),
    "taxonomy.claim": "write",
    "taxonomy.release": "write",
    "channel.direct": "read",
    "channel.leave": "read",
    "channel.acknowledge": "read",
    "channel.subscribe": "read",
    "task.acknowledge": "read",
    "team.open_session": "read",
    "team.end_session": "read",
    "channel.group": AGENTS,
    "channel.reuse": AGENTS,
    "channel.remove_member": {"owner"},
    "channel.join": {"owner", "peer", "invitee"},
    "channel.invite": {"owner", "peer"},
    "channel.send": {"owner", "peer"},
}
# Who decides on proposals. Whoever reads a team's graph may make them, and work on its tasks.
AUTHORITY = {"agent:owner": {"boss", "chief"}, "team:core": {"lead"}}
WORK = ("intent.", "task.", "reservation.")
ON_THE_PAST = {
    f"channel.{verb}" for verb in ("messages", "record", "cursor", "acknowledge", "leave")
}
# Channels take no other writes but their own.
REMOVALS = {"graph.delete", "history.purge", "history.purge_nodes", "history.set_retention"}
OPERATOR_ONLY = {
    *(f"agent.{verb}" for verb in ("add", "set_manager", "set_teams", "rotate", "remove")),
    *(f"team.{verb}" for verb in ("add", "join", "set_manager", "remove")),
    *("channel.hand_over", "agent.hand_over", "agent.next_epoch"),
    *("shard.introduce", "shard.directory"),
    *(f"shard.{step}" for step in ("set_map", "seed", "logs", "export", "adopt", "release")),
    *("service.checkpoint", "service.shutdown", "store.repair"),
}

ON_GRAPHS = [name for name, op in OPERATIONS.items() if issubclass(op, GraphOperation)]
ON_SHARDS = [name for name in OPERATIONS if name not in ON_GRAPHS]
OVER_GRAPHS = [
    name
    for name in ON_SHARDS
    if "graphs" in OPERATIONS[name].__struct_fields__ and not name.startswith("session.")
]


def admitted(name, graph):
    if graph == GROUP and name in ON_THE_PAST:
        return {"owner", "peer", "leaver"}
    if name == "channel.close":
        return {"owner"} if graph == GROUP else {"owner", "peer"}
    if name in ("intent.decide", "task.take_back", "task.hand_over"):
        return AUTHORITY.get(graph, set())
    if name.startswith(WORK) and name != "intent.import" and graph == "team:core":
        return RIGHTS[graph]["read"]
    need = NEEDS.get(name, "write" if OPERATIONS[name].writes else "read")
    return RIGHTS[graph][need] if isinstance(need, str) else need


class World:
    def __init__(self, daemon, stack):
        self.admin = admin = stack.enter_context(daemon.connect_sync())
        self.clients = {"operator": admin}
        for id, manager in MANAGERS.items():
            token = admin.agents.add(id, manager=manager)
            self.clients[id] = stack.enter_context(daemon.connect_sync(token=token))
        for team, member in (("core", "mate"), ("visitors", "guest")):
            admin.teams.add(team, manager="lead" if team == "core" else None)
            admin.agents.set_teams(member, [team])

    def prepare(self, graph):
        """Undo what an earlier call did. Returns the graph's name."""
        owner = self.clients["owner"]
        if graph == GROUP:
            chat = owner.channels.group(["peer", "leaver"])
            chat.invite("invitee")
            self.clients["leaver"].channels.get(chat.name).leave()
            chat.send(f"{TEXT} {SECRET_WORD}")
            return chat.name
        if graph.startswith("channel:"):
            owner.channels.direct("peer").send(f"{TEXT} {SECRET_WORD}")
        elif graph in SHARED:
            handle = self.admin.graph(graph)
            secret = f"{TEXT} " * 8 + SECRET_WORD  # the best match, as a sample asks for one
            handle.add_node(TEXT, {"text": TEXT if "global" in graph else secret})
            handle.grant("read", agent="reader")
            handle.grant("read", team="visitors")
            handle.grant("write", agent="writer")
        return graph

    def call(self, who, name, graph=None, **fields):
        """The result, or the error."""
        if name == "taxonomy.claim":
            fields["seconds"] = 0  # or each caller would wait for the one before
        request = replace(sample_request(OPERATIONS[name], graph), **fields)
        try:
            return run_now(self.clients[who].router.call(request))
        except EpigraphError as error:
            return error

    def version(self, graph):
        return self.admin.graph(graph).version()


@pytest.fixture(scope="module")
def world(shared_daemon):
    with ExitStack() as stack:
        yield World(shared_daemon, stack)


def is_refusal(outcome):
    misplaced = isinstance(outcome, InvalidRequest) and "does not apply" in str(outcome)
    return misplaced or isinstance(outcome, AccessDenied)


def test_the_exceptions_name_real_operations():
    assert {*NEEDS, *REMOVALS} <= {*ON_GRAPHS}
    assert {*ON_SHARDS} >= OPERATOR_ONLY


@pytest.mark.parametrize("name", ON_GRAPHS)
def test_each_agent_gets_exactly_its_rights(world, name):
    for graph in RIGHTS:
        target = world.prepare(graph)
        applies = parse_graph_name(target).kind in OPERATIONS[name].kinds
        allowed = {"operator", *admitted(name, graph)} if applies else set()
        version = world.version(target)
        for who in world.clients:
            outcome = world.call(who, name, target)
            case = f"{who} on {graph}: {outcome!r}"
            assert type(outcome) is not EpigraphError, case
            if applies and who not in allowed:
                assert isinstance(outcome, AccessDenied), case
            assert is_refusal(outcome) == (who not in allowed), case
            if OPERATIONS[name].writes and world.version(target) != version:
                assert who in allowed, case
                target = world.prepare(graph)
                version = world.version(target)
        assert world.version(target) == version, f"a read changed {graph}"


@pytest.mark.parametrize("name", [name for name in ON_GRAPHS if OPERATIONS[name].writes])
def test_channels_and_the_directory_change_only_by_their_own_operations(world, name):
    for graph, family in ((GROUP, "channel."), ("__topics__", "bus."), ("__directory__", "agent.")):
        removals = {GROUP: REMOVALS, "__topics__": {"history.purge"}}.get(graph, ())
        if not name.startswith(family) and name not in removals:
            assert is_refusal(world.call("operator", name, world.prepare(graph))), graph


@pytest.mark.parametrize("name", [name for name in ON_GRAPHS if NEEDS.get(name) != AGENTS])
def test_a_refusal_reads_the_same_whether_or_not_the_graph_exists(world, name):
    for graph, absent in {
        "agent:owner": "agent:nobody",
        "team:core": "team:nobody",
        "scratch": "nothing",
        "channel:p2p:owner:peer": "channel:p2p:no:one",
        GROUP: "channel:group:nothing",
    }.items():
        present = world.prepare(graph)
        one, other = (world.call("outsider", name, target) for target in (present, absent))
        assert is_refusal(one)
        assert (type(one), str(one).replace(present, absent)) == (type(other), str(other))


@pytest.mark.parametrize("name", ON_SHARDS)
def test_shard_operations_show_an_outsider_nothing(world, name):
    private = [world.prepare(graph) for graph in RIGHTS if "outsider" not in RIGHTS[graph]["read"]]
    world.clients["owner"].channels.direct("peer").close(SECRET_WORD)
    outcome = world.call("outsider", name)
    assert type(outcome) is not EpigraphError
    assert not [word for word in (SECRET_WORD, "junior", "peer", *private) if word in repr(outcome)]
    if name in ("search.query", "context.gather", "channel.records"):
        assert SECRET_WORD in repr(world.call("owner", name)), "the sample could not show a leak"
    if name in OPERATOR_ONLY:
        assert all(isinstance(world.call(who, name), AccessDenied) for who in AGENTS)
    else:
        assert "only the operator" not in str(outcome)


@pytest.mark.parametrize("name", OVER_GRAPHS)
def test_an_operation_over_several_graphs_needs_the_right_to_each(world, name):
    for graph in [*SHARED, GROUP, "channel:p2p:owner:peer"]:
        target = world.prepare(graph)
        for who in AGENTS - RIGHTS[graph]["read"]:
            outcome = world.call(who, name, graphs=["global:tools", target])
            assert isinstance(outcome, AccessDenied), f"{who} on {graph}: {outcome!r}"


def test_each_agent_lists_exactly_what_it_may_read(world):
    targets = {world.prepare(graph): graph for graph in [*SHARED, GROUP, "channel:p2p:owner:peer"]}
    for who in AGENTS:
        expected = {target for target, graph in targets.items() if who in RIGHTS[graph]["read"]}
        assert {*world.clients[who].graphs()} & {*targets} == expected, who


@pytest.mark.parametrize(
    ("name", "graph", "remedy"),
    [
        ("node.get", "agent:owner", "ask its owner for a read grant"),
        ("node.add", "team:core", "ask the team's manager for a write grant"),
        ("graph.delete", "global:tools", "ask the operator to do it"),
        ("channel.messages", "channel:p2p:owner:peer", "only its participants may"),
        ("node.add", "channel:p2p:outsider:peer", "does not apply"),
    ],
)
def test_a_refusal_names_a_remedy_that_exists(world, name, graph, remedy):
    assert remedy in str(world.call("outsider", name, graph))
