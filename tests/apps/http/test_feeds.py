"""Server-sent events."""

import json
from contextlib import contextmanager


@contextmanager
def following(caller, feed, last=None, **parameters):
    headers = {} if last is None else {"Last-Event-ID": last}
    with caller.stream("GET", f"/feeds/{feed}", params=parameters, headers=headers) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        yield events_of(response)


def events_of(response):
    event = {}
    for line in response.iter_lines():
        if line:
            field, _, value = line.partition(": ")
            event[field] = json.loads(value) if field == "data" else value
        else:
            yield event
            event = {}


def test_a_graphs_feed_starts_now_and_resumes_with_no_gap_or_duplicate(gateway):
    me = gateway.agent()
    me.op("node.add", graph=me.graph, id="before")
    with following(me, "graph", graph=me.graph) as events:
        assert next(events) == {"id": "1"}
        me.op("node.add", graph=me.graph, id="live", properties={"text": "\n\nevent: end"})
        live = next(events)
    change = {"op": "node", "id": "live", "properties": {"text": "\n\nevent: end"}}
    assert live["data"]["changes"] == [change]
    for id in ("missed", "also missed"):
        me.op("node.add", graph=me.graph, id=id)
    with following(me, "graph", live["id"], graph=me.graph, after=0) as events:
        ids = [next(events)["data"]["changes"][0]["id"] for _ in range(2)]
    assert ids == ["missed", "also missed"]


def test_the_bus_is_filtered_by_topic(gateway):
    me = gateway.agent()
    with following(me, "bus", topic="build.*") as events:
        next(events)
        me.op("bus.publish", topic="deploy.done")
        version = me.op("bus.publish", topic="build.done", data={"ok": True})["version"]
        event = next(events)
    assert (event["id"], event["data"]["data"]) == (str(version), {"ok": True})


def test_a_conversations_feed_ends_with_it(gateway):
    me, channel = gateway.agent(), "channel:group:ending"
    me.op("channel.group", graph=channel)
    me.op("channel.send", graph=channel, text="hello")
    with following(me, "channel", channel=channel, conversation=1) as events:
        first = next(events)
        me.op("channel.close", graph=channel)
        assert list(events)[-1]["event"] == "end"
    assert first["data"]["text"] == "hello"
    parameters = {"channel": channel, "conversation": 1, "after": first["id"]}
    assert me.get("/feeds/channel", params=parameters).status_code == 204


def test_a_feed_that_cannot_start_has_an_errors_status(gateway):
    me = gateway.agent()
    assert me.get("/feeds/graph?graph=private&after=0").status_code == 403
    assert me.get(f"/feeds/graph?graph={me.graph}&after=5").status_code == 409
    assert me.get("/feeds/bus", headers={"Last-Event-ID": "x"}).status_code == 400
    assert me.get("/feeds/bus", headers={"Last-Event-ID": "0@7"}).status_code == 409


def test_rotating_a_token_ends_its_feed(gateway):
    me = gateway.agent()
    with following(me, "graph", graph=me.graph) as events:
        next(events)
        gateway.operator.op("agent.rotate", id=me.id)
        (last,) = events
    assert (last["event"], last["data"]["code"]) == ("failure", "auth")


def test_a_feed_outlives_the_daemons_restart_and_ends_with_the_gateway(daemon, start_gateway):
    gateway = start_gateway([daemon])
    me = gateway.agent()
    with following(me, "graph", graph=me.graph) as events:
        next(events)
        daemon.restart(kill=True)
        me.op("node.add", graph=me.graph, id="after")
        assert next(events)["id"] == "1"
        gateway.process.terminate()
        (last,) = events
    assert last["data"]["code"] == "unavailable"
    gateway.process.wait(30)
