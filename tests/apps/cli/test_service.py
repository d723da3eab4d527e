"""`epigraph service`, in a home of its own and with a stand-in for systemctl."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

import epigraph
from epigraph.shared.folders import LOCK_FILE
from tests.support.daemons import COMMAND
from tests.support.systemd import needs, stand_in_systemctl


@pytest.fixture
def home(monkeypatch):
    with tempfile.TemporaryDirectory(prefix="epigraph-") as name:
        monkeypatch.setenv("HOME", name)
        monkeypatch.delenv("XDG_CONFIG_HOME")
        monkeypatch.delenv("XDG_DATA_HOME")
        try:
            yield Path(name)
        finally:
            if any(Path(name).rglob(LOCK_FILE)):
                run("stop", check=False)


def run(*arguments, check=True):
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, timeout=60)
    assert not check or done.returncode == 0, done.stderr
    return done


def files_under(folder):
    return [path for path in folder.rglob("*") if not path.is_dir()]


def test_clients_leave_starting_to_an_installed_unit(home, monkeypatch):
    calls = stand_in_systemctl(home, monkeypatch)
    run("service", "install")
    assert calls() == [
        "--user daemon-reload",
        "--user enable epigraph.service epigraph.socket",
        "--user restart epigraph.service epigraph.socket",
    ]

    stand_in_systemctl(home, monkeypatch, "echo 'Job failed' >&2; exit 1")
    with pytest.raises(epigraph.EpigraphError, match=r"Job failed.*journalctl"):
        epigraph.connect_sync()
    assert not any(home.rglob(LOCK_FILE))

    stand_in_systemctl(home, monkeypatch, f"{shlex.join(COMMAND)} serve --detach")
    epigraph.connect_sync().close()
    assert calls() == ["--user start epigraph.service"]

    stand_in_systemctl(home, monkeypatch)
    run("service", "uninstall")
    assert calls()[0] == "--user disable --now epigraph.service epigraph.socket"
    assert files_under(home / ".config") == []
    assert "run `epigraph stop` first" in run("service", "install", check=False).stderr


@needs("systemd-analyze")
def test_systemd_reads_the_installed_paths_as_they_are(home, monkeypatch):
    stand_in_systemctl(home, monkeypatch)
    data = home / 'my "100%h" $data'
    run("service", "install", "--persist-dir", data)
    environment = {"XDG_RUNTIME_DIR": str(home / "run"), "SYSTEMD_LOG_LEVEL": "debug"}
    (home / "run").mkdir()
    done = subprocess.run(
        ["systemd-analyze", "--user", "verify", "epigraph.service", "epigraph.socket"],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 0, done.stderr
    assert f"Environment: GRAPH_SERVICE_PERSIST_DIR={data}\n" in done.stdout
    assert f"ListenStream: {data}/daemon.sock\n" in done.stdout.replace('\\"', '"')
    assert "serves another data folder" in run("service", "install", check=False).stderr


def test_an_install_that_fails_leaves_nothing(home, monkeypatch):
    stand_in_systemctl(home, monkeypatch, "echo 'Failed to connect to bus' >&2; exit 1")
    assert "Failed to connect to bus" in run("service", "install", check=False).stderr
    done = run("service", "install", "--persist-dir", home / "a\nUser=root", check=False)
    assert "plainer path" in done.stderr
    monkeypatch.setenv("GRAPH_SERVICE_AUTH_SECRET", "only in this shell")
    assert "GRAPH_SERVICE_AUTH_SECRET" in run("service", "install", check=False).stderr
    assert files_under(home / ".config") + files_under(home / ".local") == []


def test_the_unit_gets_the_variables_that_a_download_needs(home, monkeypatch):
    stand_in_systemctl(home, monkeypatch)
    for name in ("HF_HOME", "https_proxy", "NO_PROXY", "EDITOR"):
        monkeypatch.setenv(name, f"value of {name}")
    run("service", "install")
    (drop_in,) = home.rglob("epigraph.service.d/*")
    for name in ("HF_HOME", "https_proxy", "NO_PROXY"):
        assert f'Environment="{name}=value of {name}"' in drop_in.read_text()
    assert "EDITOR" not in drop_in.read_text()
    assert drop_in.stat().st_mode & 0o077 == 0
