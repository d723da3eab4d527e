"""Run one trial, in the environment of its side. `trials.py` starts this with a folder."""

import asyncio
import importlib
import json
import platform
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

import uvloop

from .inputs import Inputs
from .workloads import Trial, large, mcp, queries, saver, search, small, store

SCENARIOS = {
    "reads": small.reads,
    "writes": small.writes,
    "agents": small.agents,
    "large": large.large,
    "queries": queries.queries,
    "search": search.search,
    "embedding": search.embedding,
    "store": store.store,
    "saver": saver.saver,
    "mcp": mcp.mcp,
}


def _side(folder: Path, name: str, scenario: str) -> Any:
    """Its module is imported late, since each environment has only its own side's client."""
    if scenario in ("search", "embedding"):
        return importlib.import_module(".sides.search", __package__).DRIVERS[name](folder)
    if scenario in ("queries", "store", "saver", "mcp"):
        return importlib.import_module(f".sides.{scenario}", __package__).DRIVERS[name](folder)
    module = importlib.import_module(f".sides.{name.replace('-', '_')}", __package__)
    return module.Driver(folder, tiny_graphs=scenario == "agents")


def main(folder: Path) -> None:
    job = json.loads((folder / "job.json").read_text())
    side = _side(folder, job["side"], job["scenario"])
    trial = Trial(side, Inputs(job["seed"], job["scale"]), job["rows"])
    # A policy, so that the loop inside epistemic-graph's blocking client is uvloop too.
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
    with side.daemon:
        asyncio.run(SCENARIOS[job["scenario"]](trial))
    versions = {name: version(name) for name in [*side.packages, "uvloop"]}
    outcome = {
        "samples": {row: value for row, value in trial.samples.items() if row in trial.wanted},
        "answers": trial.answers,
        "versions": versions | side.other_versions | {"python": platform.python_version()},
    }
    (folder / "outcome.json").write_text(json.dumps(outcome))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
