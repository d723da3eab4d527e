"""Fit the weights that rank messages: `python -m benchmarks.fit_ranker FILE`.

FILE is as for `recall.py`. The signals come from the index's own code, run in this process. The
weights maximize the likelihood of each question's evidence under a softmax over all messages.
Recall is reported for each conversation with weights that were fitted on the others alone, and
the weights that are printed, for `index/conversations.py`, are fitted on all of them.
"""

import json
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean
from typing import Any

import click
import numpy as np
from scipy.optimize import minimize

from epigraph.server.features.embedding.model.transformer import Model
from epigraph.server.features.search.index import conversations
from epigraph.server.features.search.index.answers import Index
from epigraph.server.features.search.index.scoring import Scores
from epigraph.server.features.search.index.table import Array
from epigraph.server.features.search.messages import Advance, Ask, Copy, KeepVectors, ListUnembedded
from epigraph.server.graph import snapshot
from epigraph.server.graph.model import Graph
from epigraph.server.runtime.search_rules import SearchRules
from epigraph.shared.contracts.events import PutNode
from epigraph.shared.contracts.search import Query, Search
from epigraph.shared.model_files import DEFAULT_MODEL
from epigraph.shared.properties import pack

from .recall import TOP, agent_id, questions_of, sessions_of

CHANNEL = "channel:p2p:a:b"
NAMES = [*conversations.MATCHES, *conversations.PRIORS]
RIDGE = 0.5

Example = tuple[dict[str, Array], Array]
"""A question's signals, and each message's share of its evidence."""


def examples_of(sample: dict[str, Any], model: Model | None, folder: Path) -> Iterator[Example]:
    graph, ranks = Graph(), {}
    for number, (date, turns) in enumerate(sessions_of(sample["conversation"]), 1):
        for turn in turns:
            ranks[turn["dia_id"]] = len(graph.ids)
            message = {"type": "Message", "conversation": number, "at": date or datetime.now(UTC)}
            message |= {"sender": agent_id(turn["speaker"]), "text": turn["text"]}
            graph.apply([PutNode(f"message:{len(graph.ids)}", pack(message))])
    index = Index(folder, model and DEFAULT_MODEL, SearchRules(), memory_mb=512)
    index.corpus.rescope(0, [CHANNEL], [])
    index.answer(Copy(CHANNEL), [*snapshot.dump(graph)])
    while not index.answer(Advance(CHANNEL, [])).indexed:
        pass
    while model and (texts := index.answer(ListUnembedded(0))):
        index.answer(KeepVectors(texts, model.embed([text.text for text in texts], True)))
    for question, evidence in questions_of(sample, ranks.keys()):
        query, vector = Query(question), model and model.embed([question], False)[0]
        ask = Ask(0, "", Search(None, query), vector, 0, [], [])
        shares = np.zeros(len(graph.ids), np.float32)
        shares[[ranks[turn] for turn in evidence]] = 1 / len(evidence)
        yield Scores(index.corpus, ask, query, TOP).message_signals(), shares


def fit(examples: list[Example]) -> dict[str, float]:
    columns = [[signals.get(name, 0 * shares) for name in NAMES] for signals, shares in examples]
    inputs = np.concatenate(columns, axis=1, dtype=np.float32)
    wanted = np.concatenate([shares for _, shares in examples])
    sizes = np.array([len(shares) for _, shares in examples])

    def loss(weights: Array) -> tuple[float, Array]:
        scores = weights.astype(np.float32) @ inputs
        odds = np.exp(scores, dtype=np.float64)
        totals = np.add.reduceat(odds, np.cumsum(sizes) - sizes)
        errors = (odds / totals.repeat(sizes) - wanted).astype(np.float32)
        value = np.log(totals).sum() - scores @ wanted + RIDGE / 2 * weights @ weights
        return value, inputs @ errors + RIDGE * weights

    bounds = [(0 if name in conversations.MATCHES else -6, 6) for name in NAMES]
    weights = minimize(loss, np.zeros(len(NAMES)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return dict(zip(NAMES, weights.round(1).tolist(), strict=True))


def recall(example: Example, weights: dict[str, float]) -> float:
    signals, shares = example
    scores = conversations.combine(signals, weights)
    return float(shares[np.argsort(-scores, kind="stable")[:TOP]].sum())


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--no-model", is_flag=True, help="Fit the weights for keywords alone.")
def main(file: Path, no_model: bool) -> None:
    model = None if no_model else Model(DEFAULT_MODEL, 2)
    samples = []
    for sample in json.loads(file.read_bytes()):
        with tempfile.TemporaryDirectory(prefix="epigraph-") as folder:
            samples.append([*examples_of(sample, model, Path(folder))])
    if len(samples) < 2:
        raise click.ClickException("leaving one conversation out takes at least two")
    shares: list[float] = []
    for number, own in enumerate(samples, 1):
        weights = fit([example for other in samples if other is not own for example in other])
        recalls = [recall(example, weights) for example in own]
        click.echo(f"conversation {number}, left out: {mean(recalls):.3f}")
        shares += recalls
    weights = fit([example for sample in samples for example in sample])
    result = {"recall_at_10": round(mean(shares), 4), "questions": len(shares)}
    click.echo(json.dumps(result | {"model": not no_model, "weights": weights}))


if __name__ == "__main__":
    main()
