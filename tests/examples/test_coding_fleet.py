import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "coding_fleet.py"


def test_a_team_of_mcp_hosts_takes_a_goal_to_its_verified_end():
    done = subprocess.run([sys.executable, EXAMPLE], capture_output=True, text=True, timeout=110)
    assert done.returncode == 0, done.stderr
    _, refused, killed, verified, recalled = done.stdout.splitlines()
    assert all(word in refused for word in ("local-coder", "Write shop/prices.py"))
    assert "took over shop/prices.py" in killed
    assert "verified 2 commits" in verified
    assert "because floats rounded" in recalled
