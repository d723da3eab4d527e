import json

import pytest
from click.testing import CliRunner

from epigraph import AccessDenied, LimitExceeded
from epigraph.apps.cli import cli
from tests.support import taxonomy
from tests.support.daemons import SECRET

web = taxonomy.web


def test_a_taxonomy_from_first_message_to_export(daemon, web, tmp_path):
    settings = {"GRAPH_SERVICE_ENDPOINTS": daemon.endpoint, "GRAPH_SERVICE_AUTH_SECRET": SECRET}

    def run(*arguments, input=None):
        line = ["taxonomy", *map(str, arguments)]
        done = CliRunner(env=settings).invoke(cli, line, input=input, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output

    assert "strict" in run("init", "--approval", "strict")
    assert "bugfix" in run("classify", "it is broken")
    web.replies += [{"path": ["code", "mend"], "proposedAxes": {"mend": {"name": "\x1b[2J"}}}]
    found = json.loads(
        run("classify", "-", "--model-url", web.url, "--json", input="it \x1b broke")
    )
    assert found["status"] == "pending"
    assert found["fingerprint"] in run("pending")
    web.replies[:] = [{"decision": "reject", "reason": "no"}]
    assert "1 reject" in run("review", "--model-url", web.url, "--dry-run", "--max", 1)
    shown = run("review", input="approve\nfits\n") + run("tree") + run("ledger")
    assert "1 approve" in shown
    assert "\n  mend (verb)" in shown
    assert "\x1b" not in shown

    run("teach", "--example", "ship it", "ops/deploy.staging")
    run("merge", "mend", "fix.bug")
    assert "code/fix.bug" in run("classify", "IT \x1b BROKE")
    with daemon.connect_sync() as client:
        client.graph("notes").add_node("runbook")
    run("tag", "notes", "runbook", "deploy.staging")
    assert "runbook" in run("search", "ship it", "--in", "notes")
    run("export", tmp_path)
    assert "42 added" in run("import", tmp_path, "--graph", "copy")
    assert "2 already present" in run("pull", "--from", daemon.endpoint, "--peer-graph", "copy")
    (tmp_path / "token").write_text("t0ken\r\n")
    web.replies[:] = [lambda request: request.answer({}, 403)]
    with pytest.raises(AccessDenied):
        run("pull", "--from", web.url, "--token-file", tmp_path / "token")
    assert web.requests[-1].headers["Authorization"] == "Bearer t0ken"

    web.replies[:] = [{"path": ["home"], "proposedAxes": {"home": {"floor": "2"}}}]
    found = json.loads(run("classify", "pay the rent", "--model-url", web.url, "--json"))
    run("approve", found["fingerprint"], "--axis", "home", "kind", "admin")
    assert "home (category)  floor: 2, kind: admin" in run("tree")
    with pytest.raises(LimitExceeded):
        run("classify", "-", input="x" * 70_000)
