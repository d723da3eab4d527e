"""Runs a sentence-transformer in ONNX form.

Each text goes through the model alone. Quantized weights scale their activations by the largest
value in the batch, so a text's vector would otherwise depend on the texts beside it. It is also
faster: there is no padding, and each thread works on a text of its own.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from .....shared.model_files import DEFAULT_MODEL, fetch, find, load_tokenizer, weights_files
from .recipe import recipe_of

_POOLED = "sentence_embedding"  # the output of weights that do their own pooling


class Model:
    """A tokenizer and a model's weights, with a pool of threads that share them."""

    def __init__(self, name: str, threads: int) -> None:
        self._recipe = recipe = recipe_of(name)
        self._tokenizer = load_tokenizer(fetch(name, "tokenizer.json"), recipe.max_tokens)
        self._threads = ThreadPoolExecutor(threads)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        weights = fetch(name, *weights_files(name))
        if name != DEFAULT_MODEL:  # large weights are in a second file, beside the first
            find(name, next(f"{f}_data" for f in weights_files(name)[::-1] if weights.match(f)))
        onnxruntime.disable_telemetry_events()  # for the versions that have no variable for it
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = _POOLED if _POOLED in outputs else outputs[0]
        if recipe.later_layers and self._output != _POOLED:
            raise ValueError(f"its ONNX weights leave out its {recipe.later_layers[0]} layer")

    def embed(self, texts: list[str], documents: bool) -> list[bytes]:
        """Returns a packed unit vector for each text. Some models treat documents differently."""
        recipe = self._recipe
        prefix = recipe.document_prefix if documents else recipe.query_prefix
        unpooled = 0 if recipe.pools_prefix or not prefix else len(self._tokens(prefix)) - 1
        embed = partial(self._embed, prefix, unpooled)
        return [embed(*texts)] if len(texts) == 1 else [*self._threads.map(embed, texts)]

    def _embed(self, prefix: str, unpooled: int, text: str) -> bytes:
        vector = self._pool(self._run(self._tokens(prefix + text)), unpooled)
        return bytes((vector / max(float(np.linalg.norm(vector)), 1e-12)).astype("<f4"))

    def _tokens(self, text: str) -> list[int]:
        ids = self._tokenizer.encode(text.lower() if self._recipe.lowercase else text).ids
        return [*ids] or [0]

    def _run(self, tokens: list[int]) -> NDArray[Any]:
        ids = np.array([tokens], np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.arange(len(tokens), dtype=np.int64)[None],
        }
        wanted = {name: inputs[name] for name in self._inputs}
        states: NDArray[Any] = self._session.run([self._output], wanted)[0][0]
        return states

    def _pool(self, states: NDArray[Any], unpooled: int) -> NDArray[Any]:
        """Returns one vector, of any length, for a text's tokens. A mean skips the `unpooled`."""
        if states.ndim == 1:
            return states
        match self._recipe.pooling:
            case "cls":
                pooled = states[0]
            case "lasttoken":
                pooled = states[-1]
            case "max":
                pooled = states[unpooled:].max(axis=0)
            case "weightedmean":
                pooled = np.arange(unpooled + 1, len(states) + 1) @ states[unpooled:]
            case _:
                pooled = states[unpooled:].sum(axis=0)
        return np.asarray(pooled)
