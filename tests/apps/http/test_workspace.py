from epigraph.apps.workspace import Workspace


def test_a_named_workspace_is_offered_to_those_entitled(shared_daemon, start_gateway, tmp_path):
    Workspace(tmp_path).init("Ada")
    with shared_daemon.connect_sync() as admin:
        tokens = {id: admin.agents.add(id) for id in ("lead", "guest")}
        tokens["coder"] = admin.agents.add("coder", manager="lead")
    gateway = start_gateway([shared_daemon], "--workspace", f"coder={tmp_path}")
    lead, guest, coder = map(gateway.caller, tokens.values())

    def check(caller, agent="coder", **body):
        return caller.post(f"/workspaces/{agent}/check", json={"tool": "filesystem.read", **body})

    boot = coder.post("/workspaces/coder/boot").json()
    assert (boot["ok"], boot["name"], len(boot["steps"])) == (True, "Ada", 21)
    for caller in (coder, lead, gateway.operator):
        assert check(caller).json()["decision"] == "allow"
    assert check(coder, args={"path": "../x"}).json()["decision"] == "require_approval"
    assert check(coder, root=str(tmp_path)).status_code == 400
    assert check(gateway.caller()).status_code == 401
    coder.op("grant.set", graph="agent:coder", grantee="agent:guest", level="write")
    assert guest.post("/workspaces/coder/boot").status_code == 404
    for caller, agent in ((guest, "coder"), (guest, "guest"), (gateway.operator, "%2Ftmp")):
        assert check(caller, agent).status_code == 404
    (tmp_path / "POLICY.md").write_text("| filesystem.read | deny |\n")
    assert "POLICY.md, line 1" in check(coder).json()["message"]
