import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(example, *arguments, **environment):
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(
            [sys.executable, EXAMPLES / example, *arguments],
            env=os.environ | environment | {"TMPDIR": scratch},
            capture_output=True,
            text=True,
            timeout=100,
        )
        commands = (" ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"]))
        assert not [command for command in commands if scratch in command]
        assert not list(Path(scratch).glob("epigraph-*"))
    return done


def test_the_tour_works_offline_and_ignores_the_users_settings(tmp_path):
    done = run("tour.py", HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path), GRAPH_SERVICE_TOKEN="x")
    assert done.returncode == 0, done.stderr
    assert "refused: reviewer may not" in done.stdout
    assert "embedding: none yet" in done.stdout
    assert "record of coder and reviewer: The proxy" in done.stdout.partition("kill -9")[2]


def replay(folder, mails):
    (folder / "mails").write_bytes(mails)
    (folder / "departments").write_bytes(b"# person department\n0 1\n1 1\n2 7\n10 7\n")
    return run("email_network.py", folder / "mails", folder / "departments", "--model", "none")


def test_a_small_network_is_replayed_and_checked(tmp_path):
    done = replay(tmp_path, b"0\t1\r\r\n1\t0\r\r\n2\t2\r\r\n10\t2\r\r\n")
    assert done.returncode == 0, done.stderr
    for line in ("4 agents in 2 teams", "sent 3 messages", "closed 2 channels", "MiB", "done ("):
        assert line in done.stdout


@pytest.mark.parametrize(
    ("mails", "cause"), [(b"0 1 2", "two fields"), (b"0 9", "department for 9")]
)
def test_bad_input_is_named(tmp_path, mails, cause):
    done = replay(tmp_path, mails)
    assert done.returncode == 1
    assert cause in done.stderr
