"""What people wait for at a terminal or before a model's answer. `hooks.py` has the hooks."""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import epigraph

from ..daemons import EpigraphDaemon
from ..inputs import Inputs
from ..workloads import WrongAnswer
from ..workloads.search import texts_of
from . import BARE_PYTHON, GRAPH, Figure, as_agent, load, typical

RUNS = 15
QUESTIONS = 50
TEXTS = 1000
BUDGET_TOKENS = 2000


async def commands(folder: Path, inputs: Inputs) -> list[Figure]:
    script = Path(sys.executable).with_name("epigraph")
    lines = BARE_PYTHON, [script, "--help"], [script, "status"]
    with EpigraphDaemon(folder) as daemon:
        environment = daemon.client_environment(as_agent(daemon)["token"])

        def run(command: list[str | Path]) -> float:
            started = time.perf_counter()
            subprocess.run(command, env=environment, capture_output=True, check=True)
            return time.perf_counter() - started

        # The commands take turns, so that a slow moment affects them alike.
        rounds = [[*map(run, lines)] for _ in range(RUNS)]
    start, usage, status = map(median, zip(*rounds, strict=True))
    return [
        Figure("Python's own start", start, "seconds"),
        Figure("`epigraph --help`", usage, "seconds", 6 * start),
        Figure("`epigraph status`", status, "seconds", 6 * start),
    ]


async def contexts(folder: Path, inputs: Inputs) -> list[Figure]:
    title = f"A context of {BUDGET_TOKENS:,} tokens from {TEXTS:,} texts, with no model"
    plain = await _context(folder / "plain", inputs, {"GRAPH_SERVICE_EMBEDDING_MODEL": "none"})
    with_model = await _context(folder / "model", inputs, {})
    return [
        Figure(title, plain, "seconds", 0.005),
        Figure("... with the default model", with_model, "seconds", 0.025),
    ]


async def _context(folder: Path, inputs: Inputs, settings: dict[str, str]) -> float:
    texts = texts_of(inputs, "texts", TEXTS, 2, 10)
    questions = texts_of(inputs, "questions", QUESTIONS, 1, 6)
    folder.mkdir()
    with EpigraphDaemon(folder, environment=settings) as daemon:
        async with epigraph.connect(**as_agent(daemon)) as client:
            nodes = [(f"n{number}", {"text": text}) for number, text in enumerate(texts)]
            await load(client.graph(GRAPH), nodes, [])
            await client.search(texts[0], wait=True)
            if texts[0] not in repr(await client.context(texts[0], budget=BUDGET_TOKENS)):
                raise WrongAnswer("a context lacks the very text that was asked for")
            return await typical(
                lambda number: client.context(questions[number], budget=BUDGET_TOKENS), QUESTIONS
            )
