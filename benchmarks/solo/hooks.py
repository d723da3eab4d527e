"""The time that a host's hooks take, with targets that are multiples of Python's own start."""

import json
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import psutil

import epigraph
from epigraph.shared.contracts.memory import AddMessages, ChatTurn
from epigraph.shared.model_files import DEFAULT_MODEL, fetch
from epigraph.shared.names import conversations_name

from ..daemons import EpigraphDaemon
from ..inputs import Inputs
from . import AGENT, BARE_PYTHON, Figure, as_agent, as_operator, typical_blocking

RUNS = 31
TURNS_PER_SESSION = 100
TEAM = "crew"
WORDS = 5000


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


async def _fill(daemon: EpigraphDaemon, messages: list[str]) -> None:
    graph = conversations_name(AGENT, TEAM)
    async with epigraph.connect(**as_operator(daemon)) as admin:
        for name in AGENT, "peer":
            await admin.agents.join(name, TEAM)
        for start in range(0, len(messages), TURNS_PER_SESSION):
            turns = [
                ChatTurn("user", "user", it) for it in messages[start : start + TURNS_PER_SESSION]
            ]
            await admin.router.call(AddMessages(graph, turns, conversation=f"s{start}"))
        await admin.search(messages[0], graphs=[graph], wait=True)
    async with epigraph.connect(**as_operator(daemon), agent="peer") as peer:
        await peer.graph(f"team:{TEAM}").reserve(["src/**"])


def _sentence(random: Random, words: list[str]) -> str:
    return " ".join(words[int(len(words) ** random.random())] for _ in range(12))


class _Project:
    """A project of 100 files that is set up for Claude Code, whose hooks can be timed."""

    def __init__(self, home: Path, environment: dict[str, str]) -> None:
        self._folder = shop = home / "shop"
        self._environment = environment = environment | {"HOME": str(home)}
        (shop / "src").mkdir(parents=True)
        for number in range(100):
            (shop / f"src/{number}.py").touch()
        python = shlex.quote(sys.executable)
        set_up = f"git init && git add . && {python} -m epigraph setup claude-code --team {TEAM}"
        subprocess.run(
            set_up, shell=True, cwd=shop, env=environment, capture_output=True, check=True
        )
        self._entries = json.loads((shop / ".claude/settings.local.json").read_bytes())["hooks"]
        self.hook("SessionStart", "you are")

    def python_start(self) -> float:
        command = f"exec {shlex.join(BARE_PYTHON)}"
        return _timed(self._folder, self._environment, command, lambda _: {}, "")

    def hook(
        self, event: str, shows: str = "", prompt: Callable[[], str] | None = None, **given: Any
    ) -> float:
        command = self._entries[event][0]["hooks"][0]["command"]

        def input_of(_: int) -> dict[str, Any]:
            return {"prompt": prompt()} if prompt else given

        return _timed(self._folder, self._environment, command, input_of, shows)


async def hooks(folder: Path, inputs: Inputs) -> list[Figure]:
    count, random = inputs.scaled(100_000, least=2000), inputs.random("hooks")
    words = [f"word{number}" for number in range(WORDS)]
    with EpigraphDaemon(folder) as daemon:
        environment = daemon.client_environment(as_agent(daemon)["token"])
        await _fill(daemon, [_sentence(random, words) for _ in range(count)])
        project = _Project(folder, environment)
        start, hook = project.python_start(), project.hook
        edit: dict[str, Any] = {"tool_name": "Edit", "tool_input": {"file_path": "src/1.py"}}
        shell: dict[str, Any] = {"tool_name": "Bash", "tool_input": {"command": "true"}}
        around_tools = {
            "A hook refuses an edit": hook("PreToolUse", "reserved by peer", **edit),
            "... runs before a command, 100 files reserved": hook("PreToolUse", **shell),
            "... runs after a tool": hook("PostToolUse", **edit),
        }
        memory = hook("UserPromptSubmit", prompt=lambda: _sentence(random, words))
    around_tools["... finds no daemon"] = hook("PreToolUse", "no daemon", **edit)
    _stop_hook_server(folder)
    return [
        Figure("Python's own start", start, "seconds"),
        *(Figure(title, it, "seconds", 2 * start) for title, it in around_tools.items()),
        Figure(f"... adds memory from {count:,} messages", memory, "seconds", 4 * start),
    ]


async def prompt_hook(folder: Path, inputs: Inputs) -> list[Figure]:
    """The last row of `hooks` alone, with messages that are quicker to embed.

    Each of their words is one token. A prompt repeats a stored message and adds a new sentence,
    and the hook must answer it with memory.
    """
    count, random = inputs.scaled(100_000, least=2000), inputs.random("hooks")
    tokens = json.loads(fetch(DEFAULT_MODEL, "tokenizer.json").read_bytes())["model"]["vocab"]
    words = [it for it in tokens if it.isascii() and it.isalpha() and len(it) > 3][:WORDS]
    messages = [_sentence(random, words) for _ in range(count)]

    def prompt() -> str:
        return f"{random.choice(messages)}. {_sentence(random, words)}"

    with EpigraphDaemon(folder) as daemon:
        environment = daemon.client_environment(as_agent(daemon)["token"])
        await _fill(daemon, messages)
        project = _Project(folder, environment)
        start, memory = (
            project.python_start(),
            project.hook("UserPromptSubmit", "user said", prompt),
        )
    _stop_hook_server(folder)
    return [
        Figure("Python's own start", start, "seconds"),
        Figure(f"A hook adds memory from {count:,} messages", memory, "seconds", 4 * start),
    ]


def _stop_hook_server(home: Path) -> None:
    """It would otherwise stay for as long as this process, which it takes for a host."""
    for process in psutil.process_iter(["cmdline", "environ"]):
        words, environment = process.info["cmdline"] or [], process.info["environ"] or {}
        if "epigraph.apps.hosts.server" in words and environment.get("HOME") == str(home):
            Path(words[-1]).unlink()
