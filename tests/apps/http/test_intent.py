"""The intent graph's short routes."""

import json
import re
import subprocess
from pathlib import Path

GUIDE = Path(__file__).parents[3] / "docs/guides/http.md"


def created(caller, path, graph=None, **body):
    response = caller.post(path, json=body, params={"graph": graph} if graph else {})
    assert response.status_code == 201, response.text
    return response.json()


def test_a_plan_is_made_and_projected(gateway):
    lead = gateway.agent()
    me = gateway.agent(manager=lead.id)
    source = {"kind": "message", "locator": "thread:7", "excerpt": "Move the API", "hash": None}
    fields = {"priority": 3, "owner": "lead", "source_refs": [source], "attributes": {"a": [1]}}
    made = created(lead, "/nodes", me.graph, node_type="goal", policy_decision="approved", **fields)
    assert made["status"] == "created"
    goal, task = made["node_id"], created(me, "/nodes", node_type="task")["node_id"]
    edge = created(me, "/edges", from_node_id=goal, to_node_id=task, edge_type="depends_on")

    node = me.get(f"/nodes/{goal}").json()
    assert node.items() >= {"node_id": goal, "status": "active", **fields}.items()
    root = {"root_node_id": goal}
    subgraph = me.post("/query/subgraph", json={**root, "depth": 3}).json()
    assert (subgraph["node"], subgraph["edge_count"]) == (node, 1)
    assert subgraph["edges"][0]["edge_id"] == edge["edge_id"]
    later_on = me.post("/query/projections", json={**root, "now": "2200-01-01T00:00:00Z"}).json()
    assert [later_on[name] for name in ("now", "next", "later", "next_ids")] == [1, 1, 0, [task]]
    window = me.post("/context/window", json={**root, "token_budget": 4096}).json()
    assert (window["node_count"], window["budget"], window["within_budget"]) == (2, 4096, True)
    assert "Move the API" in window["text"]
    assert 0 < window["token_count"] <= window["budget"]

    cycle = {"from_node_id": task, "to_node_id": goal, "edge_type": "depends_on"}
    assert me.post("/edges", json=cycle).status_code == 409
    assert gateway.agent().get(f"/nodes/{goal}").status_code == 404
    assert gateway.agent().get(f"/nodes/{goal}", params={"graph": me.graph}).status_code == 403


def test_a_callers_own_approval_counts_only_with_authority(gateway):
    lead = gateway.agent()
    gateway.operator.op("team.add", name="core", manager=lead.id)
    member = gateway.agent(teams=["core"])
    goal = {"node_type": "goal", "policy_decision": "approved"}
    assert created(lead, "/nodes", "team:core", **goal)["status"] == "created"
    waiting = created(member, "/nodes", "team:core", **goal)
    assert waiting["status"] == "proposed"
    lead.op("intent.decide", graph="team:core", proposal_id=waiting["node_id"], ruling="approved")
    assert member.get(f"/nodes/{waiting['node_id']}?graph=team:core").json()["status"] == "active"


def test_a_denied_node_is_not_written(gateway):
    me = gateway.agent()
    response = me.post("/nodes", json={"node_type": "goal", "policy_decision": "denied"})
    assert response.status_code == 403
    assert me.op("intent.find", graph=me.graph)["items"] == []


def test_the_operator_must_name_a_graph(gateway):
    response = gateway.operator.post("/nodes", json={"node_type": "task"})
    assert response.status_code == 400
    assert "?graph=" in response.json()["message"]


def test_the_guides_curl_examples_print_what_it_says(gateway):
    token = gateway.operator.op("agent.add", id="coder")["token"]
    script = "".join(re.findall(r"```sh\n(curl .*?)```", GUIDE.read_text(), re.DOTALL))
    script = script.replace("http://127.0.0.1:3120", rf"-q -f -w '\n' --noproxy '*' {gateway.url}")
    printed = subprocess.check_output(["sh", "-ec", f"TOKEN={token}\n{script}"], timeout=60)
    expected = re.findall(r"(?m)^# (.*)", script)
    replies = printed.splitlines()[: len(expected)]  # only the first examples show theirs
    assert [*map(json.loads, replies)] == [*map(json.loads, expected)] != []


def test_a_task_and_its_files_are_held_over_http(gateway):
    me = gateway.agent()

    def call(operation, **fields):
        response = me.post(f"/ops/{operation}", json={"graph": me.graph, **fields})
        assert response.status_code == 200, response.text
        return response.json()

    task = call("intent.create", node_type="task", assignee=me.id)["id"]
    call("task.claim")
    expiry = call("reservation.take", patterns=["src/**"], task=task)
    (listed,) = call("task.list", states=["in_progress"])["items"]
    (reservation,) = call("reservation.list", paths=["src/api.py"])
    assert (listed["node"]["node_id"], listed["holder"]) == (task, me.id)
    assert (reservation["holder"], reservation["expires_at"]) == (me.id, expiry)
