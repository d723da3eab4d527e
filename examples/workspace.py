"""A person and an agent share a workspace: they edit at once, a sync is killed, and it is rebuilt.

It all runs in a temporary folder.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from sandbox import sandbox

import epigraph
from epigraph.apps.workspace import AgentState, Workspace
from epigraph.apps.workspace.config import Resolution

NOTED_DAYS = 200  # enough for a sync to be caught in the middle

Graph = epigraph.Graph[epigraph.Blocking]


def edit(path: Path, old: str, new: str) -> None:
    """As a person would, in an editor."""
    text = path.read_text()
    assert old in text, text
    path.write_text(text.replace(old, new))


def show(path: Path, *words: str) -> None:
    for line in path.read_text().splitlines():
        if any(word in line for word in words):
            print(f"  {path.name}: {line.partition('<!--')[0]}")


def start_work(space: Workspace, graph: Graph) -> str:
    space.init("coder", "Code assistant")
    boot = space.boot()
    print(f"{boot.name} booted in {len(boot.steps)} steps")

    graph.add_node("api", {"type": "Fact", "text": "The API listens on 8443"})
    graph.add_node("retry", {"type": "Lesson", "text": "Retry 2 times"})
    task = graph.intent.create("task", {"title": "Split out payments"}).id
    graph.intent.claim(task)
    space.sync()
    print("the agent recorded facts and claimed a task:")
    for path in sorted(space.root.glob(".allternit/memory/*.md")):
        show(path, "8443", "Retry", "payments")
    assert not space.sync().changed
    return task


def disagree(space: Workspace, graph: Graph, task: str, setting: Resolution, number: int) -> None:
    home = space.root / ".allternit"
    tasks, lessons = home / "memory/active-tasks.md", home / "memory/lessons.md"
    before = space.config().sync.policies.conflict_resolution
    edit(home / "config.toml", f'resolution = "{before}"', f'resolution = "{setting}"')

    persons, agents = f"Payments by day-{number}", f"Payments behind flag-{number}"
    edit(lessons, f"Retry {number} times", f"Retry {number + 1} times")
    edit(tasks, graph.intent.get(task).attributes["title"], persons)
    graph.intent.update(task, {"title": agents})

    synced = space.sync()
    (conflict,) = synced.conflicts
    print(f"{setting}: {conflict.local!r} against {conflict.remote!r}")
    if setting == "ask":
        assert persons in tasks.read_text()
        assert graph.intent.get(task).attributes["title"] == agents
        print("  neither side is touched until the person chooses")
        space.sync("merge")
    show(tasks, "Payments")
    kept = [tasks, *(space.root / path for path in synced.set_aside)]
    for path in kept[1:]:
        show(path, "Payments")
    assert all(any(text in path.read_text() for path in kept) for text in (persons, agents))
    assert graph.find("Lesson")[0].properties["text"] == f"Retry {number + 1} times"
    assert not space.sync().changed
    print("  no text was lost")


def crash(space: Workspace, graph: Graph) -> None:
    for year in range(1800, 1800 + NOTED_DAYS):
        (space.root / f".allternit/memory/{year}-01-01.md").write_text(f"- A note from {year}\n")
    space.checkpoint("first", AgentState(current_goal="Finish payments"))
    command = [sys.executable, "-m", "epigraph", "workspace", "sync", "-w", str(space.root)]
    events = graph.follow(graph.version())
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        next(iter(events))  # the first note has arrived
        process.kill()
    assert process.returncode == -signal.SIGKILL
    print(f"a sync was killed after {len(graph.find('Note'))} of {NOTED_DAYS} notes")

    boot = space.boot()
    assert boot.ok
    assert len(graph.find("Note")) == NOTED_DAYS
    print(f"  recovery: {boot.steps[2].detail}\n  it booted cleanly, and resumes: {boot.focus}")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with sandbox(1, "none"), tempfile.TemporaryDirectory() as folder:
        with epigraph.connect_sync() as admin:
            os.environ["GRAPH_SERVICE_TOKEN"] = admin.agents.add("coder")
        with epigraph.connect_sync() as agent:
            space, graph = Workspace(Path(folder, "here")), agent.graph("agent:coder")
            task = start_work(space, graph)
            settings: list[Resolution] = ["ask", "local", "remote", "merge"]
            for number, setting in enumerate(settings, 2):
                disagree(space, graph, task, setting, number)
            crash(space, graph)

        elsewhere = Workspace(Path(folder, "elsewhere"))
        written = elsewhere.sync().written
        assert elsewhere.build_pack().hash == space.build_pack().hash
        print(f"{len(written)} files were rebuilt in an empty folder, with an equal pack hash")


if __name__ == "__main__":
    main()
