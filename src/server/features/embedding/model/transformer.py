"""Runs a sentence-transformer in ONNX form.

Each text goes through the model alone. Quantized weights scale their activations by the largest
value in the batch, so a text's vector would otherwise depend on the texts beside it. It is also
faster: there is no padding, and each thread works on a text of its own.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from .....shared.model_files import DEFAULT_MODEL, fetch, find, load_tokenizer, weights_files
from ..encoding import UNRELATED_SENTENCES, Encoding
from .recipe import recipe_of

_POOLED = "sentence_embedding"  # the output of weights that do their own pooling
_WORD_OR_SIGN = re.compile(r"\w+|[^\w\s]")
_MAX_QUERY_WORDS = 48  # of a long query, the words whose tokens are matched


class Model:
    """A tokenizer and a model's weights, with a pool of threads that share them."""

    def __init__(self, name: str, threads: int) -> None:
        self._recipe = recipe = recipe_of(name)
        self._tokenizer = load_tokenizer(fetch(name, "tokenizer.json"), recipe.max_tokens)
        special, example = [*self._tokenizer.encode("").ids], self._tokens("a")
        self._opening_tokens = int(special[:1] == example[:1])
        self._closing_tokens = len(special) - self._opening_tokens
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

    def encode(self, texts: list[str], documents: bool, with_tokens: bool) -> list[Encoding]:
        """Returns an encoding of each text. Some models treat documents and queries differently."""
        encode = partial(self._encode, documents, with_tokens)
        return [encode(*texts)] if len(texts) == 1 else [*self._threads.map(encode, texts)]

    def _encode(self, is_document: bool, with_tokens: bool, text: str) -> Encoding:
        recipe = self._recipe
        prefix = recipe.document_prefix if is_document else recipe.query_prefix
        first = self._token_count(prefix.rstrip()) if prefix else self._opening_tokens
        states = self._run(self._tokens(prefix + text))
        pooled = self._pool(states, 0 if recipe.pools_prefix or not prefix else first)
        encoding = Encoding(_unit(pooled).astype("<f4").tobytes())
        if with_tokens and states.ndim == 2:
            centred = states[first : len(states) - self._closing_tokens] - self._mean_token
            if is_document:
                encoding.tokens = np.packbits(centred > 0, axis=1).tobytes()
            else:
                encoding.words = self._word_of_each_token(prefix, text, first)[: len(centred)]
                scaled = np.rint(_unit(centred[: len(encoding.words)]) * 127)
                encoding.tokens = scaled.astype(np.int8).tobytes()
        return encoding

    @cached_property
    def _mean_token(self) -> NDArray[Any]:
        """What all of the model's token vectors have in common, which says nothing of a text.

        It comes from fixed sentences, so that no user's text affects another's scores.
        """
        states = [self._run(self._tokens(sentence))[1:-1] for sentence in UNRELATED_SENTENCES]
        return np.asarray(np.concatenate(states).mean(axis=0))

    def _word_of_each_token(self, prefix: str, text: str, first: int) -> list[str]:
        """Not every version of the tokenizer gives offsets, so this counts tokens word by word."""
        words: list[str] = []
        for word in islice(_WORD_OR_SIGN.finditer(text), _MAX_QUERY_WORDS):
            count = self._token_count(prefix + text[: word.end()]) - first
            words += [word[0]] * (count - len(words))
        return words

    def _token_count(self, start: str) -> int:
        """Returns how many tokens the start of a text takes, with the opening special ones."""
        return len(self._tokens(start)) - self._closing_tokens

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
        """Returns one vector for a text's tokens. The first `unpooled` of them do not count."""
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


def _unit(vectors: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))
