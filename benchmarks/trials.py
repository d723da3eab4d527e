"""Run the sides in alternating rounds. Only one side has any process alive at a time."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .daemons import default_environment
from .peers import CHECKOUT
from .report import quantity, table
from .results import Results
from .rows import Row

TRIAL_TIMEOUT_SECONDS = 300  # at a scale of 1


class TrialFailed(Exception):
    """A worker crashed, got a wrong answer or ran out of time."""


def run_rounds(
    pythons: Mapping[str, Path], rows: list[Row], results: Results, json_path: Path | None
) -> None:
    """Fill `results`, showing and saving them as they come, so that an interrupted run keeps them.

    `pythons` names the interpreter of each side to run.
    """
    for scenario in dict.fromkeys(row.scenario for row in rows):
        chosen = [row for row in rows if row.scenario == scenario]
        sides = [side for side in pythons if any(side in row.sides for row in chosen)]
        for number in range(results.rounds):
            for turn in range(len(sides)):
                side = sides[(number + turn) % len(sides)]  # no side always goes first
                label = f"{scenario}, round {number + 1} of {results.rounds}, {side}"
                own_rows = [row for row in chosen if side in row.sides]
                _record_trial(results, label, side, pythons[side], own_rows)
                if json_path:
                    results.save(json_path)
        if done := [row for row in chosen if row.key in results.samples]:
            print("", *table(results, done), "", sep="\n", file=sys.stderr)


def _record_trial(results: Results, label: str, side: str, python: Path, rows: list[Row]) -> None:
    print(label, file=sys.stderr)
    job = {"side": side, "scenario": rows[0].scenario, "rows": [row.key for row in rows]}
    try:
        outcome = _run_trial(python, job | {"seed": results.seed, "scale": results.scale})
    except TrialFailed as failure:
        print(failure, file=sys.stderr)
        results.failures.append(f"{label}: {failure}")
        return
    results.record(side, **outcome)
    for row in rows:
        if row.key in outcome["samples"]:
            sample = quantity(outcome["samples"][row.key], row.unit)
            print(f"  {row.title}: {sample}", file=sys.stderr)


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
