"""The calls of a conformance run, in an order in which each can succeed.

Each scenario has its own scratch graph. An operation on ordinary graphs needs no scenario if its
valid example succeeds on the graph that `fill_graph` makes.
"""

from base64 import b64encode
from collections.abc import Callable
from datetime import UTC, datetime
from os import urandom

from ...shared.contracts.graphs import CountNodes
from ...shared.names import KEYS, OPERATOR, TOPICS
from ...shared.properties import pack
from .checker import Checker, Stopped
from .examples import TASK

_SERVICE = {"type": "Service", "text": "listens on port 8443"}
_GRAPH = [
    {"op": "node", "id": "api", "properties": _SERVICE},
    {"op": "node", "id": "db", "properties": {}},
    {"op": "edge", "source": "api", "target": "db", "properties": {}},
    {"op": "vector", "id": "api", "vector": [1.0, 0.0]},
    {"op": "vector", "id": "db", "vector": [1.0, 0.0]},
]
_KEYWORDS = {"text": "port", "mode": "keywords"}


def fill_graph(call: Checker) -> None:
    call("graph.reconcile", edits=_GRAPH[:3])
    call("batch.apply", edits=_GRAPH)


def elements(call: Checker) -> None:
    for _ in range(2):  # the second time, each must report a no-op
        call("graph.create")
        call("node.add", properties=_SERVICE)
        call("node.add", id="db")
        call("edge.add", properties={})
        call("edge.update", properties={"weight": 2})
    call.expect("node.get", _SERVICE)
    call.expect("edge.count", 1)
    call("edge.remove")
    call("node.remove")
    call.expect("node.has", False)
    call("batch.stage", upload="parts", part=0, edits=_GRAPH)
    call("batch.apply", upload="parts", parts=1, edits=[])
    call.expect("node.count", 2)
    call("graph.clear")
    call("graph.delete")


def history(call: Checker) -> None:
    fill_graph(call)
    call("forget.prune", min_score=0.5)
    version = call("graph.version")
    call("node.supersede", old="db", new="store")
    call("node.add", id="cache")
    call("edge.supersede", old_target="store", new_target="cache")
    call("history.diff", old=version, new=call("graph.version"))
    call.expect("history.as_of", 2, version=version, request=_text(pack(CountNodes(call.graph))))
    call("history.version_at", time=datetime.now(UTC).isoformat())
    call("history.revert", version=version)
    call("history.purge", node="api")
    call("history.purge_nodes", nodes=["api"])
    call("history.set_retention", days=30)
    call("history.compact", version=version)
    call("history.erase_graph")
    call("node.add", id="api")  # the name can be used again


def facts(call: Checker) -> None:
    id = call("fact.remember", about=["api"], key="port")["id"]
    call("fact.list")
    call("fact.correct", id=id, text="listens on port 8443")
    call("fact.retract", id=id)
    call("fact.list_retracted", about="api")
    call("fact.restore", id=id)
    call(
        "memory.add",
        turns=[{"role": "user", "sender": "user", "text": "Which port does the API use?"}],
    )


def queries(call: Checker) -> None:
    version = call("query.write", query="CREATE (n:Service {id: 'api'}) RETURN n")["version"]
    call("query.recall", version=version)
    call("query.read")
    call("query.schema")


def entities(call: Checker) -> None:
    call("entity.add", entities=[{"name": "queue", "entityType": "service"}])
    call("entity.list", query="queue")
    call("entity.delete", names=["queue"])


def search(call: Checker) -> None:
    fill_graph(call)
    call("search.query", query=_KEYWORDS)
    call("search.statistics")
    gathered = call("context.gather", query=_KEYWORDS, roots=[])
    call("context.more", ranking=gathered["ranking"])
    call("search.await_vectors")
    call("search.reembed")


def intent(call: Checker) -> None:
    goal = _allowed(call, "intent.create", node_type="goal")
    _allowed(call, "intent.create", node_type="task", node_id=TASK)
    _allowed(call, "intent.link", to_node_id=goal, edge_type="part_of")
    for _ in range(2):
        _allowed(call, "intent.update", amendment={"priority": 1})
    proposed = call("intent.create", node_type="goal", propose=True)
    for read in ("proposals", "get", "find", "subgraph", "project"):
        call(f"intent.{read}")
    if proposed["decision"] == "ask":
        call("intent.decide", proposal_id=proposed["proposal_id"], ruling="denied")
        call("intent.proposal", proposal_id=proposed["proposal_id"])
    call("task.note")
    for read in ("notes", "get", "list"):
        call(f"task.{read}")
    _claim(call)
    call("reservation.take", patterns=["src/**"], task=TASK)
    call("reservation.list", paths=["src/api.py"])
    call.expect("reservation.release", 1)
    call("task.take_back")
    call("intent.import", edits=_GRAPH[:3])
    call("task.ready")
    call("task.await")
    fence = _claim(call)
    call("task.heartbeat", fence=fence)
    call.expect("task.claim", None)
    call("task.release", fence=fence)
    call.expect("task.report", "completed", fence=_claim(call))
    _allowed(call, "intent.unlink", to_node_id=goal, edge_type="part_of")
    _allowed(call, "intent.close", node_id=goal, action="complete")
    for read in ("task.attempt", "task.reports", "intent.events", "receipt.list", "receipt.key"):
        call(read)


def taxonomy(call: Checker) -> None:
    schema = {"levels": [{"id": "topic"}]}
    call("taxonomy.init", schema=schema, policy={})
    call("taxonomy.configure", policy={"approval": "strict", "precision": 1.0})
    call("taxonomy.teach", examples=[{"text": topic, "path": [topic]} for topic in ("api", "db")])
    fingerprint = call("taxonomy.classify", text="deploy it", wait=0.0)["fingerprint"]
    call("taxonomy.claim", text="deploy it", seconds=1.0)
    call("taxonomy.release", fingerprint=fingerprint)
    call("taxonomy.offer", path=["apis"])
    call("taxonomy.propose", example={"text": "deploy it", "path": ["deployment"]})
    for read in ("describe", "nodes", "pending", "resolve", "affinity", "await_learning"):
        call(f"taxonomy.{read}")
    call("taxonomy.review", fingerprint=fingerprint, decision="approve")
    lines = call.needed("taxonomy.ledger", call("taxonomy.ledger")["items"])
    line = lines[0] | {"fingerprint": "0" * 32, "text": None}
    call("taxonomy.adopt_nodes", nodes=[{"id": "cache", "level": "topic"}])
    call("taxonomy.adopt_messages", messages=[[line]])
    call("taxonomy.merge", source="cache", target="db")
    call("taxonomy.remove", id="db")


def conversation(call: Checker) -> None:
    call("channel.group")
    message = call("channel.send")
    call("channel.messages")
    call("channel.acknowledge", message=message)
    call("channel.cursor")
    call("channel.info")
    call("channel.list", limit=1)
    call("inbox.read", limit=1)
    call("channel.close", embedding=[1.0])  # without an embedding, the daemon would load its model
    call("channel.record")
    call("channel.records", limit=1)
    call("channel.closed", limit=1)
    call("inbox.page", limit=1)
    call("inbox.questions", limit=1)


def reused_group(call: Checker) -> None:
    for _ in range(2):
        call("channel.reuse")


def daemon(call: Checker) -> None:
    fill_graph(call)
    for read in (
        "service.ping",
        "service.status",
        "shard.map",
        "shard.directory",
        "agent.get",
        "agent.next_epoch",
    ):
        call(read)
    for listing in ("agent.list", "team.list", "shard.logs", "presence.list", "presence.graphs"):
        call(listing, limit=1)
    if call.holds(TOPICS):
        call("bus.read", graph=TOPICS, limit=1, topic=call.graph)
    call.expect("graph.list", {"items": [call.graph], "cursor": None}, prefix=call.graph)
    call("shard.export", name=call.graph, after=0)
    call("store.usage", limit=1)
    call("store.repair", name=call.graph)
    session = _text(urandom(16))
    call("session.find_write", attempts=[[session, 1]])
    call("session.resume", session=session, position=0)
    call("session.cancel", call=2**62)


def agents(call: Checker, worker: str, verifier: str, direct: str, group: str) -> None:
    """Tests agents and channels. It leaves retired ids and a message on the bus, which nothing
    removes.
    """
    team = worker
    call("team.add", name=team)
    for id in (worker, verifier):
        call("agent.add", id=id)
        call("agent.rotate", id=id, epoch=2)
        call("agent.set_teams", id=id, teams=[team])
        call("grant.set", grantee=f"agent:{id}", level="write")
    call("agent.set_manager", id=worker, manager=verifier)
    call("team.set_manager", name=team, manager=verifier)
    call("agent.get", id=worker)
    _allowed(call, "intent.create", node_type="task", node_id=TASK, criteria=["tests pass"])
    call.expect("task.hand_over", 1, old=OPERATOR, new=worker)
    fence = _claim(call, worker)
    call("task.report", worker, fence=fence)
    call("task.reports")
    notices = call("task.notices")
    call("task.acknowledge", ids=[notice["id"] for notice in notices])
    call("task.verify", verifier, fence=fence, passed=True)
    call("task.attempt")
    call("channel.direct", worker, graph=direct)
    call("channel.group", worker, graph=group)
    call("channel.invite", worker, graph=group, agent=verifier)
    call("channel.join", verifier, graph=group)
    call("channel.leave", verifier, graph=group)
    call("channel.remove_member", worker, graph=group, agent=verifier)
    call("presence.set_status", worker)
    call("presence.look", worker)
    if call.holds(KEYS):
        call("memory.user_key", worker, graph=KEYS)
        call("memory.pass_user_key", graph=KEYS, old=worker, new=verifier)
    call("agent.hand_over", old=worker, new=verifier)
    call("channel.hand_over", old=worker, new=verifier)
    call("team.join", name=team, agent=worker)
    if call.holds(TOPICS):
        call("bus.publish", graph=TOPICS, topic=call.graph)
    call("service.checkpoint")
    call("team.remove", name=team)
    call("agent.remove", id=worker)


def sessions(call: Checker, team: str, channel: str) -> None:
    """Tests sessions, with a team and an agent that are both called `team`."""
    call("team.join", name=team, agent=team)
    session = call("team.open_session", team)
    call.expect("team.sessions", [session])
    call("channel.subscribe", session["id"], graph=channel)
    call("team.end_session", team)
    call.expect("team.sessions", [])


Scenario = Callable[[Checker], None]

ON_PLAIN_GRAPHS: list[Scenario] = [
    elements,
    history,
    facts,
    queries,
    entities,
    search,
    intent,
    taxonomy,
    daemon,
]


def _allowed(call: Checker, operation: str, **fields: object) -> str:
    outcome = call(operation, policy_decision="approved", **fields)
    if outcome["decision"] != "allow":
        raise Stopped(f"the daemon's policy stops {operation}: {outcome['rule']}")
    return str(outcome["id"])


def _claim(call: Checker, by: str = OPERATOR) -> int:
    return int(call.needed("task.claim", call("task.claim", by, node_id=TASK))["fence"])


def _text(raw: bytes) -> str:
    return b64encode(raw).decode()
