"""A small store with some of everything, kept for each released format.

`python -m tests.support.released` writes the present format's, and refuses to replace one.
"""

import json
import os
import shutil
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import msgspec

from epigraph import EpigraphError
from epigraph.apps.langgraph import EpigraphStore
from epigraph.apps.workspace import Workspace
from epigraph.server.store.database import FORMAT_VERSION
from tests.support.daemons import daemon_maker, own_settings

STORES = Path(__file__).parents[1] / "stores"
FILES = ("journal.db", "checkpoints.db")
LESSONS = ".allternit/memory/lessons.md"


def fill(daemon, folder):
    """Returns the coder's token."""
    with daemon.connect_sync() as admin:
        admin.agents.add("lead")
        admin.teams.add("core", manager="lead")
        for id in ("coder", "gone"):
            admin.agents.add(id, manager="lead", teams=["core"])
        admin.agents.remove("gone")
        token = admin.agents.rotate("coder")
        _fill_notes(admin.graph("global:notes"))
        for number in range(4):
            admin.graph("compacted").add_node(f"n{number % 3}", {"number": number})
        admin.graph("compacted").compact(before=3)
        admin.graph("compacted").purge("n1")
        admin.graph("deleted").add_node("n")
        admin.graph("deleted").delete()
        admin.graph("team:core").grant("write", agent="coder")
        admin.bus.publish("deploys", {"release": 7})
        taxonomy = admin.taxonomy()
        taxonomy.init("two-level")
        taxonomy.teach([("Ship it to staging", "ops/deploy.staging")])
        taxonomy.propose("pay the rent", "home", axes={"home": {"kind": "admin"}})
        admin.checkpoint()  # what follows is in the log alone
        with daemon.connect_sync(agent="lead") as lead, daemon.connect_sync(token=token) as coder:
            _work_together(lead, coder)
        memory = folder / "memory.jsonl"
        memory.write_text(
            '{"type":"entity","name":"api","entityType":"service","observations":["on 8443"]}\n'
            '{"type":"relation","from":"api","to":"db","relationType":"uses"}\n'
        )
        admin.graph("memory").import_file(memory)
    with EpigraphStore(endpoints=daemon.endpoint, token=token) as store:
        store.put(("users", "1"), "diet", {"likes": ["tea"]})
    space = Workspace(folder / "written", endpoints=daemon.endpoint, token=token)
    space.init("coder", "Code assistant")
    (folder / "written" / LESSONS).write_text("# Lessons\n\n- Retry only what is idempotent.\n")
    space.sync()
    _fill_format_3(daemon, token)
    return token


def _fill_notes(notes):
    notes.add_node("api", {"type": "Service", "port": 8443}, cause="a survey")
    notes.update_node("api", {"port": 9443})
    values = {"text": "数据库", "bytes": b"\x00\xff", "at": datetime(2027, 1, 1, tzinfo=UTC)}
    with notes.batch() as batch:
        batch.add_node("db", {**values, "nested": [1.5, None, {"deep": True}]})
        batch.add_node("erased", {"text": "a secret"})
        batch.add_node("removed")
        batch.set_vector("db", [0.6, 0.8])
        for type in ("reads", "writes"):
            batch.add_edge("api", "db", {"type": type})
    notes.remove_node("removed")
    notes.purge("erased")


def _fill_format_3(daemon, token):
    """What a daemon of format 2 would misread: constraints, renames, users' memories, sessions."""
    with daemon.connect_sync(token=token) as coder:
        code = coder.graph("agent:coder/code")
        code.query("CREATE CONSTRAINT one_name FOR (f:Function) REQUIRE f.name IS UNIQUE")
        code.add_node("draft", {"type": "Function", "name": "main"})
        code.supersede_node("draft", "main", cause="a better id")
        memory = coder.memory("jane@example.com")
        memory.add([{"role": "user", "content": "I moved to Lisbon."}], at="2026-03-01T09:00Z")
        memory.remember("Allergic to peanuts", pinned=True, at="2026-03-01T09:00Z")
        coder.sessions.open("core", "a run")
        coder.sessions.end("core", "a run")


def _observe_format_3(coder):
    code, memory = coder.graph("agent:coder/code"), coder.memory("jane@example.com")
    try:
        code.add_node("other", {"type": "Function", "name": "main"})
    except EpigraphError as error:
        refusal = error.code
    return {
        "constraint": [refusal, code.history("draft")],
        "user": [memory.facts(), memory.find("Message")],
        "sessions": [session.id for session in coder.sessions.list("core", ended=True)],
    }


def _work_together(lead, coder):
    chat = coder.channels.direct("lead")
    chat.send("Move the API to 9443?")
    chat.close(summary="The API moves to 9443.")
    coder.channels.direct("lead").send("It has moved.", {"commit": "4f2a"})
    lead.channels.get(chat.name).acknowledge(1)
    board, worker = lead.graph("team:core").intent, coder.graph("team:core").intent
    first, second = (board.create("task", {"title": title}).id for title in ("Move", "Announce"))
    board.link(second, first, "depends_on")
    worker.report(worker.claim(first), [{"kind": "commit", "locator": "4f2a"}])
    worker.create("goal", {"title": "Split out payments"}, propose=True)


def observe(daemon, token, folder, format=2):
    """What its users would see of it, as JSON."""
    with daemon.connect_sync() as admin, daemon.connect_sync(token=token) as coder:
        notes, intent = coder.graph("global:notes"), coder.graph("team:core").intent
        chat, taxonomy = coder.channels.get("channel:p2p:coder:lead"), admin.taxonomy()
        admin.graph("memory").export_file(folder / "exported.jsonl", format="memory")
        with daemon.connect_sync(agent="lead") as lead:
            inbox = lead.inbox.unread()
        seen = {
            "graphs": [admin.graphs(), coder.graphs()],
            "directory": [admin.agents.list(), admin.teams.list()],
            "grants": admin.graph("team:core").grants(),
            "notes": [notes.nodes(), notes.edges(), notes.as_of(1).get_node("api")],
            "history": [notes.history("api"), notes.history("erased")],
            "compacted": [admin.graph("compacted").nodes(), admin.graph("compacted").history("n0")],
            "vectors": [hit.id for hit in notes.search(vector=[0.6, 0.8])],
            "bus": next(iter(admin.bus.subscribe(after=0))),
            "channel": [chat.messages(), chat.record(1), inbox],
            "intent": [intent.find(), intent.ready(), intent.proposals(), intent.receipts()],
            "taxonomy": [taxonomy.ledger(), taxonomy.classify("ship it to staging").path],
            "memory": (folder / "exported.jsonl").read_text(),
        }
        if format >= 3:
            seen |= _observe_format_3(coder)
    with EpigraphStore(endpoints=daemon.endpoint, token=token) as store:
        seen["store"] = store.get(("users", "1"), "diet").value
    Workspace(folder / "rebuilt", endpoints=daemon.endpoint, token=token).sync()
    seen["workspace"] = (folder / "rebuilt" / LESSONS).read_text()
    return json.loads(msgspec.json.encode(seen))


def main():
    kept = STORES / f"format-{FORMAT_VERSION}"
    kept.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, daemon_maker() as make:
        folder = Path(scratch)
        for name in ("written", "rebuilt"):
            (folder / name).mkdir()
        with patch.dict(os.environ, own_settings(folder), clear=True):
            daemon = make(persist_on_shutdown=False)
            token = fill(daemon, folder)
            daemon.stop()
            for name in FILES:
                shutil.copyfile(daemon.data / name, kept / name)
            record = {
                "token": token,
                "seen": observe(daemon.start(), token, folder, FORMAT_VERSION),
            }
    (kept / "contents.json").write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
