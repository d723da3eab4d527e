"""Fit the weights that rank messages: `python -m benchmarks.fit_ranker FILE...`.

Each FILE is a data set in one of the formats that `recall.py` reads, and one set of weights is
fitted on them all. The signals come from the index's own code, run in this process. The weights
maximize the likelihood of each question's evidence under a softmax over the candidates.

Recall at 10 is reported for each file, beside that of plain BM25 and of plain vectors. Each chat
is scored with weights that were fitted without it. The weights that are printed at the end, for
`index/ranking/fusion.py`, are fitted on all the chats.
"""

import json
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import click
import numpy as np
from scipy.optimize import minimize

from epigraph.server.features.embedding.model.transformer import Model
from epigraph.server.features.search import protocol
from epigraph.server.features.search.index.columns import Array
from epigraph.server.features.search.index.dispatch import Index
from epigraph.server.features.search.index.ranking import fusion
from epigraph.server.features.search.index.ranking.reranking import RERANKED
from epigraph.server.features.search.index.ranking.scores import Scores
from epigraph.server.features.search.index.ranking.signals import Signals
from epigraph.server.graph import snapshot
from epigraph.server.graph.model import Graph
from epigraph.server.runtime.search_rules import SearchRules
from epigraph.shared.contracts.events import PutNode
from epigraph.shared.contracts.search import Query, Search
from epigraph.shared.model_files import DEFAULT_MODEL
from epigraph.shared.periods import period_in
from epigraph.shared.properties import pack

from .recall import TOP, Chat, read_chats

GRAPH = "chat"
NAMES = [*fusion.MATCHES, *fusion.DATES, *fusion.PRIORS]
RIDGE = 1.0
LARGEST_WEIGHT = 6

Weights = dict[str, float]


class Example(NamedTuple):
    """One question, with the signals of the messages that may answer it."""

    signals: Signals
    shares: Array
    """Each message's share of the evidence."""

    def narrowed(self, indexes: Array) -> "Example":
        signals = {name: values[indexes] for name, values in self.signals.items()}
        return Example(signals, self.shares[indexes])

    def without(self, *prefixes: str) -> "Example":
        kept = {name: it for name, it in self.signals.items() if not name.startswith(prefixes)}
        return self._replace(signals=kept)

    def best(self, weights: Weights, count: int) -> "Example":
        scores = fusion.fuse_messages(self.signals, weights)
        return self.narrowed(np.argsort(-scores, kind="stable")[:count])

    def recall_by(self, signal: str) -> float:
        return float(self.shares[np.argsort(-self.signals[signal], kind="stable")[:TOP]].sum())


def index_of(chat: Chat, model: Model | None, folder: Path) -> Index:
    """Returns an index that holds the chat's messages, in slots that follow their order."""
    graph = Graph()
    for conversation, (date, turns) in enumerate(chat.sessions, 1):
        for turn in turns:
            message = {"type": "Message", "conversation": conversation, "role": turn.speaker}
            message |= {"at": date or datetime.now(UTC), "sender": turn.speaker, "text": turn.text}
            graph.apply([PutNode(f"message:{len(graph.ids)}", pack(message))])
    index = Index(folder, model and DEFAULT_MODEL, SearchRules(), memory_mb=512)
    index.corpus.rescope(0, [GRAPH], [])
    index.answer(protocol.Copy(GRAPH), [*snapshot.dump(graph)])
    while not index.answer(protocol.Advance(GRAPH, [])).indexed:
        pass
    while model and (texts := index.answer(protocol.ListUnembedded(0))):
        encodings = model.encode([text.text for text in texts], True, True)
        index.answer(protocol.KeepVectors(texts, encodings))
    return index


def examples_of(chat: Chat, model: Model | None) -> Iterator[Example]:
    ids = np.array([turn.id for _, turns in chat.sessions for turn in turns])
    now = datetime.now(UTC)
    with tempfile.TemporaryDirectory(prefix="epigraph-") as folder:
        index = index_of(chat, model, Path(folder))
        for question, evidence in chat.questions:
            query, encoding = Query(question), model and model.encode([question], False, True)[0]
            times = now.timestamp(), period_in(question, now)
            caller = protocol.CallerRequest(0, "", Search(None, query), encoding, 0, [], [], *times)
            scores = Scores(index.corpus, caller, query, TOP, None)
            messages, signals = scores.messages, scores.message_signals
            if scores.tokens:
                signals |= scores.tokens.signals(messages.rows, messages)[0]
            is_evidence = np.isin(ids[scores.selection["slot"][messages.rows]], [*evidence])
            yield Example(signals, is_evidence.astype(np.float32) / len(evidence))


def fit(examples: list[Example]) -> Weights:
    """Returns the weights under which the examples' evidence is likeliest."""
    columns = [[it.signals.get(name, 0 * it.shares) for name in NAMES] for it in examples]
    inputs = np.concatenate(columns, axis=1, dtype=np.float32)
    wanted = np.concatenate([it.shares for it in examples])
    sizes = np.array([len(it.shares) for it in examples])
    starts = np.cumsum(sizes) - sizes
    evidence = np.add.reduceat(wanted, starts)

    def loss(weights: Array) -> tuple[float, Array]:
        scores = weights.astype(np.float32) @ inputs
        odds = np.exp(scores, dtype=np.float64)
        totals = np.add.reduceat(odds, starts)
        errors = (odds * (evidence / totals).repeat(sizes) - wanted).astype(np.float32)
        value = evidence @ np.log(totals) - scores @ wanted + RIDGE / 2 * weights @ weights
        return value, inputs @ errors + RIDGE * weights

    bounds = [(-LARGEST_WEIGHT if it in fusion.PRIORS else 0, LARGEST_WEIGHT) for it in NAMES]
    start, options = np.zeros(len(NAMES)), {"ftol": 1e-6}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return dict(zip(NAMES, (found.x.round(1) + 0).tolist(), strict=True))


def fit_stages(examples: list[Example], with_model: bool) -> list[Weights]:
    """Returns the weights for keywords alone and, with a model, for vectors and for reranking."""
    stages = [fit([it.without("tokens", "meaning", "best meaning") for it in examples])]
    if with_model:
        stages.append(fit([it.without("tokens") for it in examples]))
        stages.append(fit([candidates_of(it, stages[1]) for it in examples]))
    return stages


def candidates_of(example: Example, weights: Weights) -> Example:
    scores = fusion.fuse_messages(example.without("tokens").signals, weights)
    return example.narrowed(np.argsort(-scores, kind="stable")[:RERANKED])


def recalls_of(example: Example, stages: list[Weights]) -> dict[str, float]:
    """Returns the share of the evidence that each way of ranking puts in its top 10."""
    recalls = {"plain BM25": example.recall_by("keywords")}
    by_keywords = example.without("tokens", "meaning", "best meaning").best(stages[0], TOP)
    recalls["no model"] = float(by_keywords.shares.sum())
    if len(stages) > 1:
        recalls["plain vectors"] = example.recall_by("meaning")
        recalls["not reranked"] = float(example.without("tokens").best(stages[1], TOP).shares.sum())
        reranked = candidates_of(example, stages[1]).best(stages[2], TOP)
        recalls["reranked"] = float(reranked.shares.sum())
    return recalls


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--no-model", is_flag=True, help="Fit the weights for keywords alone.")
def main(files: tuple[Path, ...], no_model: bool) -> None:
    model = None if no_model else Model(DEFAULT_MODEL, 2)
    examples = [
        (file, [*examples_of(chat, model)])
        for file in files
        for chat in read_chats(file)
        if chat.questions
    ]
    if len(examples) < 2:
        raise click.ClickException("leaving one conversation out takes at least two")
    report = {}
    for file in files:
        recalls = []
        for left_out in (own for source, own in examples if source == file):
            others = [it for _, own in examples if own is not left_out for it in own]
            stages = fit_stages(others, not no_model)
            recalls += [recalls_of(example, stages) for example in left_out]
        report[file.name] = {way: round(mean(it[way] for it in recalls), 3) for way in recalls[0]}
        click.echo(f"{file.name}, {len(recalls)} questions: {report[file.name]}")
    stages = fit_stages([it for _, own in examples for it in own], not no_model)
    weights = {name: [stage[name] for stage in stages] for name in NAMES}
    click.echo(json.dumps({"recall_at_10": report, "weights": weights}))


if __name__ == "__main__":
    main()
