import json

import pytest

from epigraph import AccessDenied, AuthError, Example
from tests.support import taxonomy

new_taxonomy, operator, web = taxonomy.new_taxonomy, taxonomy.operator, taxonomy.web


def test_the_gateway_asks_its_model_and_serves_peers(
    shared_daemon, start_gateway, web, operator, new_taxonomy
):
    web.replies += [{"path": ["code", "fix.bug"], "confidence": 0.9}]
    gateway = start_gateway([shared_daemon], GRAPH_SERVICE_CHAT_MODEL_URL=web.url)
    operator.taxonomy().init()
    operator.taxonomy().teach([(f"text {number}", "ops") for number in range(1001)])
    agent = gateway.agent()
    found = agent.post("/taxonomy/classify", json={"text": "it broke", "channel": "http"}).json()
    assert (found["source"], found["status"]) == ("llm", "approved")
    assert agent.op("taxonomy.classify", graph="taxonomy", text="text 1")["source"] == "cache"

    page = gateway.operator.get("/graph/classifications?status=approved&limit=5000").json()
    assert (page["status"], page["count"]) == ("approved", 1000)
    newest = page["classifications"][0]
    assert (newest["msgHash"], newest["agentId"]) == (found["fingerprint"], agent.id)
    assert "null" not in json.dumps([page, agent.get("/graph/schema").json()])
    assert agent.get("/graph/nodes").json()["nodes"][0]["parentId"] is None

    peer = new_taxonomy(None)
    with pytest.raises(AuthError):
        peer.pull(gateway.url)
    with pytest.raises(AccessDenied):
        peer.pull(gateway.url, token=agent.token)
    synced = peer.pull(gateway.url, token=gateway.operator.token)
    assert (synced.nodes.added, synced.classifications.added, synced.notes) == (42, 1002, [])
    peer.teach([("back", "ops/new")])
    five, copy = new_taxonomy("five-level"), new_taxonomy(None)
    five.teach([Example("x", ["a.b"], {"a.b": {"kind": "other"}})])
    served = gateway.operator.get(f"/graph/classifications?graph={five.name}").json()
    assert served["classifications"][0]["path"] == ["a-b"]
    copy.pull(f"{gateway.url}/taxonomies/{five.name}", token=gateway.operator.token)
    assert copy.classify("x").path == ["a.b"]
    url = f"{gateway.url}/taxonomies/{peer.name}"
    assert operator.taxonomy().pull(url, token=gateway.operator.token).classifications.added == 1
