"""Read-only copies of a peer's graph."""

from datetime import UTC, datetime

import msgspec
import pytest

import epigraph
from epigraph import AccessDenied, Conflict, InvalidRequest, NotFound
from epigraph.server.store.chain import encode, seal
from epigraph.shared.contracts.events import PutEdge, PutNode
from epigraph.shared.contracts.shards import ExtendMirror, LogPage, LogRow, Shipment
from epigraph.shared.properties import EMPTY

PEER_SECRET = "the secret of another fleet altogether"


@pytest.fixture
def there(start_daemon):
    with start_daemon(auth_secret=PEER_SECRET).connect_sync(secret=PEER_SECRET) as admin:
        admin.graph("notes").add_node("first", {"text": "zanzibar"})
        yield admin


@pytest.fixture
def peer(there):
    token = there.agents.add("laptop")
    there.graph("notes").grant("read", agent="laptop")
    endpoint = there.shards.status()[0].url
    with epigraph.connect_sync(endpoints=endpoint, token=token) as client:
        yield client


def test_a_mirror_is_read_only_follows_and_carries_purges(fleet, there, peer, files_hold):
    here, original = fleet.start("a").client(), there.graph("notes")
    mirror, versions = here.graph("notes"), here.mirrors.follow(peer, "notes")
    assert next(versions) == 2
    assert [hit.id for hit in here.search("zanzibar")] == ["first"]
    assert original.add_node("second", {"text": "quixotic"}).version == next(versions)
    assert [hit.id for hit in here.search("quixotic")] == ["second"]

    assert original.purge("second").version == next(versions)
    assert not files_hold(fleet.daemons["a"], "quixotic")
    assert [hit.id for hit in here.search("zanzibar quixotic")] == ["first"]
    fleet.daemons["a"].restart(kill=True)
    assert mirror.events() == original.events()
    for write in (lambda: mirror.add_node("n"), mirror.delete, lambda: mirror.purge("first")):
        with pytest.raises(AccessDenied, match="read-only mirror"):
            write()
    fleet.daemons["a"].run("verify", fleet.daemons["a"].data)

    fleet.daemons["a"].run("pull", "--drop", "notes")
    assert not files_hold(fleet.daemons["a"], "zanzibar")
    assert mirror.add_node("own").version == 1


def test_a_mirror_stays_one_on_another_shard(fleet, there, peer):
    here = fleet.start("ab").client()
    here.mirrors.pull(peer, "notes")
    here.shards.add(fleet.endpoint("b"))
    here.shards.remove("a")
    with pytest.raises(AccessDenied, match="read-only mirror"):
        here.graph("notes").add_node("n")
    assert there.graph("notes").add_node("n").version == fleet.client().mirrors.pull(peer, "notes")


def test_what_cannot_be_mirrored_is_refused(fleet, there, peer):
    here = fleet.start("a").client()
    there.graph("private").create()
    there.graph("global:both").create()
    here.graph("global:both").add_node("own")
    for graph, error, cause in [
        ("private", AccessDenied, "read grant"),
        ("global:absent", NotFound, "not found at"),
        ("global:both", Conflict, "has a history here"),
        ("__bus__", InvalidRequest, "does not apply"),
    ]:
        with pytest.raises(error, match=cause):
            here.mirrors.pull(peer, graph)
    with pytest.raises(NotFound, match="not a mirror"):
        here.mirrors.drop("global:both")
    assert here.graph("global:both").has_node("own")

    there.graph("notes").delete()
    there.graph("notes").grant("read", agent="laptop")
    with pytest.raises(Conflict, match="earlier history"):
        here.mirrors.pull(peer, "notes")
    refused = fleet.daemons["a"].run("pull", "--from", "unix:///unused", "notes", check=False)
    assert "a token of the peer is needed" in refused.stderr


def test_a_peer_with_another_history_is_refused(fleet, peer):
    here, other = fleet.start("ab").client(), fleet.client("b")
    version = here.mirrors.pull(peer, "notes")
    for cause in ("past the original's", "another history", "another history"):
        other.graph("notes").add_node(str(other.graph("notes").version()))
        with pytest.raises(Conflict, match=cause):
            here.mirrors.pull(other, "notes")
    assert here.graph("notes").version() == version


async def test_a_peers_event_is_checked_as_a_write_would_be(admin):
    for change in (PutEdge("n", "missing", EMPTY), PutNode("m", b"not a map")):
        changes = [PutNode("n", EMPTY), change]
        write = msgspec.Raw(encode((1, changes, None, None, "a", b"")))
        run = seal("g", 0, b"", datetime.now(UTC), 0, [write])
        page = LogPage(1, run.head, [LogRow(1, run.head, run.body)], "a faulty peer")
        with pytest.raises(Conflict, match=r"event 1 .* cannot be applied"):
            await admin.router.call(ExtendMirror("g", Shipment(0, page, 0)))
        assert await admin.graph("g").node_count() == 0
