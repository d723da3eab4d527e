import json
import socket
from contextlib import closing
from types import SimpleNamespace

import pytest

from epigraph.shared.limits import MAX_GREETING_BYTES, MAX_ID_CHARS, SLICE_BYTES, SLICE_ITEMS
from epigraph.shared.properties import pack
from epigraph.shared.version import PROTOCOL_VERSION
from epigraph.shared.wire.framing import frame
from epigraph.shared.wire.handshake import NONCE_BYTES, Hello
from epigraph.shared.wire.placement import owner, parse_endpoint, parse_endpoints
from tests.server.epistemic.peer import Wire, drive, request


@pytest.fixture
def wire(shared_daemon):
    with closing(Wire(shared_daemon)) as wire:
        yield wire


def over_tcp(daemon):
    with daemon.connect_sync() as client:
        [status] = client.status().values()
    return SimpleNamespace(endpoint=status.usage.listening[-1])


@pytest.mark.parametrize("mode", ["async", "blocking"])
def test_its_clients_share_graphs_with_ours(shared_daemon, mode):
    large = {"text": "x" * 100_000}  # as a connection's first request
    calls = [("__bus__", "nodes.add", mode, large), ("__bus__", "nodes.properties", mode)]
    assert drive(shared_daemon, calls, mode) == [None, large]
    with shared_daemon.connect_sync() as client:
        assert client.graph("__bus__").get_node(mode) == large


def test_its_router_places_graphs_where_ours_looks(start_daemon):
    tcp = start_daemon("--tcp-addr", "127.0.0.1:0", "--epistemic-clients", "anywhere")
    local = start_daemon()
    shards = [over_tcp(tcp), local]
    endpoints = [shard.endpoint for shard in shards]
    graphs = [f"agent:{number}" for number in range(24)]
    calls = [(g, *call) for g in graphs for call in (("tenants.create", g), ("nodes.add", g))]
    assert drive(shards, calls, "router") == [None] * len(calls)
    assert len({owner(parse_endpoints(endpoints), graph) for graph in graphs}) == 2
    with local.connect_sync(endpoints=endpoints) as client:  # with TLS, on the same port
        assert all(client.graph(graph).has_node(graph) for graph in graphs)


def test_tcp_is_refused_by_default_and_the_socket_on_request(start_daemon):
    tcp = over_tcp(start_daemon("--tcp-addr", "127.0.0.1:0"))
    for daemon in (tcp, start_daemon(epistemic_clients="none")):
        [error] = drive(daemon, [("__bus__", "ping")])
        assert "--epistemic-clients" in str(error)


def test_our_own_protocol_still_needs_tls(start_daemon):
    tcp = over_tcp(start_daemon("--tcp-addr", "127.0.0.1:0", "--epistemic-clients", "anywhere"))
    with socket.create_connection(parse_endpoint(tcp.endpoint).address, 30) as plain:
        plain.sendall(frame(pack(Hello(PROTOCOL_VERSION, "a", 1, bytes(NONCE_BYTES)))))
        assert b"needs TLS" in plain.recv(MAX_GREETING_BYTES)


def test_a_wrong_secret_ends_a_new_connection(wire):
    wire.socket.sendall(request(7, "Ping", secret="another"))
    reply = wire.reply()
    assert (reply["id"], reply["error"][:21], wire.reply()) == (7, "Authentication failed", None)


def test_a_large_first_frame_is_judged_by_its_opening(wire):
    large = request(1, "AddNode", secret="another", node_id="x" * 1_000_000)
    wire.socket.sendall(large[:MAX_GREETING_BYTES])
    assert "Authentication failed" in wire.reply()["error"]


def test_every_request_needs_its_token_and_a_higher_id(wire):
    for byte in request(5, "Ping"):
        wire.socket.sendall(bytes([byte]))
    wire.socket.sendall(request(5, "Ping") + request(9, "Ping", secret="no") + request(6, "Ping"))
    first, replayed, forged, last = (wire.reply() for _ in range(4))
    assert first["result"] == last["result"] == "pong"
    assert "must rise" in replayed["error"]
    assert "Authentication failed" in forged["error"]


def test_requests_sent_ahead_run_in_order(wire):
    frames = [request(1, "CreateGraph", graph_name="ahead")]
    for number in range(1, 50):
        frames += [
            request(3 * number, "AddNode", "ahead", node_id=str(number)),
            request(3 * number + 1, "NodeIds", "ahead"),
            request(3 * number + 2, "NodeCount", "ahead"),
        ]
    wire.socket.sendall(b"".join(frames))
    results = [wire.reply()["result"] for _ in frames]
    assert list(map(len, results[2::3])) == results[3::3] == list(range(1, 50))


@pytest.mark.parametrize(
    ("method", "params", "cause"),
    [
        ("FinanceVar", {}, "'FinanceVar' is unsupported"),
        ("HasNode", {}, "missing required field `node_id`"),
        ("HasNode", {"node_id": "a", "extra": 1}, "unknown field `extra`"),
        ("AddNode", {"node_id": "x" * (MAX_ID_CHARS + 1)}, "<= 1024"),
        ("AddNode", {"node_id": "a", "properties_msgpack": [300]}, "unreadable"),
        ("AddNode", {"node_id": "a", "properties_msgpack": pack([1])}, "must be a map"),
        ("ApplyLedger", {"transactions": ["ADD_NODE||80"]}, ">= 1"),
        ("BatchUpdate", {"operations_msgpack": pack({})}, "must be a list"),
        ("FromMsgpack", {"msgpack": b"junk"}, "not an epistemic-graph snapshot"),
        ("Reconcile", {"graph_name": "__bus__", "json_str": "{}"}, "field `nodes`"),
        ("GetBlastRadius", {"node_id": "a", "max_depth": -1}, ">= 0"),
    ],
)
def test_a_bad_request_is_refused_and_changes_nothing(wire, method, params, cause):
    wire.call("AddNode", node_id="kept")
    before = wire.call("NodeIds")
    assert cause in str(wire.call(method, **params))
    assert wire.call("NodeIds") == before


def test_a_graph_of_many_pages(wire):
    ids = [str(number) for number in range(2 * SLICE_ITEMS)]
    steps = [{"op": "add_node", "id": id} for id in ids] + [{"op": "fly"}]
    wire.call("CreateGraph", graph_name="large")
    outcome = wire.call("BatchUpdate", "large", operations_msgpack=list(pack(steps)))
    [error] = outcome["errors"]
    assert error.startswith(f"op[{len(ids)}]: ")
    assert wire.call("NodeIds", "large") == ids
    edges = [{"source": id, "target": "0"} for id in ids]
    text = json.dumps({"nodes": [{"id": id} for id in ids], "edges": edges})
    assert wire.call("Reconcile", graph_name="large", json_str=text) == "reconciled"
    assert wire.call("GetEdges", "large") == [[id, "0", [0x80]] for id in ids]


def test_frames_too_large_to_decode_at_once(wire):
    properties = {"text": "é" * 300}
    steps = [{"op": "add_node", "id": str(id), "properties": properties} for id in range(2000)]
    for graph in ("bulk", "copy", "replay"):
        wire.call("CreateGraph", graph_name=graph)
    assert len(pack(steps)) > SLICE_BYTES
    assert not wire.call("BatchUpdate", "bulk", operations_msgpack=list(pack(steps)))["errors"]
    assert wire.call("FromMsgpack", "copy", msgpack=wire.call("ToMsgpack", "bulk")) == "ok"
    assert wire.call("ApplyLedger", "replay", transactions=wire.call("GetLedger", "bulk")) == "ok"
    for graph in ("copy", "replay"):
        assert wire.call("GetNodes", graph) == [[step["id"], properties] for step in steps]
    assert "past the limit" in str(wire.call("TouchNodes", node_ids=[""] * 3_000_000))
    assert "byte values" in str(wire.call("FromMsgpack", msgpack=[0] * 2 * SLICE_BYTES + [256]))
    assert "unknown field" in str(wire.call("FromMsgpack", msgpack=bytes(2 * SLICE_BYTES), x=1))


def test_a_missing_seed_is_ignored_beside_others(wire):
    def scores(*seeds):
        return wire.call("PersonalizedPageRank", "seeded", seed_nodes=[(id, 1) for id in seeds])

    wire.call("Reconcile", graph_name="seeded", json_str='{"nodes": [{"id": "a"}, {"id": "b"}]}')
    assert dict(scores("a", "missing")) == pytest.approx({"a": 1, "b": 0}, abs=1e-6)
    assert "'missing' not found" in str(scores("missing"))


def test_an_agent_gets_what_the_access_table_gives_it(wire):
    def register(id, role):
        assert wire.call("RegisterIdentity", agent_id=id, role=role, teams=["ops"]) == "registered"

    def may_write(agent, graph):
        result = wire.call("AddNode", graph, agent, node_id="n")
        assert result == "ok" or "may not call" in str(result)
        return result == "ok"

    register("lead", {"Manager": {"subordinates": ["coder"]}})
    register("peer", "Agent")
    for graph in ("agent:coder", "team:ops"):
        wire.call("CreateGraph", graph_name=graph)
    assert [may_write(id, "agent:coder") for id in ("coder", "lead", "peer")] == [True, True, False]
    assert [may_write(id, "team:ops") for id in ("lead", "peer")] == [True, False]
    for graph in ("agent:coder", "agent:missing"):
        for method in ("GetNodes", "NodeCount", "ToMsgpack", "GetLedger", "FindCycle"):
            assert "may not call" in str(wire.call(method, graph, "peer"))
    listed = wire.call("ListGraphs", as_agent="peer")
    assert listed == [{"name": "__bus__", "type": "Bus"}, {"name": "team:ops", "type": "Team"}]
    assert "only the operator" in str(wire.call("Shutdown", as_agent="peer"))
    assert isinstance(wire.call("Ping", as_agent="@operator"), RuntimeError)
    register("lead", "Agent")
    assert not may_write("lead", "agent:coder")
    assert not may_write("lead", "team:ops")


def test_a_channel_is_private_and_leaves_a_record(shared_daemon, wire):
    channel = {"channel_id": "channel:p2p:x:y"}
    wire.call("RegisterIdentity", agent_id="z", role="Agent")
    wire.call("CreateChannel", **channel, channel_type="PeerToPeer", initial_members=["x", "y"])
    for method in ("GetChannelMessages", "GetChannelMembers", "CloseChannel"):
        assert "may not call" in str(wire.call(method, as_agent="z", **channel))
    forged = wire.call("SendMessage", as_agent="y", **channel, sender="x", payload="Hi")
    assert "may not act for" in str(forged)
    wire.call("CloseChannel", as_agent="x", **channel, topic_metadata="Ports")
    with shared_daemon.connect_sync(agent="y") as client:
        assert [record.summary for record in client.channels.records()] == ["Ports"]


def test_shutdown_is_answered(daemon):
    calls = [("__bus__", method) for method in ("health", "checkpoint", "shutdown")]
    health, *rest = drive(daemon, calls)
    assert (health["status"], rest) == ("ok", ["checkpoint_complete:0", "shutting_down"])
    assert daemon.process.wait(30) == 0
