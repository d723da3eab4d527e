"""docs/reference/protocol.md, held against a daemon by a client that knows only that page."""

import ast
import re
from datetime import datetime
from pathlib import Path

import pytest
from msgspec.msgpack import decode, encode

from epigraph.shared import errors as shared_errors
from epigraph.shared import limits
from tests.support import tiny_client
from tests.support.daemons import SECRET
from tests.support.tiny_client import RemoteError, derive, from_secret, from_token

PAGE = (Path(__file__).parents[3] / "docs/reference/protocol.md").read_text(encoding="utf-8")


def test_the_tiny_client_uses_nothing_of_the_package():
    imported = set()
    for node in ast.walk(ast.parse(Path(tiny_client.__file__).read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imported.add(getattr(node, "module", node.names[0].name).partition(".")[0])
    assert imported == {"base64", "collections", "hashlib", "hmac", "msgspec", "os", "socket"}


def test_the_page_has_every_error_code_and_the_real_limits():
    codes = {error.code for error in vars(shared_errors).values() if hasattr(error, "code")}
    errors = PAGE[PAGE.index("## Errors") : PAGE.index("### Farewells")]
    assert set(re.findall(r"^\| `(\w+)` \|", errors, re.MULTILINE)) == codes
    for phrase in (
        f"| {limits.MAX_GREETING_BYTES} bytes |",
        f"| {limits.GREETING_SECS} seconds |",
        f"| {limits.MAX_REQUEST_FRAME_BYTES >> 20} MiB, {limits.MAX_CALLS_PER_FRAME} calls, and",
        f"{limits.MAX_FRAME_VALUES:,} values",
        f"| {limits.MIN_TRICKLE_BYTES >> 10} KiB in {limits.TRICKLE_SECS} seconds",
        f"| {limits.MAX_CONNECTIONS:,}; for one agent, {limits.MAX_AGENT_CONNECTIONS:,} |",
        f"| {limits.MAX_AGENT_BUFFER_BYTES >> 20} MiB, besides",
        f"| {limits.MAX_REPLY_FRAME_BYTES >> 20} MiB |",
        f"| {limits.MAX_PROPERTIES_BYTES >> 20} MiB, and {limits.MAX_NESTING_LEVELS} levels |",
        f"| {limits.MAX_RUNNING_CALLS:,} |",
        f"| {limits.MAX_UNANSWERED_BYTES >> 20} MiB, each",
        f"counting {limits.CALL_OVERHEAD_BYTES >> 10} KiB",
        f"every {limits.HEARTBEAT_SECS} seconds",
        f"Take {limits.SILENCE_SECS} seconds",
    ):
        assert phrase in PAGE


def test_an_agent_writes_and_reads_with_its_token(shared_daemon, raw, dial):
    raw.call("agent.add", "coder")
    with shared_daemon.connect_sync() as admin:
        identity = from_token(admin.agents.token("coder"))
    assert identity == ("coder", 1, derive(from_secret(SECRET)[2], "agent/coder/1"))

    coder = dial().greet(*identity)
    write = ["node.add", "agent:coder", "api", encode({"port": 8443})]
    coder.send([[1, write, "a cause", {"x-trace": 7}], [2, ["service.ping"]]])
    assert sorted([coder.reply(), coder.reply()]) == [
        [1, None, {"version": 1, "changed": True}],
        [2, None, None],
    ]
    assert coder.call("node.get", "agent:coder", "api") == {"port": 8443}

    acting = dial().greet("coder", 0, from_secret(SECRET)[2])
    ((_, version, time, actor, cause, *_, changes),) = acting.call(
        "event.read", "agent:coder", 0, 0
    )["items"]
    assert (version, type(time), actor, cause) == (1, datetime, "coder", "a cause")
    assert changes[0] == ["node", "api", write[-1]]
    with pytest.raises(RemoteError, match="access_denied"):
        acting.call("node.count", "agent:other")


def test_a_wait_has_heartbeats_and_ends_with_an_event_or_a_cancel(raw, dial, graph):
    raw.send([[1, ["event.read", graph, 0, 60]]])
    assert decode(raw.open(raw.read_frame()))[1] == []
    dial().greet(*from_secret(SECRET)).call("node.add", graph, "n")
    assert raw.reply()[2]["cursor"] == 1

    raw.send([[2, ["event.read", graph, 1, 60]], [3, ["session.cancel", 2]]])
    assert dict([raw.reply()[:2], raw.reply()[:2]]) == {2: "internal", 3: None}


def test_resuming_ends_the_old_session_and_gives_its_applied_writes(raw, dial, graph):
    position = raw.position
    for node in ("answered", "applied", "applied"):
        raw.call("node.add", graph, node)
    question = ("session.resume", raw.session, position, 2, [graph])

    raw.call("agent.add", "stranger")
    assert dial().greet("stranger", 0, from_secret(SECRET)[2]).call(*question) == {}
    assert raw.call("node.count", graph) == 2

    assert dial().greet(*from_secret(SECRET)).call(*question) == {
        2: {"version": 2, "changed": True}
    }
    assert raw.reply()[:2] == [0, "shard_unavailable"]


def test_a_stop_answers_the_writes_that_it_applied_and_no_others(start_daemon, dial):
    daemon = start_daemon()
    raw = dial(daemon).greet(*from_secret(SECRET))
    raw.call("graph.create", "g")
    writes = [[id, ["node.add", "g", str(id)]] for id in range(2, 200)]
    raw.send([*writes[:99], [1000, ["service.shutdown"]], *writes[99:]])
    answered = set()
    while (reply := raw.reply())[0] != 0:
        answered.add(str(reply[0]))
    assert reply[1] == "shard_unavailable"
    assert daemon.process.wait(30) == 0
    with daemon.start().connect_sync() as client:
        assert {node.id for node in client.graph("g").find()} == answered - {"1000"}
