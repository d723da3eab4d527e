from unittest.mock import ANY

from tests.support import taxonomy

web = taxonomy.web


def test_facts_learning_and_documents(shared_daemon, start_gateway, web):
    gateway = start_gateway([shared_daemon], GRAPH_SERVICE_CHAT_MODEL_URL=web.url)
    agent = gateway.agent()
    graph = f"agent:{agent.id}"
    boston = agent.op("fact.remember", graph=graph, text="Lives in Boston", about=["user"])
    web.replies += [{"facts": [{"text": "Lives in Denver", "ends": [1]}]}, "No JSON"]
    body = {"graph": graph, "messages": [{"role": "user", "content": "I moved to Denver"}]}
    (denver,) = agent.post("/memory/learn", json=body).json()
    assert [it["id"] for it in denver["ended"]] == [boston["id"]]
    assert agent.post("/memory/learn", json=body).status_code == 502
    agent.op("fact.retract", graph=graph, id=denver["id"])
    assert agent.op("fact.list", graph=graph)["items"] == [boston["fact"] | {"version": ANY}]

    body = {"graph": graph, "documents": {"a.md": "See [b](b.md).", "b.md": "Here."}}
    assert agent.post("/memory/ingest", json=body).json()["added"] == 2
    assert agent.op("edge.get", graph=graph, source="doc:a.md", target="doc:b.md")
    assert gateway.agent().post("/memory/ingest", json=body).status_code == 403


def test_a_users_memory(shared_daemon, start_gateway):
    agent = start_gateway([shared_daemon]).agent()

    def call(path, user="jane", **body):
        reply = agent.post(f"/memory/{path}", json={"user": user, **body})
        assert reply.status_code == 200, reply.text
        return reply.json()

    (id,) = call("add", messages=[{"role": "user", "content": "I like pad thai"}], at="2025-05")
    assert agent.op("node.get", graph=call("graph"), id=id)["text"] == "I like pad thai"
    fact = call("remember", text="In Portland", at="2026-11", until="2026-12")["fact"]
    assert (fact["about"], call("facts", at="2026-11-15")) == (["user"], [fact])
    trip = call("remember", text="In Rome", at="2024-05", until="2024-05")["fact"]
    assert call("facts", since="2024-05-30", until="2024-05") == [trip]
    assert "I like pad thai" in call("context", query="pad thai")["text"]
    assert call("context", "joe", query="pad thai")["text"] == ""
    assert len(call("export")["messages"]) == 1
    call("erase")
    assert call("facts", history=True) == []
    assert call("add", messages=["I am back"])


def test_a_header_names_the_user_of_the_mcp_tools(shared_daemon, start_gateway):
    agent = start_gateway([shared_daemon]).agent()
    params = {"name": "remember", "arguments": {"text": "Likes tea"}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    agent.post("/mcp", json=message, headers={"Epigraph-User": "zo%C3%AB"})
    facts = agent.post("/memory/facts", json={"user": "zoë"}).json()
    assert [it["text"] for it in facts] == ["Likes tea"]
