"""Rotating the secret."""

import json

import pytest

from epigraph import AuthError
from epigraph.shared.receipts import Signer
from tests.support.daemons import SECRET


def rotate(daemon, *arguments, **options):
    return daemon.run("secret", "rotate", "--persist-dir", daemon.data, *arguments, **options)


def test_rotation_ends_every_key_and_keeps_the_data(start_daemon):
    daemon = start_daemon("--tcp-addr", "127.0.0.1:0", auth_secret="")
    file = daemon.data / "secret"
    old = file.read_text().strip()
    with daemon.connect_sync(secret=old) as admin:
        token = admin.agents.add("coder")
        admin.graph("agent:coder").add_node("kept")

    report = json.loads(rotate(daemon, "--json").stdout)
    assert daemon.process.wait(30) == 0
    new = file.read_text().strip()
    assert new != old
    assert new not in str(report)
    assert file.stat().st_mode & 0o777 == 0o600
    assert (daemon.data / "retired-receipt-keys").read_text().split() == [Signer(old).public_key]

    daemon.start()
    with daemon.connect_sync(secret=new) as admin:
        tcp = next(iter(admin.status().values())).usage.listening[-1:]
        new_token = admin.agents.token("coder")
    for stale in ({"secret": old}, {"token": token}, {"token": token, "endpoints": tcp}):
        with pytest.raises(AuthError):
            daemon.connect_sync(**stale)
    with daemon.connect_sync(token=new_token, endpoints=tcp) as coder:
        assert coder.graph("agent:coder").has_node("kept")

    another_shards = "the secret that the first shard made"
    rotate(daemon, "--from", "-", input=another_shards + "\n")
    assert file.read_text().strip() == another_shards
    assert len((daemon.data / "retired-receipt-keys").read_text().split()) == 2


def test_shards_that_share_a_file_all_stop(start_daemon, tmp_path):
    file = tmp_path / "secret"
    file.write_text(SECRET)
    a, b = (start_daemon(auth_secret="", secret_file=file) for _ in range(2))
    a.endpoint = f"a={a.endpoint},b={b.endpoint}"
    a.run("secret", "rotate")
    assert (a.process.wait(30), b.process.wait(30)) == (0, 0)
    assert SECRET not in file.read_text()


def test_a_rotation_that_would_not_take_changes_nothing(daemon):
    assert "GRAPH_SERVICE_AUTH_SECRET" in rotate(daemon, check=False).stderr
    del daemon.environment["GRAPH_SERVICE_AUTH_SECRET"]
    file = daemon.data / "secret"
    file.write_text("one that the daemon does not use")
    assert "at least 16" in rotate(daemon, "--from", "-", input="short", check=False).stderr
    assert "nothing was changed" in rotate(daemon, check=False).stderr
    assert file.read_text() == "one that the daemon does not use"
    assert daemon.process.poll() is None
