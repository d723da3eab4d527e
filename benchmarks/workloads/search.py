"""Search over 100,000 made-up texts of two sentences, each with a given vector of 384 numbers.

Words follow Zipf's law. The vectors are shaped like a model's: they gather around topics, and
most of their variance is in few directions. A query has four words and a vector of its own.
"""

import time
from itertools import accumulate, product
from statistics import mean, median
from typing import Any

from ..inputs import Inputs
from ..rows import EPIGRAPH
from ..sides import SearchSide
from . import Trial, WrongAnswer, expect

DIMENSIONS = 384
TOP = 10
QUERIES = 200
TEXTS_PER_TOPIC = 100
LEAST_RECALL = 0.98

# Whole English words, so that the model sees about as many tokens as it would in prose.
_COMMON = """
    service port team build test error release plan report user data time order account key file
    network client server budget review design meeting project change issue request answer task
    memory disk queue branch ticket alert deadline customer contract price market paper model
""".split()  # noqa: SIM905
WORDS = _COMMON + ["".join(pair) for pair in product(_COMMON, repeat=2)]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def texts_of(inputs: Inputs, purpose: str, count: int, sentences: int, words: int) -> list[str]:
    rng = inputs.random(purpose)

    def sentence() -> str:
        return " ".join(rng.choices(WORDS, cum_weights=WEIGHTS, k=words)).capitalize() + "."

    return [" ".join(sentence() for _ in range(sentences)) for _ in range(count)]


def vectors_of(inputs: Inputs, count: int) -> Any:
    import numpy as np  # not every side's environment has it

    rng = np.random.default_rng(inputs.seed)
    spread = np.arange(10, 10 + DIMENSIONS, dtype=np.float32) ** -0.5
    topics = rng.standard_normal((count // TEXTS_PER_TOPIC + 1, DIMENSIONS), np.float32)
    vectors = rng.standard_normal((count, DIMENSIONS), np.float32)
    vectors += topics[rng.integers(len(topics), size=count)]
    rotation = np.linalg.qr(rng.standard_normal((DIMENSIONS, DIMENSIONS), np.float32))[0]
    vectors = vectors @ (spread[:, None] * rotation)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


async def search(trial: Trial[SearchSide]) -> None:
    side, inputs, samples = trial.side, trial.inputs, trial.samples
    texts = texts_of(inputs, "texts", inputs.scaled(100_000, least=2000), 2, 10)
    every_vector = vectors_of(inputs, len(texts) + QUERIES)
    vectors, asked = every_vector[:-QUERIES], every_vector[-QUERIES:]
    words = texts_of(inputs, "queries", QUERIES, 1, 4)
    first = words[0] if side.has_keywords else None, asked[0], TOP

    started = time.perf_counter()
    side.load(texts, vectors)
    answer = side.search(*first)
    samples["search-load"] = time.perf_counter() - started

    def measure(row: str, queries: list[tuple[str | None, Any]]) -> list[list[int]]:
        seconds, answers = [], []
        for text, vector in queries:
            started = time.perf_counter()
            answers.append(side.search(text, vector, TOP))
            seconds.append(time.perf_counter() - started)
        expect(f"hits of {row}", {len({*found}) for found in answers}, {TOP})
        samples[row] = median(seconds)
        return answers

    if side.has_keywords:
        measure("search-hybrid", [*zip(words, asked, strict=True)])
        measure("search-keywords", [(text, None) for text in words])
    answers = measure("search-vectors", [(None, vector) for vector in asked])
    samples["search-vectors-chroma"] = samples["search-vectors"]
    exact = ((vectors @ vector).argpartition(-TOP)[-TOP:].tolist() for vector in asked)
    recall = mean(len({*one} & {*other}) / TOP for one, other in zip(answers, exact, strict=True))
    samples["search-recall"] = recall
    if EPIGRAPH in side.packages and recall < LEAST_RECALL:
        raise WrongAnswer(f"a recall of {recall:.3f} is too low for the time to count")

    if "search-restart" not in trial.wanted:
        return
    side.stop()
    started = time.perf_counter()
    side.start()
    again = side.search(*first)
    samples["search-restart"] = time.perf_counter() - started
    expect("the best hit after a restart", again[0], answer[0])


async def embedding(trial: Trial[SearchSide]) -> None:
    texts = texts_of(trial.inputs, "embedded", trial.inputs.scaled(3000, least=100), 2, 10)
    trial.side.embed(texts_of(trial.inputs, "warm-up", 10, 2, 10))
    started = time.perf_counter()
    trial.side.embed(texts)
    trial.samples["search-embed"] = len(texts) / (time.perf_counter() - started)
