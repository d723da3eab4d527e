"""The embedding worker: a sentence-transformer in ONNX form, with mean pooling."""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Padding, Tokenizer, Truncation

from .....shared.model_files import fetch
from ....concurrency.worker import serve

_MAX_TOKENS = 256  # the length that MiniLM was trained for


class Model:
    def __init__(self, name: str, threads: int) -> None:
        tokenizer = Tokenizer.from_file(fetch(name, "tokenizer.json"))
        tokenizer.truncation, tokenizer.padding = Truncation(_MAX_TOKENS), Padding()
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Its idle threads would otherwise spin on the cores that the daemon needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        weights = Path(name, "model.onnx")
        if not weights.exists():
            weights = fetch(name, "onnx/model.onnx")
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

    def embed(self, texts: list[str]) -> list[bytes]:
        encodings = self._tokenizer.encode_batch(texts)
        inputs = {
            "input_ids": np.array([encoding.ids for encoding in encodings]),
            "attention_mask": np.array([encoding.attention_mask for encoding in encodings]),
            "token_type_ids": np.array([encoding.type_ids for encoding in encodings]),
        }
        tokens = self._session.run(
            None, {i.name: inputs[i.name] for i in self._session.get_inputs()}
        )[0]
        pooled = (tokens * inputs["attention_mask"][..., None]).sum(axis=1)
        pooled /= np.linalg.norm(pooled, axis=1, keepdims=True)
        return [vector.astype("<f4").tobytes() for vector in pooled]


if __name__ == "__main__":
    load = cache(Model)
    serve(lambda texts: load(sys.argv[1], int(sys.argv[2])).embed(texts), list[str])
