"""What `epigraph doctor` finds."""

import json
import os
import resource
import shlex
import subprocess
from types import SimpleNamespace

import pytest

from epigraph.apps.diagnosis.daemons import check_daemons
from epigraph.apps.diagnosis.machine import check_machine
from epigraph.shared.contracts.shards import SetShardMap, ShardMap
from epigraph.shared.settings import Settings, config_file
from tests.support.daemons import SECRET, wait_until


def checks(findings):
    return [finding.check for finding in findings]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    (tmp_path / "data").mkdir(mode=0o700)
    usual = {"persist_dir": str(tmp_path / "data"), "embedding_model": "none"}
    return lambda **settings: list(check_machine(Settings(**usual | settings)))


def test_the_command_fails_on_a_wrong_secret_and_a_stale_socket(daemon):
    def found():
        done = daemon.run("doctor", "--json", check=False)
        assert done.returncode == 1
        return [finding["check"] for finding in json.loads(done.stdout)]

    assert daemon.run("doctor").stdout == "Found nothing wrong.\n"
    daemon.environment["GRAPH_SERVICE_AUTH_SECRET"] = "not the one that the daemon has"
    assert found() == ["secret"]
    daemon.kill()
    assert found() == ["socket", "daemon"]


def test_it_starts_no_daemon(tmp_path):
    assert list(check_daemons(Settings(persist_dir=str(tmp_path)), None)) == []
    assert list(tmp_path.iterdir()) == []


def test_the_remedy_for_loose_permissions_works(machine, tmp_path):
    config_file().parent.mkdir(parents=True)
    config_file().write_text("{}")
    config_file().chmod(0o644)
    assert machine() == []
    config_file().write_text(json.dumps({"graph_service_token": "eg1.x"}))
    (tmp_path / "data" / "secret").write_text(SECRET)
    for path in (tmp_path / "data", tmp_path / "data" / "secret"):
        path.chmod(0o750)
    findings = machine()
    assert checks(findings) == ["permissions"] * 3
    for finding in findings:
        subprocess.run(shlex.split(finding.remedy.split("`")[1]), check=True)
    assert machine() == []


def test_a_data_folder_in_which_no_daemon_could_start(machine, tmp_path):
    (tmp_path / "file").touch()
    assert machine(persist_dir=str(tmp_path / "new" / "data")) == []
    assert "permissions" in checks(machine(persist_dir=str(tmp_path / "file" / "data")))
    (tmp_path / "data").chmod(0o500)
    assert checks(machine()) == ([] if os.geteuid() == 0 else ["permissions"])


def test_a_short_or_missing_secret(machine, tmp_path):
    assert checks(machine(auth_secret="short")) == ["secret"]
    assert checks(machine(secret_file=str(tmp_path / "absent"))) == ["secret"]


def test_a_missing_model(machine, tmp_path):
    assert checks(machine(embedding_model="nobody/no-such-model")) == ["model"]
    (tmp_path / "tokenizer.json").touch()
    assert checks(machine(embedding_model=str(tmp_path))) == ["model"]
    (tmp_path / "model.onnx").touch()
    assert machine(embedding_model=str(tmp_path)) == []


def test_a_full_disk_here_and_at_a_daemon(machine, daemon, monkeypatch):
    monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_bavail=3, f_frsize=4096))
    assert checks(machine()) == ["disk"]
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
    settings = Settings(endpoints=(daemon.endpoint,), auth_secret=SECRET)
    (finding,) = wait_until(lambda: list(check_daemons(settings, None)), "the next probe")
    assert "is failing: cannot write" in finding.problem


async def test_differing_shard_lists(start_daemon):
    a, b = start_daemon(), start_daemon()
    both = [f"a={a.endpoint}", f"b={b.endpoint}"]

    async def give_map(daemon, name):
        async with daemon.connect() as client:
            await client._router.links[0].call(SetShardMap(ShardMap(2, name, both)))

    def found(*endpoints):
        return list(check_daemons(Settings(endpoints=endpoints, auth_secret=SECRET), None))

    await give_map(a, "a")
    assert [finding.problem for finding in found(*both)] == [
        "b has no shard map, and a has version 2"
    ]
    await give_map(b, "b")
    assert found(*reversed(both)) == []
    (finding,) = found(both[0])
    assert finding.problem == "this client lists a, and the daemons a, b"
    assert ",".join(both) in finding.remedy
    assert checks(found(f"b={a.endpoint}", f"a={b.endpoint}")) == ["shards"] * 2
