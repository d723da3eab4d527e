import json
import sys


def test_facts_and_documents(daemon, tmp_path, monkeypatch):
    def run(*words, **options):
        return json.loads(daemon.run(*words, "--json", **options).stdout)

    home = "--about", "Dana", "--key", "home", "--at"
    denver = run("remember", "notes", "Lives in Denver", *home, "2024-05-01")["id"]
    assert (
        "remembered"
        in daemon.run("remember", "notes", "Lives in Bostn", *home, "2020-01-01").stdout
    )
    (boston,) = run("facts", "notes", "--about", "Dana", "--at", "2021-01-01")
    assert run("correct", "notes", boston["id"], "Lives in Boston")["fact"]["replaced_by"] == denver
    assert "restored" in daemon.run("retract", "notes", denver).stdout
    assert "Lives in Boston" in daemon.run("facts", "notes").stdout

    (tmp_path / "model.py").write_text('print(\'{"facts": [{"text": "Likes tea"}]}\')')
    monkeypatch.setenv("GRAPH_SERVICE_CHAT_MODEL_COMMAND", f"{sys.executable} {tmp_path}/model.py")
    lines = '{"name": "Lee", "content": "I like tea"}\r\n\r\n["Me too"]'
    learned = run("learn", "notes", "--file", "-", "--speaker", "Dana", input=lines)
    assert [it["fact"]["about"] for it in learned] == [["Lee"], ["Dana"]]

    (tmp_path / "model.py").unlink()
    (tmp_path / "a.md").write_text("Text.")
    (tmp_path / "b.md").write_bytes(b"\xff")
    done = daemon.run("ingest", "notes", str(tmp_path), "--json", check=False)
    assert (done.returncode, json.loads(done.stdout)["added"]) == (1, 1)


def test_a_users_memory(daemon):
    def run(command, *words, **options):
        words = "memory", command, "jane@example.com", *words, "--json"
        return json.loads(daemon.run(*words, **options).stdout)

    turns = '\ufeff{"contents": [{"role": "model", "parts": [{"text": "Try pad thai"}]}]}'
    assert run("add", "--file", "-", input=turns) == run("add", "--file", "-", input=turns)
    run("remember", "Allergic to peanuts", "--pinned", "--at", "2020", "--until", "2999")
    assert [(it["about"], it["pinned"]) for it in run("facts")] == [(["user"], True)]
    assert "Try pad thai" in run("context", "pad thai")["text"]
    assert len(run("export")["messages"]) == 1
    assert run("graph") in daemon.run("graphs", "list").stdout
    run("erase")
    assert run("export") == {"facts": [], "messages": [], "nodes": [], "edges": []}
