"""Run the sides in alternating rounds. Only one side has any process alive at a time."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .daemons import default_environment
from .inputs import Inputs
from .machine import describe_machine
from .peers import CHECKOUT
from .results import Results
from .rows import Row

TRIAL_TIMEOUT_SECONDS = 300  # at a scale of 1


class TrialFailed(Exception):
    """A worker crashed, got a wrong answer or ran out of time."""


def run_rounds(
    pythons: Mapping[str, Path], rows: list[Row], inputs: Inputs, rounds: int
) -> Results:
    """`pythons` names the interpreter of each side to run."""
    results = Results(inputs.seed, inputs.scale, rounds, describe_machine())
    for number in range(1, rounds + 1):
        for scenario in dict.fromkeys(row.scenario for row in rows):
            chosen = [row for row in rows if row.scenario == scenario]
            keys = [row.key for row in chosen]
            sides = [side for side in pythons if side in chosen[0].sides]
            for turn in range(len(sides)):
                side = sides[(number - 1 + turn) % len(sides)]  # no side always goes first
                label = f"round {number} of {rounds}, {scenario}, {side}"
                print(label, file=sys.stderr)
                job = {"side": side, "scenario": scenario, "rows": keys, **asdict(inputs)}
                try:
                    results.record(side, **_run_trial(pythons[side], job))
                except TrialFailed as failure:
                    print(failure, file=sys.stderr)
                    results.failures.append(f"{label}: {failure}")
    return results


def _run_trial(python: Path, job: dict[str, Any]) -> Any:
    timeout = TRIAL_TIMEOUT_SECONDS * max(1, job["scale"])
    with tempfile.TemporaryDirectory(prefix="bench-") as name:
        folder = Path(name)
        (folder / "job.json").write_text(json.dumps(job))
        with subprocess.Popen(
            [python, "-m", "benchmarks.worker", folder],
            cwd=CHECKOUT,
            env=default_environment(folder),
            start_new_session=True,
        ) as worker:
            try:
                if worker.wait(timeout):
                    raise TrialFailed(f"the worker exited with status {worker.returncode}")
            except subprocess.TimeoutExpired:
                raise TrialFailed(f"no result within {timeout:.0f} s") from None
            finally:
                # The worker's daemon is in its process group, and must not outlive it.
                with suppress(ProcessLookupError):
                    os.killpg(worker.pid, signal.SIGKILL)
        return json.loads((folder / "outcome.json").read_text())
