import asyncio
import json
from itertools import count

import pytest

from epigraph import AccessDenied
from tests.support.stores import contents, flip


def verify(daemon):
    return json.loads(daemon.run("verify", daemon.data, "--json").stdout)


def back_up(daemon, file, **options):
    return daemon.run("backup", file, "--persist-dir", daemon.data, "--json", **options)


def restore(daemon, file, **options):
    return daemon.run("restore", file, "--persist-dir", daemon.data, **options)


async def test_a_backup_made_under_load_restores_one_moment(
    daemon, admin, agent, start_daemon, clients, tmp_path
):
    token = await admin.agents.add("reader")
    writer = await agent("writer")
    notes = writer.graph("agent:writer")
    await notes.add_node("n", {"text": "first"})
    await notes.add_node("n", {"text": "second"})
    await notes.add_node("secret", {"text": "xylocarpous"})
    await notes.purge("secret")
    await notes.grant("read", agent="reader")
    await (await writer.channels.direct("reader")).send("hello")
    await admin.graph("private").add_node("n")
    file = tmp_path / "backup.db"

    backing_up = asyncio.create_task(asyncio.to_thread(back_up, daemon, file))
    for number in count():
        for name in ("ahead", "behind"):
            await admin.graph(name).add_node(str(number))
        if backing_up.done():
            break
    copy = start_daemon(launch=False)
    restore(copy, file)

    assert [path.name for path in tmp_path.iterdir()] == [file.name]
    assert (file.stat().st_mode & 0o077, b"xylocarpous" in contents(file)) == (0, False)
    assert b"second" in contents(file)
    assert verify(copy)["heads"] == json.loads(backing_up.result().stdout)["heads"]
    operator = await clients.enter_async_context(copy.start().connect())
    reader = await clients.enter_async_context(copy.connect(token=token))
    ahead, behind = [await operator.graph(name).node_count() for name in ("ahead", "behind")]
    assert 0 < behind <= ahead <= behind + 1
    assert (await operator.graph("ahead").add_node("more")).version == ahead + 1
    revisions = await reader.graph("agent:writer").history("n")
    assert [revision.after["text"] for revision in revisions] == ["first", "second"]
    assert [message.text for message in await reader.inbox.unread()] == ["hello"]
    with pytest.raises(AccessDenied):
        await reader.graph("private").get_node("n")


def test_nothing_is_replaced_and_a_bad_backup_restores_nothing(daemon, start_daemon, tmp_path):
    with daemon.connect_sync() as client:
        client.graph("g").add_node("n", {"word": "aardvark"})
    file, bad = tmp_path / "backup.db", tmp_path / "bad.db"
    back_up(daemon, file)
    good = file.read_bytes()

    assert "exists" in back_up(daemon, file, check=False).stderr
    assert "already owns" in restore(daemon, file, check=False).stderr
    daemon.stop()
    assert "holds a store" in restore(daemon, file, check=False).stderr

    copy = start_daemon(launch=False)
    bad.write_bytes(good)
    flip(bad, "aardvark")
    for content, finding in [
        (bad.read_bytes(), "'g' is damaged"),
        (good[: len(good) // 2], "cannot read"),
        (b"", "holds no Epigraph store"),
    ]:
        bad.write_bytes(content)
        assert finding in restore(copy, bad, check=False).stderr
    restore(copy, file)
    assert verify(copy)["heads"] == verify(daemon)["heads"]


def test_a_backup_is_verified_where_it_lies(daemon, tmp_path):
    with daemon.connect_sync() as admin:
        admin.graph("g").add_node("n", {"text": "xylocarpous"})
    (folder := tmp_path / "backups").mkdir()
    made = json.loads(back_up(daemon, folder / "monday.db").stdout)

    assert json.loads(daemon.run("verify", folder / "monday.db", "--json").stdout) == made
    assert [file.name for file in folder.iterdir()] == ["monday.db"]

    flip(folder / "monday.db", "xylocarpous")
    (folder / "notes.txt").write_text("This is not a backup, however long it goes on. " * 20)
    for name, said in (("monday.db", "'g' is damaged"), ("notes.txt", "not a database")):
        failed = daemon.run("verify", folder / name, check=False)
        assert failed.returncode
        assert said in failed.stdout + failed.stderr
