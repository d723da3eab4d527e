"""Cypher on the large graph: each query repeated, and each straight after a write."""

import hashlib
from statistics import median
from typing import Any

from ..queries import QUERIES, Query
from ..sides import Cypher, QuerySide
from . import Trial, timed

TEAMS = 50
WRITE = (
    "MATCH (a:Note {name: $a}), (b:Note {name: $b}) SET a.score = $score"
    " CREATE (a)-[:CALLS]->(:Note {name: $new, score: $other, team: $team})-[:CALLS]->(b)"
)
_LEAST_CALLS = 5
_MOST_CALLS = 2000
_WRITES = 9  # the same on every side, so that the sides' graphs stay the same


async def queries(trial: Trial[QuerySide]) -> None:
    nodes, edges = trial.inputs.large_graph()
    rng = trial.inputs.random("notes")
    notes = [(id, rng.random(), f"team{rng.randrange(TEAMS)}") for id, _ in nodes]
    async with trial.side.open(notes, edges) as cypher:
        for query in QUERIES:
            if (row := f"query-{query.key}") in trial.wanted:
                await _repeated(trial, cypher, row, query, len(notes))
        for query in QUERIES:
            if (row := f"query-{query.key}-written") in trial.wanted:
                await _after_writes(trial, cypher, row, query, len(notes))


def _parameters(rng: Any, query: Query, size: int) -> dict[str, str]:
    given = {"name": f"n{rng.randrange(size)}", "team": f"team{rng.randrange(TEAMS)}"}
    return {name: value for name, value in given.items() if f"${name}" in query.text}


async def _repeated(trial: Trial[Any], cypher: Cypher, row: str, query: Query, size: int) -> None:
    rng, times, answers = trial.inputs.random(row), list[float](), []
    await cypher.read(query.text, _parameters(rng, query, size))  # builds what it needs
    while len(times) < _LEAST_CALLS or (
        len(times) < _MOST_CALLS and sum(times) < trial.seconds_per_row
    ):
        seconds, result = await timed(cypher.read(query.text, _parameters(rng, query, size)))
        times.append(seconds)
        answers.append(cypher.rows(result))
    trial.samples[row] = median(times)
    trial.answers[row] = _digest(query, answers[:_LEAST_CALLS])


async def _after_writes(
    trial: Trial[Any], cypher: Cypher, row: str, query: Query, size: int
) -> None:
    rng, times, answers = trial.inputs.random(row), [], []
    await cypher.read(query.text, _parameters(rng, query, size))
    for number in range(_WRITES):
        a, b = (f"n{each}" for each in rng.sample(range(size), 2))
        scores = {"score": rng.random(), "other": rng.random()}
        await cypher.write(
            WRITE, {"a": a, "b": b, "new": f"{row}{number}", "team": "team0"} | scores
        )
        seconds, result = await timed(cypher.read(query.text, _parameters(rng, query, size)))
        times.append(seconds)
        answers.append(cypher.rows(result))
    trial.samples[row] = median(times)
    trial.answers[row] = _digest(query, answers)


def _digest(query: Query, answers: list[list[list[Any]]]) -> str:
    def shown(row: list[Any]) -> str:
        cells = row[-1:] if query.has_ties else row
        return repr([f"{it:.9g}" if isinstance(it, float) else it for it in cells])

    order = list if "ORDER BY" in query.text else sorted
    kept = dict.fromkeys if query.has_repeats else list
    text = repr([order(kept(map(shown, rows))) for rows in answers])
    return f"{text[:60]}... {hashlib.sha256(text.encode()).hexdigest()[:12]}"
