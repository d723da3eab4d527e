"""The time until a folder is embedded, beside that of the model alone."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime

import epigraph
from epigraph.server.features.embedding.model.recipe import recipe_of
from epigraph.shared.model_files import DEFAULT_MODEL, fetch, load_tokenizer, weights_files

from ..daemons import EpigraphDaemon
from ..inputs import Inputs
from ..workloads import WrongAnswer
from ..workloads.search import texts_of
from . import GRAPH, Figure, as_agent

PASSAGES = 1699
PASSAGES_PER_FILE = 17
LIMIT_THREADS = 2


async def embedded_folder(folder: Path, inputs: Inputs) -> list[Figure]:
    count, random = inputs.scaled(PASSAGES, least=50), inputs.random("lengths")
    # From one sentence to nine, which is about the most that one passage holds.
    sentences = iter(texts_of(inputs, "folder", 9 * count, 1, 10))
    texts = [" ".join(next(sentences) for _ in range(random.randint(1, 9))) for _ in range(count)]
    (notes := folder / "notes").mkdir()
    for at in range(0, count, PASSAGES_PER_FILE):
        sections = enumerate(texts[at : at + PASSAGES_PER_FILE])
        (notes / f"{at}.md").write_text("".join(f"## Part {n}\n\n{it}\n\n" for n, it in sections))
    with EpigraphDaemon(folder) as daemon:
        async with epigraph.connect(**as_agent(daemon)) as client:
            # The limit leaves out loading the model, so that is done first here too.
            await client.graph(f"{GRAPH}/warm-up").add_node("a", {"text": texts[0]})
            await client.search(texts[0], wait=True)
            graph, started = client.graph(GRAPH), time.perf_counter()
            await graph.ingest(notes)
            hits = await graph.search(texts[0], wait=True)
            seconds = time.perf_counter() - started
            if hits.pending or "vectors" not in hits.used:
                raise WrongAnswer(f"the folder was not embedded: {hits.notes}")
            stored = [it.properties["text"] async for it in graph.iter_nodes("Passage")]
    limit = _model_alone(stored)
    title = f"A folder of {len(stored):,} passages, until all is embedded"
    return [
        Figure("The limit: the model alone, on two threads with one text each", limit, "seconds"),
        Figure(title, seconds, "seconds", 1.1 * limit),
    ]


def _model_alone(texts: list[str]) -> float:
    """Returns the seconds that the loaded model takes for the texts, with no padding."""
    most_tokens = recipe_of(DEFAULT_MODEL).max_tokens
    tokenizer = load_tokenizer(fetch(DEFAULT_MODEL, "tokenizer.json"), most_tokens)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    weights = fetch(DEFAULT_MODEL, *weights_files(DEFAULT_MODEL))
    session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

    def embed(text: str) -> None:
        ids = np.array([[*tokenizer.encode(text).ids]], np.int64)
        masks = {"attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        session.run(None, {"input_ids": ids, **masks})

    embed(texts[0])
    with ThreadPoolExecutor(LIMIT_THREADS) as threads:
        started = time.perf_counter()
        list(threads.map(embed, texts))
        return time.perf_counter() - started
