def test_a_query_over_http(gateway):
    agent = gateway.agent()
    graph = f"agent:{agent.id}"
    create = {"graph": graph, "query": "CREATE (n {id: $id}) RETURN n, date('2024-01-02') AS day"}
    assert agent.post("/query", json=create | {"parameters": {"id": "a"}}).json() == {
        "columns": ["n", "day"],
        "rows": [{"n": {"id": "a", "properties": {"id": "a"}, "version": 1}, "day": "2024-01-02"}],
        "version": 1,
        "changes": {"nodes_added": 1},
    }
    mistaken = {"graph": graph, "query": "MATCH (n) RETURN n.idd"}
    assert "did you mean id?" in agent.post("/query", json=mistaken).json()["warnings"][0]
    count = {"graph": graph, "query": "MATCH (n) RETURN count(n) AS n"}
    assert agent.post("/query", json=count | {"as_of": 0}).json()["rows"] == [{"n": 0}]
    assert agent.op("query.read", **count)["rows"] == [[1]]
    assert agent.op("query.schema", graph=graph)["nodes"] == 1
    assert agent.post("/query", json=create | {"read_only": True}).status_code == 400
    assert gateway.agent().post("/query", json=count).status_code == 403
