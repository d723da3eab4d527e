"""Operations as JSON, on one shard and on several."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from epigraph.apps.http.composed import COMPOSED_ENDPOINTS
from epigraph.apps.operations import COMPOSED, why_not_offered
from epigraph.shared.contracts.table import OPERATIONS
from epigraph.shared.wire.placement import owner, parse_endpoints


def test_each_operation_is_documented_or_withheld_with_a_reason(gateway):
    paths = gateway.operator.get("/openapi.json").json()["paths"]
    offered = {path.removeprefix("/ops/") for path in paths if path.startswith("/ops/")}
    assert sorted([*offered, *filter(why_not_offered, OPERATIONS)]) == sorted(OPERATIONS)
    status, message = gateway.operator.refused("service.shutdown")
    assert status == 404
    assert "epigraph stop" in message


def test_each_parameter_in_a_path_is_required_as_openapi_demands(gateway):
    paths = gateway.operator.get("/openapi.json").json()["paths"]
    routes = [route for methods in paths.values() for route in methods.values()]
    in_paths = [it for route in routes for it in route.get("parameters", ()) if it["in"] == "path"]
    assert {it["required"] for it in in_paths} == {True}


def test_each_composed_operation_has_an_endpoint_of_its_own():
    assert {endpoint.path.removeprefix("/ops/") for endpoint in COMPOSED_ENDPOINTS} == COMPOSED


def test_what_is_written_over_http_is_what_the_client_reads(gateway, shared_daemon):
    me, properties = gateway.agent(), {"type": "Service", "ports": [1, 2.5, None], "é": {"a": True}}
    written = me.op(
        "node.add",
        graph=me.graph,
        id="api",
        properties=properties,
        cause="a ticket",
        extensions={"x-trace": [1]},
    )
    assert written == {"version": 1, "changed": True}
    assert me.op("node.get", graph=me.graph, id="api") == properties
    assert me.op("node.get", graph=me.graph, id="none") is None
    with shared_daemon.connect_sync(token=me.token) as client:
        assert client.graph(me.graph).get_node("api") == properties
        (event,) = client.graph(me.graph).events()
    assert (event.actor, event.cause) == (me.id, "a ticket")


def test_edits_changes_and_patterns_have_named_fields(gateway):
    me = gateway.agent()
    edits = [
        {"op": "node", "id": "a", "properties": {"n": 1}},
        {"op": "node", "id": "b", "properties": {}},
        {"op": "edge", "source": "a", "target": "b", "properties": {"type": "uses"}, "key": ""},
        {"op": "vector", "id": "a", "vector": [0.5, 1.0]},
    ]
    me.op("batch.apply", graph=me.graph, edits=edits)
    (event,) = me.op("event.read", graph=me.graph)["items"]
    edits[2]["key"] = ""
    assert [change for change in event["changes"] if change["op"] != "mark"] == edits
    assert me.op("vector.list", graph=me.graph)["items"] == edits[3:]
    pattern = {"nodes": {"x": {"n": 1}, "y": {}}, "edges": [["x", "y", {"type": "uses"}]]}
    assert me.op("algorithm.subgraph_matches", graph=me.graph, **pattern) == [{"x": "a", "y": "b"}]


def test_values_that_json_lacks_are_still_readable(gateway, shared_daemon):
    me = gateway.agent()
    with shared_daemon.connect_sync(token=me.token) as client:
        client.graph(me.graph).add_node("n", {"b": b"hi", "f": float("nan"), "m": {None: 1, 2: 3}})
    expected = {"b": "aGk=", "f": None, "m": {"null": 1, "2": 3}}
    assert me.op("node.get", graph=me.graph, id="n") == expected


def test_a_read_of_the_past_names_its_operation(gateway):
    me = gateway.agent()
    for port in (80, 443):
        me.op("node.add", graph=me.graph, id="api", properties={"port": port})
    past = {"graph": me.graph, "version": 1, "request": {"where": {"port": 80}}}
    (node,) = me.op("history.as_of", operation="node.list", **past)["items"]
    assert node["properties"] == {"port": 80}
    assert me.refused("history.as_of", operation="node.add", **past)[0] == 400


@pytest.mark.parametrize(
    ("fields", "status", "named"),
    [
        ({"colour": 1}, 400, "colour"),
        ({"properties": [1]}, 400, "properties"),
        ({"properties": {"n": 2**70}}, 400, "encode"),
        ({"extensions": {"trace": 1}}, 400, "extensions"),
        ({"if_version": 7}, 409, "version"),
        ({"graph": "global:facts"}, 403, "may not call node.add"),
        ({"properties": {"text": "x" * 2**20}}, 413, "limit"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(gateway, fields, status, named):
    me = gateway.agent()
    found, message = me.refused("node.add", **{"graph": me.graph, "id": "n", **fields})
    assert found == status
    assert named in message
    assert me.op("graph.version", graph=me.graph) == 0


def test_a_wait_on_the_inbox_ends_with_a_message_which_stays_unread(gateway):
    one, other = gateway.agent(), gateway.agent()
    one.op("channel.group", graph="channel:group:inbox", members=[other.id])
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(other.op, "inbox.read", wait=20)
        one.op("channel.send", graph="channel:group:inbox", text="hello")
        assert [message["text"] for message in waiting.result()] == ["hello"]
    assert other.op("inbox.read") == waiting.result()


def test_several_shards_give_the_whole_or_an_error(start_daemon, start_gateway):
    daemons = [start_daemon(), start_daemon()]
    gateway = start_gateway(daemons)
    gateway.operator.op("team.add", name="core", cause="a new team")
    one, other = gateway.agent(teams=["core"]), gateway.agent()
    shards = parse_endpoints(["s0=unix:///0", "s1=unix:///1"])
    names = [f"channel:group:{number}" for number in range(20)]
    channels = [next(name for name in names if owner(shards, name) == shard) for shard in shards]
    for channel in channels:
        one.op("channel.group", graph=channel, members=[other.id])
        one.op("channel.send", graph=channel, text="the port is 9443")

    assert other.op("graph.list") == ["__bus__", *sorted(channels)]
    assert sorted(other.op("channel.list")) == sorted(channels)
    assert [message["channel"] for message in other.op("inbox.read")] == channels
    hits = other.op("search.query", query="port", mode="keywords")["hits"]
    assert {hit["graph"] for hit in hits} == set(channels)
    sources = other.op("context.gather", query="port", mode="keywords")["sources"]
    assert {source["graph"] for source in sources} == set(channels)
    assert one.op("agent.get", id=one.id)["teams"] == ["core"]
    assert list(other.op("service.status")) == ["s0", "s1"]

    daemons[0].kill()
    late = start_gateway(daemons).caller(other.token)
    assert late.op("channel.info", graph=channels[1])["creator"] == one.id
    partial = late.post("/ops/channel.list")
    assert partial.json() == channels[1:]
    assert "s0" in partial.headers["epigraph-missing"]


def test_a_null_does_not_widen_a_purge(gateway):
    agent = gateway.agent()
    agent.op("node.add", graph=agent.graph, id="kept")
    assert agent.refused("history.purge", graph=agent.graph, node=None)[0] == 400
    assert agent.op("node.get", graph=agent.graph, id="kept") == {}
    assert agent.op("history.purge", graph=agent.graph)["changed"]
