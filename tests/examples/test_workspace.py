import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "workspace.py"


def test_a_workspace_outlives_conflicts_a_kill_and_its_folder():
    done = subprocess.run([sys.executable, EXAMPLE], capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("no text was lost") == 4
    for line in ("listens on 8443", "[~] Split out payments", "had died", "an equal pack hash"):
        assert line in done.stdout
