"""The embedding worker: a sentence-transformer in ONNX form."""

import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from .....shared.model_files import DEFAULT_MODEL, fetch, find, load_tokenizer, weights_files
from ....concurrency.worker import serve
from .recipe import recipe_of

_BATCH_TOKENS = 1024  # a larger batch no longer fits the processor's cache
_POOLED = "sentence_embedding"  # the output of weights that do their own pooling


class Model:
    def __init__(self, name: str, threads: int) -> None:
        self._recipe = recipe = recipe_of(name)
        self._tokenizer = load_tokenizer(fetch(name, "tokenizer.json"), recipe.max_tokens)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Its idle threads would otherwise spin on the cores that the daemon needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        weights = fetch(name, *weights_files(name))
        if name != DEFAULT_MODEL:  # large weights are in a second file, beside the first
            find(name, next(f"{f}_data" for f in weights_files(name)[::-1] if weights.match(f)))
        onnxruntime.disable_telemetry_events()  # for the versions that have no variable for it
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = _POOLED if _POOLED in outputs else outputs[0]
        if recipe.later_layers and self._output != _POOLED:
            raise ValueError(f"its ONNX weights leave out its {recipe.later_layers[0]} layer")

    def embed(self, texts: list[str], documents: bool) -> list[bytes]:
        recipe = self._recipe
        prefix = recipe.document_prefix if documents else recipe.query_prefix
        unpooled = 0 if recipe.pools_prefix or not prefix else len(self._tokens(prefix)) - 1
        tokens = [self._tokens(prefix + text) for text in texts]
        vectors: dict[int, bytes] = {}
        for batch in _batches(tokens):
            pooled = self._run([tokens[at] for at in batch], unpooled)
            pooled /= np.maximum(np.linalg.norm(pooled, axis=1, keepdims=True), 1e-12)
            vectors.update(zip(batch, map(bytes, pooled.astype("<f4")), strict=True))
        return [vectors[at] for at in range(len(texts))]

    def _tokens(self, text: str) -> list[int]:
        return [*self._tokenizer.encode(text.lower() if self._recipe.lowercase else text).ids] or [
            0
        ]

    def _run(self, batch: list[list[int]], unpooled: int) -> NDArray[Any]:
        lengths = np.array([*map(len, batch)])
        positions = np.arange(lengths.max()) + np.zeros((len(batch), 1), np.int64)
        mask, ids = positions < lengths[:, None], np.zeros_like(positions)
        ids[mask] = np.concatenate(batch)
        inputs = {
            "input_ids": ids,
            "attention_mask": mask.astype(np.int64),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": positions,
        }
        wanted = {each.name: inputs[each.name] for each in self._session.get_inputs()}
        states: NDArray[Any] = self._session.run([self._output], wanted)[0]
        if states.ndim == 2:
            return states
        mask &= positions >= unpooled
        match self._recipe.pooling:
            case "cls":
                states = states[:, 0]
            case "lasttoken":
                states = states[np.arange(len(batch)), lengths - 1]
            case "max":
                states = np.where(mask[..., None], states, -np.inf).max(axis=1)
            case mode:
                weights = mask * (positions + 1) if mode == "weightedmean" else mask
                states = (weights[:, None].astype(np.float32) @ states)[:, 0]
        return states


def _batches(tokens: list[list[int]]) -> Iterator[list[int]]:
    """Positions of texts of about the same length, so that little of a batch is padding."""
    order = sorted(range(len(tokens)), key=lambda at: -len(tokens[at]))
    while order:
        longest = len(tokens[order[0]])
        fitting = order[: max(1, _BATCH_TOKENS // longest)]
        batch = [at for at in fitting if 4 * len(tokens[at]) >= 3 * longest]
        del order[: len(batch)]
        yield batch


if __name__ == "__main__":
    load = cache(Model)
    serve(lambda job: load(sys.argv[1], int(sys.argv[2])).embed(*job), tuple[list[str], bool])
