"""The time that a host's hooks take, with targets that are multiples of Python's own start."""

import json
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

import epigraph
from epigraph.shared.contracts.memory import AddMessages, ChatTurn
from epigraph.shared.names import conversations_name

from ..daemons import EpigraphDaemon
from ..inputs import Inputs
from . import AGENT, BARE_PYTHON, Figure, as_agent, as_operator, typical_blocking

RUNS = 31
TURNS_PER_SESSION = 100
TEAM = "crew"


def _timed(
    folder: Path, environment: dict[str, str], command: str, given: Any, shows: str
) -> float:
    """Return the median time of a shell command. `given` makes the input of each run."""

    def run(number: int) -> None:
        done = subprocess.run(
            command,
            shell=True,
            cwd=folder,
            env=environment,
            input=json.dumps({"cwd": str(folder), "session_id": "bench", **given(number)}),
            capture_output=True,
            text=True,
        )
        if shows not in done.stdout + done.stderr or (done.stderr and not shows):
            raise RuntimeError(f"the hook gave {done.stdout}{done.stderr}")

    return typical_blocking(run, RUNS)


async def _fill(daemon: EpigraphDaemon, messages: int, sentence: Callable[[], str]) -> None:
    graph = conversations_name(AGENT, TEAM)
    async with epigraph.connect(**as_operator(daemon)) as admin:
        for name in AGENT, "peer":
            await admin.agents.join(name, TEAM)
        for start in range(0, messages, TURNS_PER_SESSION):
            turns = [ChatTurn("user", "user", sentence()) for _ in range(TURNS_PER_SESSION)]
            await admin.router.call(AddMessages(graph, turns, conversation=f"s{start}"))
        await admin.search("word1", graphs=[graph], wait=True)
    async with epigraph.connect(**as_operator(daemon), agent="peer") as peer:
        await peer.graph(f"team:{TEAM}").reserve(["src/**"])


async def hooks(folder: Path, inputs: Inputs) -> list[Figure]:
    messages, random = inputs.scaled(100_000, least=2000), inputs.random("hooks")
    shop = folder / "shop"
    (shop / "src").mkdir(parents=True)
    for number in range(100):
        (shop / f"src/{number}.py").touch()

    def sentence() -> str:
        return " ".join(f"word{int(5000 ** random.random())}" for _ in range(12))

    with EpigraphDaemon(folder) as daemon:
        environment = daemon.client_environment(as_agent(daemon)["token"]) | {"HOME": str(folder)}
        await _fill(daemon, messages, sentence)
        python = shlex.quote(sys.executable)
        set_up = f"git init && git add . && {python} -m epigraph setup claude-code --team {TEAM}"
        subprocess.run(
            set_up, shell=True, cwd=shop, env=environment, capture_output=True, check=True
        )
        entries = json.loads((shop / ".claude/settings.local.json").read_bytes())["hooks"]

        def hook(event: str, shows: str = "", **given: Any) -> float:
            command = entries[event][0]["hooks"][0]["command"]
            prompts = event == "UserPromptSubmit"
            return _timed(
                shop,
                environment,
                command,
                lambda _: {"prompt": sentence()} if prompts else given,
                shows,
            )

        hook("SessionStart", "you are")
        start = _timed(shop, environment, f"exec {shlex.join(BARE_PYTHON)}", lambda _: {}, "")
        edit = {"tool_name": "Edit", "tool_input": {"file_path": "src/1.py"}}
        shell = {"tool_name": "Bash", "tool_input": {"command": "true"}}
        around_tools = {
            "A hook refuses an edit": hook("PreToolUse", "reserved by peer", **edit),
            "... runs before a command, 100 files reserved": hook("PreToolUse", **shell),
            "... runs after a tool": hook("PostToolUse", **edit),
        }
        memory = hook("UserPromptSubmit")
    around_tools["... finds no daemon"] = hook("PreToolUse", "no daemon", **edit)
    _stop_hook_server(folder)
    return [
        Figure("Python's own start", start, "seconds"),
        *(Figure(title, it, "seconds", 2 * start) for title, it in around_tools.items()),
        Figure(f"... adds memory from {messages:,} messages", memory, "seconds", 4 * start),
    ]


def _stop_hook_server(home: Path) -> None:
    """It would otherwise stay for as long as this process, which it takes for a host."""
    for process in psutil.process_iter(["cmdline", "environ"]):
        words, environment = process.info["cmdline"] or [], process.info["environ"] or {}
        if "epigraph.apps.hosts.server" in words and environment.get("HOME") == str(home):
            Path(words[-1]).unlink()
