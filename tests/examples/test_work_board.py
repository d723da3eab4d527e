import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "work_board.py"


def test_every_task_is_completed_once_and_every_receipt_verifies():
    done = subprocess.run([sys.executable, EXAMPLE], capture_output=True, text=True, timeout=150)
    assert done.returncode == 0, done.stderr
    for line in (
        "denied, and so deprecated",
        "failed a report by careless",
        "200 tasks were completed once each, in 202 claims",
        "all 606 receipts verify",
    ):
        assert line in done.stdout
