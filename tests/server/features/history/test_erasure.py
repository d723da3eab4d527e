import asyncio
import json
import os
import random
import resource
import sqlite3
from contextlib import closing

import pytest

from epigraph import AccessDenied, NotFound, StorageError
from epigraph.server.store import chain, packing
from epigraph.server.store.database import Rewrite
from epigraph.server.store.log import LogWriter
from epigraph.server.store.reader import LogReader
from epigraph.server.store.sqlite import SqliteFile
from epigraph.shared.contracts.events import Purge
from tests.support import stores

WORD = "xylocarpous"


def files_holding(daemon, word=WORD):
    return stores.files_holding(daemon.data, word)


def verify(daemon):
    return json.loads(daemon.run("verify", daemon.data, "--json", check=False).stdout)


async def test_a_purged_node_is_in_no_file_and_the_chain_still_verifies(daemon, admin, agent):
    coder, other = await agent("coder"), (await agent("other")).graph("agent:other")
    notes = coder.graph("agent:coder")
    await other.add_node("n", {"text": "left alone"})
    async with notes.batch(cause=f"heard {WORD}") as batch:
        batch.add_node("n", {"text": f"the password is {WORD}"})
        batch.add_node("kept", {"text": "a password policy"})
        batch.add_edge("kept", "n", {"why": WORD})
    assert [hit.id for hit in await coder.search(WORD)][:1] == ["n"]
    await admin.checkpoint()
    await notes.remove_node("n")
    daemon.restart()
    assert (await coder.search(WORD), await notes.neighbours("kept")) == ([], [])
    assert await (await notes.as_of(1)).node_count() == 2
    keys = stores.keys_to(daemon.data, WORD)
    assert keys
    assert {"journal.db", "checkpoints.db"} & {*files_holding(daemon)}  # without the purge

    written = await notes.purge("n", cause="it held a password")

    assert files_holding(daemon) == []
    assert [file for key in keys for file in files_holding(daemon, key)] == []
    assert await notes.history("n") == await notes.edge_history("kept", "n") == []
    assert [node.id for node in await (await notes.as_of(1)).nodes()] == ["kept"]
    event = (await notes.events())[-1]
    assert (event.version, event.actor, event.cause) == (
        written.version,
        "coder",
        "it held a password",
    )
    assert (event.changes[-1].concerns("n"), event.changes[-1].concerns("kept")) == (True, False)
    report = verify(daemon)
    assert (report["problems"], report["redacted_events"]) == ([], 2)
    daemon.restart(kill=True)
    assert await notes.get_node("kept") == {"text": "a password policy"}
    assert await other.get_node("n") == {"text": "left alone"}


async def test_a_purge_erases_the_id_of_a_node_that_still_exists(daemon, admin):
    graph = admin.graph("g")
    feed = graph.follow(0)
    await graph.add_node(WORD)
    await graph.add_node("kept")
    await graph.add_edge("kept", WORD)
    await anext(feed)

    assert (await graph.purge(WORD)).changed

    assert files_holding(daemon) == []
    assert (await graph.node_count(), await graph.edge_count()) == (1, 0)
    assert WORD not in repr(await graph.events(2))
    assert not (await graph.purge(WORD)).changed
    assert verify(daemon)["problems"] == []


@pytest.mark.parametrize("seed", range(2))
async def test_purges_among_other_writes_leave_nothing_and_take_nothing_else(daemon, admin, seed):
    rng = random.Random(seed)
    graphs = [admin.graph(f"g{number}") for number in range(3)]
    model = {graph.name: {} for graph in graphs}

    async def write(graph, id):
        text = f"<{graph.name}/{id}>" * rng.choice([1, 1, 20, 900])
        model[graph.name][id] = {"text": text}
        await graph.add_node(id, {"text": text})

    for _ in range(12):
        await asyncio.gather(
            *(write(rng.choice(graphs), str(rng.randrange(40))) for _ in range(100))
        )
        if rng.random() < 0.5:
            await admin.checkpoint()
        graph = rng.choice(graphs)
        id = rng.choice(list(model[graph.name]))
        del model[graph.name][id]
        keys = stores.keys_to(daemon.data, f"<{graph.name}/{id}>")
        await asyncio.gather(
            graph.purge(id), *(write(other, "bystander") for other in graphs if id != "bystander")
        )
        assert files_holding(daemon, f"<{graph.name}/{id}>") == []
        assert not any(files_holding(daemon, key) for key in keys)

    assert verify(daemon)["problems"] == []
    daemon.restart(kill=True)
    for graph in graphs:
        assert {node.id: node.properties for node in await graph.find()} == model[graph.name]


async def test_a_purged_channel_leaves_no_message_topic_or_record(daemon, admin, agent):
    ann, bob = await agent("a"), await agent("b")
    chat = await ann.channels.direct("b", topic=WORD)
    await chat.send(f"say {WORD}")
    await chat.close()
    with pytest.raises(AccessDenied):
        await ann.graph(chat.name).purge_all()

    await admin.graph(chat.name).purge_all()

    assert files_holding(daemon) == []
    assert (await bob.inbox.unread(), await bob.channels.records()) == ([], [])
    assert chat.name not in await admin.graphs()
    with pytest.raises(NotFound):
        await chat.messages()
    assert verify(daemon)["problems"] == []


async def test_a_purged_message_leaves_the_summary_that_quoted_it(daemon, admin, agent):
    ann, _ = await agent("a"), await agent("b")
    chat = await ann.channels.direct("b", topic="access")
    await chat.send("Here it comes.")
    await chat.send(f"The password is {WORD}.")
    assert WORD in (await chat.close()).summary

    await admin.graph(chat.name).purge("message:2")

    assert files_holding(daemon) == []
    daemon.restart(kill=True)
    assert [message.text for message in await chat.messages()] == ["Here it comes."]
    record = await chat.record()
    assert (record.summary, record.participants) == ("access", ["a", "b"])
    assert await admin.graph(chat.name).successors("record:1") == ["agent:a", "agent:b"]
    assert verify(daemon)["problems"] == []


async def test_a_purge_that_cannot_be_written_changes_nothing(daemon, admin):
    graph = admin.graph("g")
    await graph.add_node("n", {"text": WORD})
    await graph.add_node("padding", {"text": os.urandom(500_000)})
    _, ceiling = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (100_000, ceiling))

    with pytest.raises(StorageError):
        await graph.purge("n")

    assert await graph.get_node("n") == {"text": WORD}
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (ceiling, ceiling))
    assert (await graph.purge("n")).changed
    assert files_holding(daemon) == []


async def test_a_purge_that_a_crash_cut_short_is_finished_at_the_next_start(daemon, admin):
    graph = admin.graph("g")
    await graph.add_node("n", {"text": WORD})
    feed = await graph.follow()
    # An open read keeps SQLite from emptying its write-ahead log, which holds the last step up.
    with closing(sqlite3.connect(daemon.data / "journal.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM tail").fetchall()
        purging = asyncio.ensure_future(graph.purge("n"))
        while not any(isinstance(change, Purge) for change in (await anext(feed)).changes):
            pass
        daemon.kill()
        reader.execute("COMMIT")
        assert "not finished" in verify(daemon)["problems"][0]
        daemon.start()
        assert (await purging).changed
        assert not reader.execute("SELECT * FROM unfinished_purges").fetchall()

    assert files_holding(daemon) == []


async def test_a_redaction_that_no_purge_made_is_found_and_never_vouched_for(daemon, admin):
    graph = admin.graph("g")
    for id in ("evidence", "n"):
        await graph.add_node(id)
    await graph.add_node("last")
    daemon.stop()
    with closing(SqliteFile((daemon.data / "journal.db").as_uri())) as db:
        (segment,), writer = LogReader(db).segments("g", 0, 0), LogWriter(db)
        first, *others = chain.open_segment(segment)
        forged = [chain.redact(first, [chain.daemons_write([], None)], 4), *others]
        staged = writer.stage([packing.pack(chain.segment_of(forged))])
        writer.swap(Rewrite("g", [(0, 3)], staged))

    assert "redacted by no purge" in verify(daemon)["problems"][-1]
    daemon.start()
    await graph.purge("last")
    assert "redacted by no purge" in verify(daemon)["problems"][-1]


async def test_a_purge_that_erases_a_checkpoint_gives_back_the_room_of_the_purged(daemon, admin):
    notes, file = admin.graph("notes"), daemon.data / "checkpoints.db"
    for id in ("purged", "kept"):
        await notes.add_node(id, {"data": os.urandom(900_000)})
    await admin.checkpoint()
    daemon.restart()  # which moves the write-ahead log into the file
    assert file.stat().st_size > 1_800_000
    await notes.purge("purged")
    assert file.stat().st_size < 1_100_000
    await notes.purge_all()
    assert file.stat().st_size < 100_000
