"""Run one trial, in the environment of its side. `trials.py` starts this with a folder."""

import asyncio
import importlib
import json
import platform
import sys
from importlib.metadata import version
from pathlib import Path

import uvloop

from .inputs import Inputs
from .workloads import Trial, large, small

SCENARIOS = {
    "reads": small.reads,
    "writes": small.writes,
    "agents": small.agents,
    "large": large.large,
}


def main(folder: Path) -> None:
    job = json.loads((folder / "job.json").read_text())
    module = importlib.import_module(f".sides.{job['side'].replace('-', '_')}", __package__)
    side = module.Driver(folder, tiny_graphs=job["scenario"] == "agents")
    trial = Trial(side, Inputs(job["seed"], job["scale"]), job["rows"])
    # A policy, so that the loop inside epistemic-graph's blocking client is uvloop too.
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
    with side.daemon:
        asyncio.run(SCENARIOS[job["scenario"]](trial))
    versions = {name: version(name) for name in [*side.packages, "uvloop"]}
    outcome = {
        "samples": {row: value for row, value in trial.samples.items() if row in trial.wanted},
        "answers": trial.answers,
        "versions": versions | {"python": platform.python_version()},
    }
    (folder / "outcome.json").write_text(json.dumps(outcome))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
