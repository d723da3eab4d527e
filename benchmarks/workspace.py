"""Time `epigraph workspace` commands, each as a whole process: python -m benchmarks.workspace

A workspace has daily logs of 20 notes each, skills, lessons, tasks and facts in the graph. It is
timed at a tenth of the full size too, which shows how the time grows.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path
from statistics import median

import epigraph
from epigraph.apps.workspace import layout

from .daemons import EpigraphDaemon
from .machine import describe_machine

NOTES_PER_LOG = 20
TARGET_SECONDS = {"first boot": 1, "boot": 1, "check": 0.15}


def furnish(root: Path, logs: int) -> None:
    """With a skill, a lesson and a task for every five logs."""
    for number in range(logs):
        day = date(2020, 1, 1) + timedelta(number)
        notes = (f"- Note {n} of {day}: what was tried, and why\n" for n in range(NOTES_PER_LOG))
        (root / layout.LOG_FOLDERS[0] / f"{day}.md").write_text(f"# {day}\n\n" + "".join(notes))
    skills = root / layout.SKILL_FOLDERS[0]
    template = json.loads((skills / "_template/contract.json").read_text())
    for number in range(logs // 5):
        skill = skills / f"skill-{number}"
        skill.mkdir()
        (skill / "contract.json").write_text(json.dumps(template | {"skill_id": skill.name}))
        (skill / "SKILL.md").write_text(f"# Skill {number}\n\n" + "1. Take the next step.\n" * 40)
        append(root, layout.LESSONS, f"- Lesson {number}: measure before changing anything\n")
        append(root, layout.TASK_LIST, f"- [ ] Task {number}\n")


def append(root: Path, name: str, text: str) -> None:
    with (root / layout.USUAL_PATHS[name]).open("a") as file:
        file.write(text)


def measure(daemon: EpigraphDaemon, logs: int, runs: int) -> dict[str, float]:
    """Seconds: the median of `runs`, but for what can happen only once."""
    root, address = daemon.folder / f"workspace-{logs}", [daemon.endpoint]
    with epigraph.connect_sync(endpoints=address, secret=daemon.secret, autostart=False) as admin:
        token = admin.agents.add(f"agent{logs}")
        facts = admin.graph(f"agent:agent{logs}")
        for number in range(logs):
            facts.add_node(f"fact-{number}", {"type": "Fact", "text": f"Port {number} is in use"})
    # As after `pip install`, the code is compiled once and not at each start.
    compiled = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(daemon.folder / "pyc")}
    environment = daemon.environment | compiled | {"GRAPH_SERVICE_ENDPOINTS": daemon.endpoint}

    def timed(line: str, folder: Path = root) -> float:
        command = [sys.executable, "-m", "epigraph", "workspace", *line.split(), "-w", str(folder)]
        started = time.perf_counter()
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - started

    def repeated(line: str, edited: str | None = None) -> float:
        times = []
        for number in range(runs):
            if edited:
                append(root, edited, f"\nRemark {number}\n")
            times.append(timed(line))
        return median(times)

    for line in ("init", "boot", "check filesystem.read"):
        timed(line, daemon.folder / f"warm-up-{logs}")
    environment["GRAPH_SERVICE_TOKEN"] = token
    timed("init")
    furnish(root, logs)
    check = "check filesystem.write --arg path=notes.md"
    return {
        "first boot": timed("boot --offline"),
        "boot": repeated("boot --offline"),
        "check": repeated(check),
        "check after an edit": repeated(check, layout.POLICY),
        "build-pack": repeated("build-pack"),
        "first sync": timed("sync"),
        "sync of no change": repeated("sync"),
        "sync of one lesson": repeated("sync", layout.LESSONS),
        "boot with a sync": repeated("boot"),
        "rebuild": timed("sync", daemon.folder / f"rebuilt-{logs}"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=int, default=1000, help="daily logs, at the full size")
    parser.add_argument("--runs", type=int, default=9)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="epigraph-") as folder:
        no_model = {"GRAPH_SERVICE_EMBEDDING_MODEL": "none"}
        with EpigraphDaemon(Path(folder), environment=no_model) as daemon:
            sizes = {
                logs: measure(daemon, logs, given.runs) for logs in (given.logs // 10, given.logs)
            }
    print(json.dumps(describe_machine()), end="\n\n")
    headings = [f"{logs:,} logs, {logs // 5} skills" for logs in sizes]
    print(f"| Command | {' | '.join(headings)} | Target |\n|---|---|---|---|")
    for name in sizes[given.logs]:
        figures = [*(times[name] for times in sizes.values()), TARGET_SECONDS.get(name)]
        cells = (f"{seconds * 1000:,.0f} ms" if seconds else "" for seconds in figures)
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
